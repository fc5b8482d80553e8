"""Settings may name a label that nobody gave this time, unless it looks like a slip for another."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

from fairopt.errors import InputError
from fairopt.inputs.labels import Labels
from fairopt.inputs.spellings import as_seen
from fairopt.inputs.table import MOST_GROUPS, Table
from fairopt.inputs.words import key_of


def check_undeclared(table: Table) -> None:
    if table.undeclared:
        _check(table.undeclared, _labels(table), "nobody has", _label_key)


def _label_key(name: Any) -> str:
    return as_seen(str(name).strip()).casefold()


def check_words(table: Table, whole: Table) -> None:
    if given := table.words.given:
        known = [*whole.frame.columns, *_labels(table), *_labels(whole)]
        _check(given, known, "no column or label is called", key_of)


def _labels(table: Table) -> list[str]:
    columns = (column for column in table.used.values() if isinstance(column, Labels))
    return [text for column in columns for text in column.text[:MOST_GROUPS]]


def _check(names: Iterable[Any], known: list[Any], cause: str, key: Callable[[Any], str]) -> None:
    wanted, found = ({key(name): name for name in some} for some in (names, known))
    for word in sorted(wanted.keys() - found.keys()):
        if close := get_close_matches(word, found.keys() - wanted.keys(), 1, 0.85):
            raise InputError(f"{cause} {wanted[word]!r}; did you mean {found[close[0]]!r}?")
