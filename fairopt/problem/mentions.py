"""The places in a problem's keywords that name a column, or give an array in its place.

They are read before the keywords are checked, so whatever has the wrong form is passed over.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import pandas as pd

from fairopt.errors import Faults, Key
from fairopt.inputs.arrays import as_column
from fairopt.inputs.cells import fold
from fairopt.inputs.spec import NUMBER, Spec, is_array
from fairopt.inputs.syntax import columns_in
from fairopt.inputs.table import Table

BY_DEFAULT = "id", "benefit", "base"
NAMES = *BY_DEFAULT, "offer", "group", "qualified"
RULES = "parity", "constraints", "quotas"
NO_COLUMNS = "name", "metric", "against", "tolerance", "ratio", "min_group_size", "min", "max"

# It gets a name or a formula, its key, and whether it is a formula; it gives what takes its place.
Visit = Callable[[Any, Key, bool], Any]


def columns_named(keys: Mapping[str, Any]) -> set[str]:
    """Those that the keywords need of the table, folded. A number is taken for no name."""
    names: list[str] = [name for name in BY_DEFAULT if keys.get(name) is None]

    def note(value: Any, key: Key, is_formula: bool) -> Any:
        if isinstance(value, str):
            names.extend(columns_in(value) if is_formula else [value])
        return value

    _visited(keys, note)
    columns, offers = (_items(keys.get(name)) for name in ("columns", "offers"))
    computed = [*columns, *(name for offer in offers.values() for name in _items(offer))]
    wanted = {fold(name) for name in names if not NUMBER.fullmatch(name.strip())}
    return wanted - set(map(fold, computed + ["offer"] * bool(offers)))


def with_arrays(
    table: Table, keys: Mapping[str, Any], faults: Faults
) -> tuple[Table, dict[str, Any]]:
    """The table with a column for each array among the keywords, and the keywords naming those."""
    given: dict[int, str] = {}
    id_column = keys.get("id") if isinstance(keys.get("id"), str | int) else None

    def add(value: Any, key: Key, is_formula: bool) -> Any:
        nonlocal table, id_column
        if not is_array(value):
            return value
        if id(value) not in given:
            column = pd.Series(1, table.frame.index)  # should the array be faulty
            with faults.at(*key):
                column = as_column(value, table, id_column)
            taken = {
                *columns_named(keys),
                *map(fold, [*given.values(), *_items(keys.get("columns"))]),
            }
            name = given[id(value)] = _name_for(column, key, table, taken)
            if not table.has(name) or name in table.arrays:
                arrays = tuple(dict.fromkeys([*table.arrays, name]))
                table = replace(table.with_column(name, column.array), arrays=arrays)
        if key == ("id",):
            id_column = given[id(value)]
        return f"column({given[id(value)]!r})" if is_formula else given[id(value)]

    named = _visited(keys, add)
    return table, named


def _name_for(column: pd.Series, key: Key, table: Table, taken: set[str]) -> str:
    """That of a Series which is one of the table's columns; else one that nothing else uses."""
    own = column.name if isinstance(column.name, str) and column.name else None
    if own and own in table.frame and own not in table.arrays and column.equals(table.frame[own]):
        return own
    stem = own or next(part for part in reversed(key) if isinstance(part, str))
    names = (f"{stem} (array{f' {n}' * (n > 1)})" for n in count(1))
    return next(
        name
        for name in names
        if fold(name) not in taken and (name in table.arrays or not table.has(name))
    )


def _items(value: Any) -> dict[Any, Any]:
    if isinstance(value, Spec):
        return value.keys_given()
    return dict(value) if isinstance(value, Mapping) else {}


def _visited(keys: Mapping[str, Any], visit: Visit) -> dict[str, Any]:
    names, formulas, entry = (partial(step, visit) for step in (_names, _formulas, _entry))
    found = dict(keys)
    for name in filter(keys.__contains__, (*NAMES, "columns", "offers", "eligible", *RULES)):
        value = keys[name]
        if name == "columns":
            found[name] = formulas(value, (name,))
        elif name == "offers" and isinstance(value, Mapping):
            found[name] = {offer: formulas(value[offer], (name, offer)) for offer in value}
        elif name == "eligible" and isinstance(value, Mapping):
            names(list(value), (name,))
        elif name in (*RULES, "eligible") and isinstance(value, list | tuple):
            found[name] = [entry(item, (name, i)) for i, item in enumerate(value)]
        elif name in RULES:
            found[name] = entry(value, (name, 0))
        else:
            found[name] = names(value, (name,))
    return found


def _names(visit: Visit, value: Any, key: Key) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(visit(item, key, False) for item in value)
    return visit(value, key, False)


def _formulas(visit: Visit, value: Any, key: Key) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {name: visit(formula, (*key, name), True) for name, formula in value.items()}


def _entry(visit: Visit, entry: Any, key: Key) -> Any:
    """A rule, or a requirement of `eligible`."""
    if key[0] == "eligible" and not isinstance(entry, Mapping | Spec):
        return visit(entry, key, True)
    given, changes = _items(entry), {}
    _names(visit, list(_items(given.get("where"))), key)
    for name, value in given.items():
        if name not in (*NO_COLUMNS, "where"):
            path = *key, str(name)
            new = visit(value, path, True) if name == "test" else _names(visit, value, path)
            if is_array(value) or isinstance(value, list | tuple) and any(map(is_array, value)):
                changes[name] = new
    if not changes:
        return entry
    return entry.replace(**changes) if isinstance(entry, Spec) else given | changes
