"""Settings may name a label that nobody gave this time, unless it looks like a slip for another."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

from fairopt.errors import InputError
from fairopt.inputs.cells import text_of
from fairopt.inputs.labels import Labels
from fairopt.inputs.spellings import as_seen, listed_in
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
        _check_one_column_each(given, [*_columns(table), *_columns(whole)], whole)


def _check_one_column_each(names: Iterable[Any], columns: list[Labels], whole: Table) -> None:
    """Words for the award M would also rename the men.

    Yes and no mean the same everywhere, and a label means the same in a copy of its column.
    """
    labels = [(column.title, column.text[:MOST_GROUPS]) for column in columns]
    keys = [(title, set(map(key_of, {*texts, *listed_in(texts)}))) for title, texts in labels]
    for name in (name for name in names if key_of(name) not in ("yes", "no")):
        titles = sorted({title for title, known in keys if key_of(name) in known})
        if len(titles) < 2:
            continue
        cells = [text_of(whole.frame[whole.header(title)]) for title in titles]
        if others := [title for title, own in zip(titles, cells) if not own.equals(cells[0])]:
            raise InputError(
                f"{name!r} is a label of both {titles[0]!r} and {others[0]!r}, and its words would "
                "stand for both; rename the label in one of them"
            )


def _columns(table: Table) -> list[Labels]:
    return [column for column in table.used.values() if isinstance(column, Labels)]


def _labels(table: Table) -> list[str]:
    return [text for column in _columns(table) for text in column.text[:MOST_GROUPS]]


def _check(names: Iterable[Any], known: list[Any], cause: str, key: Callable[[Any], str]) -> None:
    wanted, found = ({key(name): name for name in some} for some in (names, known))
    for word in sorted(wanted.keys() - found.keys()):
        if close := get_close_matches(word, found.keys() - wanted.keys(), 1, 0.85):
            raise InputError(f"{cause} {wanted[word]!r}; did you mean {found[close[0]]!r}?")
