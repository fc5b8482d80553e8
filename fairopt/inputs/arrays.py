"""Arrays and Series that stand where the name of a column could."""

from typing import Any

import numpy as np
import pandas as pd

from fairopt.errors import InputError, some
from fairopt.inputs.cells import fold
from fairopt.inputs.ids import id_column, ids_of
from fairopt.inputs.table import Table


def as_column(values: Any, table: Table, id: Any) -> pd.Series:
    """A value for each row of the table. A Series goes by its index, and an array by position."""
    if isinstance(values, pd.Series):
        return _aligned(values, table, id)
    if not isinstance(values, pd.api.extensions.ExtensionArray):
        values = values if np.ma.isMaskedArray(values) else np.asarray(values)
        values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.shape != (len(table),):
        raise InputError(
            f"expected a value for each of the table's {len(table):,} rows, not an array of "
            f"shape {values.shape}"
        )
    return pd.Series(values, table.frame.index, copy=True)


def _aligned(values: pd.Series, table: Table, id: Any) -> pd.Series:
    """Its index is that of the table, or holds the ids; if it fits both, its name decides."""
    index, given, header = table.frame.index, values.index, id_column(table, id)
    by_id = header is not None and fold(given.name) == fold(header)
    counts_from_0 = not table.indexed and given.equals(pd.RangeIndex(len(table)))
    if not by_id and (given.equals(index) or counts_from_0):
        return values.set_axis(index)
    if not given.is_unique:
        raise InputError("the Series has a repeated index; give its .to_numpy() to go by position")
    rows = given.get_indexer(index) if given.nlevels == index.nlevels else np.array([-1])
    if by_id or (rows < 0).any() or not table.indexed and header is not None:
        wanted = ids_of(table, id).astype(str)
        rows = given.to_flat_index().astype(str).get_indexer(wanted)
        if (rows < 0).any():
            raise InputError(
                f"the Series has no value for {some(wanted[rows < 0])}; index it as the table is, "
                "or by id, or give its .to_numpy() to go by position"
            )
    return values.iloc[rows].set_axis(index)
