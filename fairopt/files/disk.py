"""Reading a file within a limit, and writing one whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bs4.dammit import UnicodeDammit

from fairopt.errors import InputError, nearest

ENCODINGS = "utf-8", "utf-16le", "utf-16be", "cp1252"


def read_bytes(path: Path, most: int) -> bytes:
    try:
        if not path.exists():
            siblings = os.listdir(path.parent) if path.parent.is_dir() else []
            raise InputError(f"{path}: no such file{nearest(path.name, siblings, listed=False)}")
        if not path.is_file():
            raise InputError(f"{path} is not a file")
        if (size := path.stat().st_size) > most:
            raise InputError(f"{path} has {size / 1e6:,.1f} MB; the limit is {most / 1e6:,.0f} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path, most: int) -> str:
    if not (data := read_bytes(path, most)):
        raise InputError(f"{path} is empty")
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    whole = text.original_encoding in ENCODINGS and not text.contains_replacement_characters
    if not whole or text.unicode_markup is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252")
    return text.unicode_markup


def check_output(path: Path, suffixes: Iterable[str], inputs: Iterable[Path]) -> None:
    """Refuse an output path before any work is spent on what it would hold."""
    if any(path.exists() and source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input; choose another name for the output")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write to, which takes the place of `path` only once it is complete."""
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".fairopt-") as folder:
            draft = Path(folder, "draft" + path.suffix.lower())
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
