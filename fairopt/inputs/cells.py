"""The text of cells and of headers."""

from typing import Any

import pandas as pd

FLOAT_DIGITS = 15  # a number with no more comes back from a float as it was typed
UNCALCULATED = "#UNCALCULATED"  # stands before a workbook's formula that has no value
ERROR_CELL = r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!|NAME\?)"


def fold(name: Any) -> str:
    """A column's name without the differences that people overlook."""
    return " ".join(str(name).replace("_", " ").split()).casefold()


def text_of(column: pd.Series) -> pd.Series:
    return column.astype("str").str.strip().fillna("")
