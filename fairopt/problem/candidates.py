"""The forms in which Python may give a table."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa

from fairopt.errors import InputError
from fairopt.inputs.table import MOST_ROWS, Table


class ArrowTable(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


type AnyTable = pd.DataFrame | ArrowTable | Sequence[Mapping[str, Any]] | Table


def as_table(given: Any, source: str = "the table") -> Table:
    if isinstance(given, str | os.PathLike):
        raise InputError(
            "give a DataFrame or a list of rows; fairopt.read_table(path) reads a file"
        )
    if isinstance(given, pd.DataFrame):
        table = Table(given.copy(deep=False), source=source)
    elif isinstance(given, list | tuple) and all(isinstance(row, Mapping) for row in given):
        table = Table.numbered(pd.DataFrame(list(given), range(len(given))), source=source)
    elif hasattr(given, "__arrow_c_stream__"):  # polars, Arrow and others
        table = Table.numbered(_from_arrow(given), source=source)
    elif isinstance(given, Table):
        table = given
    else:
        raise InputError("expected a table, or a list of rows that each have keys with values")
    if not 0 < len(table) <= MOST_ROWS:
        raise InputError(f"{table.source} has {len(table):,} rows; it needs 1 to {MOST_ROWS:,}")
    return table


def _from_arrow(given: Any) -> pd.DataFrame:
    try:
        return pa.table(given).to_pandas()
    except pa.ArrowException as error:
        raise InputError(f"expected a table: {error}") from None
