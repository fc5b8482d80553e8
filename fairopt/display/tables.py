"""Tables for the report, in which the numbers of a column line up and share one format."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from fairopt.inputs.words import AS_NAMED, Words
from fairopt.maths.rates import RATES
from fairopt.summary import cell, flat, spaced, visible

SHARES = *RATES, "gap", "ratio", "chance", "lowest_chance", "mean_chance"


class Column(NamedTuple):
    header: str
    numeric: bool
    cells: list[str]


def columns_of(frame: pd.DataFrame, words: Words = AS_NAMED, ids: Any = None) -> list[Column]:
    """The frame as text, with its named index as the leading columns. One may hold the `ids`."""
    frame, own = flat(frame), frame.shape[1]
    columns = []
    for i, (name, values) in enumerate(frame.items(), own - frame.shape[1]):
        numeric = i >= 0 and is_numeric_dtype(values) and not is_bool_dtype(values)
        text = _format(name, values.to_numpy(float, na_value=np.nan)) if numeric else cell
        names_a_group = name in ("lowest", "highest") and not numeric
        if name != ids and (i < 0 or name in ("group", "offer") or names_a_group):
            text = partial(_label, words)
        cells = ["–" if pd.isna(value) else text(value) for value in values.tolist()]
        columns.append(
            Column(visible(words.column(name) if i < 0 else spaced(name)), numeric, cells)
        )
    return columns


def _label(words: Words, label: Any) -> str:
    return (
        visible(words.label(label))
        if isinstance(label, str)
        else visible(words.of(label, cell(label)))
    )


def _format(name: Any, values: np.ndarray) -> Callable[[Any], str]:
    """Percentages for rates; otherwise whole cents, or four digits of the largest value."""
    if name == "change_in_benefit":
        return lambda value: f"{value:{'+' if value else ''}z.1%}".replace("-", "−")
    if name in SHARES:
        return "{:.1%}".format
    values = values[np.isfinite(values)]
    largest, sign = abs(values).max(initial=0), "+" if "change" in str(name) else ""
    if largest >= 1e15 or 0 < largest < 1e-4:
        return f"{{:{sign}z.2e}}".format
    most = max(3 - math.floor(math.log10(largest)), 0) if largest else 0
    exact = (d for d in range(max(most, 3)) if np.allclose(values.round(d), values, 1e-12, 0))
    decimals = next(exact, most)
    return lambda value: f"{value:{sign if value else ''}z,.{decimals}f}".replace("-", "−")


def share(value: float) -> str:
    """A share in a sentence."""
    if math.isnan(value):
        return "undefined"
    return "under 0.01%" if 0 < value < 1e-4 else f"{value:.2%}" if value < 0.1 else f"{value:.1%}"


def amount(value: float) -> str:
    """A total in a sentence."""
    return f"{value:,.2f}".removesuffix(".00")
