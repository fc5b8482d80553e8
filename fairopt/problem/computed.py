"""The columns that an instance computes: those of its `offers`, and then its `columns`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairopt.errors import Fault, Faults, InputError, Key, some
from fairopt.inputs.cells import fold
from fairopt.inputs.formulas import Formula
from fairopt.inputs.spec import LARGEST
from fairopt.inputs.table import MOST_ROWS, Table
from fairopt.maths.numbers import Floats, Mask

OFFER = "offer"  # the column that `offers` adds


class Computation(NamedTuple):
    """A formula over a `table`, whose values are those of some `rows` of a column."""

    key: Key
    formula: Formula
    table: Table
    rows: slice

    def require_numbers(self, needed: Mask) -> None:
        formula = self.formula
        if len(rows := np.flatnonzero(needed[self.rows] & ~(abs(formula.values) < LARGEST))):
            lacking = [
                repr(name) for name, usable in formula.sources.items() if not usable[rows].all()
            ]
            why = f", where {some(lacking)} has no usable value" if lacking else ""
            raise InputError(
                f"{formula.text!r} gives no finite number in {self.table.place(rows)}{why}"
            )


class Computed:
    """`table` has a row for each choice. A faulty column is 1, so that its users find a column."""

    def __init__(
        self, table: Table, offers: Mapping[Any, Any], columns: Mapping[str, str], faults: Faults
    ) -> None:
        self.table, self.formulas, self.faults = table, columns, faults
        self.names: list[str] = []
        self.computations: list[Computation] = []
        if offers:
            with faults.at("offers"):
                self._add_offers(offers)
        for name, text in columns.items():
            values = self._values(("columns", name), text, self.table)
            self._add(name, values)
        self._mark_the_faulty()

    def _mark_the_faulty(self) -> None:
        """One faulty formula makes all doubtful, since the others may use its column."""
        if any(fault.key[:1] in (("columns",), ("offers",)) for fault in self.faults):
            self.table = self.table.view(faulty=tuple(map(fold, self.names)))

    def _add(self, name: str, values: Floats) -> None:
        if not self.table.has(name):
            self.table = self.table.with_column(name, _as_column(values))
            self.names.append(name)

    def _values(self, key: Key, text: str, table: Table, rows: slice = slice(None)) -> Floats:
        with self.faults.at(*key):
            if table.has(key[-1]):
                raise InputError(f"{table.source} has a column {key[-1]!r} already")
            formula = Formula(text, table)
            self.computations.append(Computation(key, formula, table, rows))
            return formula.cells() if key[0] == "offers" else formula.values
        return np.ones(len(table))

    def _add_offers(self, offers: Mapping[Any, Mapping[str, str]]) -> None:
        """A row for each person and offer. An offer's formulas may use its earlier columns."""
        people, names = self.table, _in_order(list(offers))
        if len(people) * len(names) > MOST_ROWS:
            raise InputError(
                f"they make {len(people) * len(names):,} choices; the limit is {MOST_ROWS:,}"
            )
        columns = {
            name: np.ones((len(people), len(names))) for offer in offers.values() for name in offer
        }
        if people.has(OFFER) or OFFER in map(fold, columns):
            raise InputError(
                f"they fill the column {OFFER!r}, so rename the one that has this name"
            )
        for i, offer in enumerate(names):
            table, rows = people, slice(i, None, len(names))
            for name, text in offers[offer].items():
                columns[name][:, i] = values = self._values(
                    ("offers", offer, name), text, table, rows
                )
                table = table if table.has(name) else table.with_column(name, _as_column(values))
            if lacking := [name for name in columns if name not in offers[offer]]:
                cause = f"it has no {some(lacking)}; give every offer the same columns"
                self.faults.append(Fault(cause, ("offers", offer)))
        labels = pd.Index(names).take(np.tile(np.arange(len(names)), len(people)))
        self.table = people.repeated(len(names)).with_column(OFFER, labels.array)
        for name, values in columns.items():
            self._add(name, values.ravel())

    def require_numbers(self, needed: Mask) -> None:
        for computation in self.computations:
            known = len(self.faults)
            with self.faults.at(*computation.key):
                computation.require_numbers(needed)
            if len(self.faults) > known:  # so that the column's users do not report it again
                self.table = self.table.with_column(str(computation.key[-1]), 1)
        self._mark_the_faulty()


def _in_order(names: list[Any]) -> list[Any]:
    """As the labels of a column would be."""
    labels = Table(pd.DataFrame({OFFER: names}), source="offers").labels(OFFER)
    if len(labels) < len(names):
        raise InputError("two of the offers have one name, in different spellings")
    return [names[i] for i in np.argsort(labels.codes)]


def _as_column(values: Floats) -> Any:
    values = np.where(abs(values) < LARGEST, values, np.nan)
    whole = (abs(np.nan_to_num(values)) < 1e15).all() and not (values % 1 > 0).any()
    return pd.array(values, "Int64") if whole else values
