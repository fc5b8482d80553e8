"""One line on stderr that long work keeps up to date."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# True or False; None for "if stderr is a terminal"; or a function that takes each update.
ProgressOption = bool | Callable[[Any], None] | None


@contextmanager
def status_line(progress: ProgressOption) -> Iterator[Callable[[Any], None] | None]:
    """A function that shows an update, or None if nobody is watching."""
    if callable(progress):
        yield progress
        return
    width = 0

    def show(update: Any) -> None:
        nonlocal width
        print("\r" + str(update).ljust(width), end="", file=sys.stderr, flush=True)
        width = len(str(update))

    try:
        yield show if progress or progress is None and sys.stderr.isatty() else None
    finally:
        if width:
            print("\r" + " " * width, end="\r", file=sys.stderr, flush=True)
