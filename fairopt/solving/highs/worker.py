"""One run of HiGHS: here, in a thread that can be interrupted, or in a process that can be killed.

HiGHS cannot be interrupted inside a linear program or a sub-MIP, and it overruns its own time limit
on large models. So only tiny models and short runs on small ones stay in this process. This file is
the child's program too, and imports nothing else from fairopt, so that it starts quickly.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple

import highspy
import numpy as np

POLL = 0.05  # seconds between looks at the clock while HiGHS works
READY = b"fairopt's reports follow\n"  # whatever the child prints before this is not its own


class Job(NamedTuple):
    """The arguments of `Highs.passModel`, the options to set, and values to start from."""

    model: tuple
    options: dict[str, Any]
    start: Any = None  # NaN where HiGHS is to find a value


class Report(NamedTuple):
    """Where a run stands, as HiGHS sees it: it minimizes. There is a `status` once it has ended."""

    status: str = ""
    values: Any = None
    objective: float = np.inf
    bound: float = -np.inf
    duals: Any = None
    nodes: int = 0


def run_here(
    job: Job,
    seconds: float,
    tell: Callable[[Report], None] | None = None,
    stop: threading.Event | None = None,
) -> Report:
    highs: Any = highspy.Highs()
    for name, value in (job.options | {"time_limit": seconds}).items():
        if highs.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            return Report(f"it refused the option {name}")
    if highs.passModel(*job.model) == highspy.HighsStatus.kError:
        return Report("it refused the model")
    if job.start is not None:
        known = np.flatnonzero(~np.isnan(job.start))
        highs.setSolution(len(known), known, job.start[known])
    if tell:
        _follow(highs, tell, stop)
    # Each thread has one scheduler, whose size must match the option; the caller may use another.
    highs.resetThreadScheduler(False)
    highs.run()
    highs.resetThreadScheduler(False)
    info, solution = highs.getInfo(), highs.getSolution()
    return Report(
        highs.getModelStatus().name,
        np.array(solution.col_value) if solution.value_valid else None,
        info.objective_function_value,
        info.mip_dual_bound if info.mip_node_count >= 0 else -np.inf,
        np.array(solution.row_dual),
        max(info.mip_node_count, 0),
    )


def _follow(highs: Any, tell: Callable[[Report], None], stop: threading.Event | None) -> None:
    """Tell of each better solution, and of the bound every `POLL`."""
    told = time.monotonic()

    def improved(event: Any) -> None:
        tell(Report(values=np.array(event.data_out.mip_solution)))

    def polled(event: Any) -> None:
        nonlocal told
        if stop and stop.is_set():
            event.interrupt()
        elif time.monotonic() > told + POLL:
            tell(Report(bound=event.data_out.mip_dual_bound))
            told = time.monotonic()

    highs.cbMipImprovingSolution += improved
    highs.cbMipInterrupt += polled


def run_beside(job: Job, seconds: float) -> Generator[Report]:
    """Reports from a thread, at least one every `POLL`. Closing the iterator interrupts it.

    In the main thread, Ctrl-C would strike inside a callback, where HiGHS would swallow it.
    """
    reports: queue.SimpleQueue[Report] = queue.SimpleQueue()
    stop = threading.Event()

    def work() -> None:
        try:
            reports.put(run_here(job, seconds, reports.put, stop))
        finally:
            reports.put(Report("its thread ended early, perhaps for lack of memory"))

    (thread := threading.Thread(target=work, daemon=True)).start()
    try:
        yield from _arrivals(reports)
    finally:
        stop.set()
        thread.join()


def _arrivals(reports: queue.SimpleQueue[Report]) -> Iterator[Report]:
    while True:
        try:
            yield reports.get(timeout=POLL)
        except queue.Empty:
            yield Report()


def run_apart(job: Job) -> Generator[Report]:
    """Reports from a child process, at least one every `POLL`. Closing the iterator kills it."""
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    reports: queue.SimpleQueue[Report] = queue.SimpleQueue()
    courier = threading.Thread(target=_exchange, args=(child, job, reports), daemon=True)
    try:
        courier.start()
        yield from _arrivals(reports)
    finally:
        child.kill()
        child.wait()
        courier.join()


def _exchange(child: Any, job: Job, reports: queue.SimpleQueue) -> None:
    """Send the job and pass the reports on. However that ends, the last report has a status."""
    try:
        with suppress(OSError, EOFError, pickle.UnpicklingError), child.stdin, child.stdout:
            while (line := child.stdout.readline()) and not line.endswith(READY):
                pass
            _send(job, child.stdin)
            while True:
                reports.put(pickle.load(child.stdout))
    finally:
        reports.put(Report("its process ended early, perhaps for lack of memory"))


def _send(message: Any, stream: IO[bytes]) -> None:
    pickle.dump(message, stream)
    stream.flush()


def serve() -> None:
    """The child's work. It ends at once if the parent does, which closes its input."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    # The reports get the pipe to themselves: anything that prints from now on goes nowhere.
    reports = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    reports.write(READY)
    reports.flush()
    job = pickle.load(sys.stdin.buffer)

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    def tell(report: Report) -> None:
        _send(report, reports)

    threading.Thread(target=end_with_parent, daemon=True).start()
    tell(run_here(job, np.inf, tell))
