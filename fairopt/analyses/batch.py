"""Many solves: in turn or through an executor, with progress."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any

from fairopt.solving.progress import ProgressOption, status_line

POINT_SECONDS = 20.0


def spread[T](
    work: Callable[[Any], T],
    items: Sequence[Any],
    executor: Executor | None,
    progress: ProgressOption,
) -> list[T]:
    """`work` for each item. Dask's client has `submit` too, so it serves as an executor."""
    start, results = time.monotonic(), []
    futures = [executor.submit(work, item) for item in items] if executor else []
    try:
        with status_line(progress) as show:
            for result in (future.result() for future in futures) if executor else map(work, items):
                results.append(result)
                if show:
                    show(f"{len(results)} of {len(items)} points, {time.monotonic() - start:.0f} s")
    finally:
        for future in futures[len(results) :]:
            future.cancel()
    return results
