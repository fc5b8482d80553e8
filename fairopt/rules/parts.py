"""The parts into which `per` and `within` divide a limit, and which of them each bound is for."""

from functools import reduce

import numpy as np

from fairopt.errors import InputError, some
from fairopt.inputs.labels import Labels
from fairopt.inputs.table import Table
from fairopt.inputs.where import among_others, named
from fairopt.maths.numbers import Ints, Mask
from fairopt.summary import count


class Parts:
    """`columns` has those of `within` and `per`, and `keys` the labels that mappings name.

    A label that nobody has gets an empty part if its bound needs someone, so that the rule fails.
    """

    def __init__(self, table: Table, columns: dict[str, Labels], keys: list[str]) -> None:
        self._table, self._columns, self._keys = table, columns, keys
        self._occupied = reduce(Labels.cross, columns.values()) if columns else None
        self._sums: dict[str, Ints] = {}
        self._empty: list[str] = []
        self._absent: list[str] = []

    def locate(self, label: str, needs_someone: bool) -> None:
        assert self._occupied is not None
        if label not in self._sums:
            self._sums[label] = self._meant_by(label, self._occupied)
        if needs_someone and not len(self._sums[label]):
            if len(self._columns) > 1:
                raise InputError(f"nobody with {label!r} is eligible, so its min cannot be met")
            self._sums[label] = np.array([len(self._occupied) + len(self._empty)])
            self._empty.append(label)

    def _meant_by(self, label: str, parts: Labels) -> Ints:
        """One of `per`, or else of `within`. It is no typing error if all others are named."""
        refusals = []
        for column in reversed(self._columns.values()):
            try:
                return np.flatnonzero(named(column, [label], self._table)[parts.within(column)])
            except InputError as error:
                refusals.append(error)
        if not any((self._named(c) | c.blank).all() for c in self._columns.values()):
            raise refusals[0]
        self._absent.append(label)
        return np.arange(0)

    def _named(self, column: Labels) -> Mask:
        return np.logical_or.reduce(list(map(column.meaning, self._keys)))

    @property
    def labels(self) -> Labels | None:
        occupied = self._occupied
        return occupied.with_unused(self._empty) if occupied and self._empty else occupied

    @property
    def strata(self) -> Labels | None:
        return self.labels if list(self._columns) == ["within"] else self._columns.get("within")

    @property
    def shared(self) -> Ints | None:
        """The stratum of each part."""
        labels, strata = self.labels, self.strata
        if labels is None or strata is None:
            return None
        return labels.within(strata) if "per" in self._columns else np.arange(len(labels))

    def sums(self, label: str | None) -> Ints | None:
        """The parts that a bound applies to; None for all."""
        if label is not None:
            return self._sums[label]
        labels = self.labels
        return np.flatnonzero(~labels.blank) if labels and labels.blank.any() else None

    def remarks(self, inside: Mask | bool) -> list[str]:
        """On the rows that no bound counts, and on the bounds that count no row."""
        labels, table, found = self._occupied, self._table, []
        if labels and labels.blank.any() and (rows := (labels.blank[labels.codes] & inside).sum()):
            left_out = count(int(rows), "row", "rows")
            found.append(f"does not count {left_out} with an undeclared {labels.title}")
        for column in self._columns.values() if self._keys and not table.before_format_3 else ():
            if column.lists_answers:
                listed = np.logical_or.reduce(
                    [among_others(column, key, table) for key in self._keys]
                )
                if rows := ((listed & ~self._named(column))[column.codes] & inside).sum():
                    several = f"with several answers under {column.title}"
                    found.append(f"does not count {count(int(rows), 'row', 'rows')} {several}")
        if self._absent:
            found.append(f"has a bound for {some(list(map(repr, self._absent)))}, which nobody has")
        return found
