"""How the cells of one column become numbers, labels or dates. `Table` remembers the answers."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from fairopt.errors import InputError, some
from fairopt.inputs import numerals
from fairopt.inputs.cells import ERROR_CELL, FLOAT_DIGITS, UNCALCULATED, text_of
from fairopt.inputs.dates import Order
from fairopt.inputs.labels import Labels
from fairopt.inputs.spellings import Doubt, usual_spellings
from fairopt.maths.numbers import Ints, Numbers, marking, renumber
lazy from fairopt.inputs.table import Table


def read_numbers(table: Table, header: Any) -> Numbers:
    """NaN stands for whatever is not a number."""
    column = table.frame[header]
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(np.asarray(column), column.index)
    if not is_numeric_dtype(column) or column.dtype.kind == "c":
        values, text = _parse(table, column, header)
        return Numbers(values, text if (text.str.len() > FLOAT_DIGITS).any() else None)
    if column.dtype.kind == "f" and column.dtype.itemsize < 8:
        # Through its shortest decimal, so that a float32's 0.1 is one tenth.
        narrow = column.to_numpy(f"f{column.dtype.itemsize}", na_value=np.nan)
        return Numbers(narrow.astype(str).astype(float))
    values = column.to_numpy(float, na_value=np.nan)
    long = column.dtype.kind in "iu" and (abs(values) >= 10**FLOAT_DIGITS).any()
    return Numbers(values, column if long else None)


def _parse(table: Table, column: pd.Series, header: Any) -> tuple[np.ndarray, pd.Series]:
    """Cells that are numbers already have no decimal mark, whatever the text beside them."""

    def floats(text: pd.Series) -> np.ndarray:
        return text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)

    text = given = text_of(column)
    with suppress(ValueError):
        values = floats(text)
        settled = (
            numerals.votes(text.head(1000))["."] or not text.str.contains(".", regex=False).any()
        )
        if table.decimal != "," and settled:
            return values, text
    typed = np.zeros(len(column), bool)
    if column.dtype == object:
        typed = np.array([isinstance(cell, float) for cell in column]) & (text != "").to_numpy()
    text = numerals.bare(text.mask(typed, ""))
    percent = text.str.endswith("%").to_numpy()
    text = numerals.standard(text, table.decimal or _decimal_mark(table, text, given, header))
    values = floats(text := text.mask(typed, given))
    if not table.before_format_3:
        strays = numerals.stray_among_percentages(values, percent)
        table.refuse(header, (strays, "a bare number among percentages: {}; add its % sign"))
    return values, text


def _decimal_mark(table: Table, text: pd.Series, given: pd.Series, header: Any) -> str:
    """The mark that the column shows, or else the rest of the table."""
    votes = numerals.votes(text)
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    doubtful = text.str.contains("[.,]") & numerals.fits(text, ".")
    marks = table.decimal_marks if doubtful.any() else {"."}
    points_only = not text[doubtful].str.contains(",").any()
    shown = marks or ({"."} if points_only and table.separator != ";" else set())
    if shown == {"."} and not (points_only and _may_be_thousands(table, given[doubtful], header)):
        return "."
    if shown == {","} and not (points_only and table.separator in (",", None)):
        return ","
    advice = 'write decimal: "." or decimal: "," in the instance'
    cause = f"thousands or decimals? {{}} is ambiguous; {advice}"
    raise InputError(table.fault(header, doubtful, cause))


def _may_be_thousands(table: Table, doubtful: pd.Series, header: Any) -> bool:
    """Whether texts such as 1.234 are money, or stand in a sheet among numbers of that size."""
    cells = table.frame[header] if len(doubtful) and table.frame[header].dtype == object else ()
    large = any(isinstance(cell, int | float) and abs(cell) >= 1000 for cell in cells)
    return large or bool(doubtful.str.contains(numerals.CURRENCY).any())


def read_decimal_marks(table: Table) -> set[str]:
    """Those that some column shows beyond doubt."""
    marks = set()
    for _, column in table.frame.head(1000).items():
        if not is_numeric_dtype(column):
            text = numerals.bare(text_of(column))
            marks |= {
                mark
                for mark, votes in numerals.votes(text).items()
                if votes and (numerals.fits(text, mark) | (text == "")).all()
            }
    return marks


def read_labels(table: Table, header: Any) -> Labels:
    column = table.frame[header]
    mixed = column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed")
    codes, names = pd.factorize(text_of(column) if mixed else column)
    if not (names.dtype == "str" or is_numeric_dtype(names)):
        names = pd.Index(np.asarray(names)).infer_objects()
    if is_numeric_dtype(names):
        names, merged = np.unique(np.asarray(names), return_inverse=True)
    else:
        names, merged = _spellings(table, header, codes, names)
    codes, blank = np.append(merged, -1)[codes], np.zeros(len(names), bool)
    if codes.min(initial=0) < 0:
        codes[codes < 0] = len(names)
        names, blank = [*names.tolist(), ""], np.append(blank, True)
    decimal = "," if table.decimal_comma or table.before_format_3 else table.decimal
    return Labels(codes, pd.Index(names, name=header), blank, decimal)


def _spellings(table: Table, header: Any, codes: Ints, names: pd.Index) -> tuple[pd.Index, Ints]:
    """The distinct labels in order, without spaces around them, and each name's place or −1."""
    text = pc.utf8_trim_whitespace(pa.array(names.astype("str")))
    broken = np.asarray(pc.match_substring_regex(text, f"^({UNCALCULATED}|{ERROR_CELL}$)"))
    if broken.any():
        table.refuse_unusable(header, (codes >= 0) & broken[codes])
    labels = pc.unique(text.filter(pc.not_equal(text, "")))
    labels = labels.take(pc.sort_indices(labels))
    if not table.before_format_3:
        with suppress(pa.ArrowInvalid):  # numbers go in their own order, as in a typed file
            numbers = pc.replace_substring(labels, ",", ".").cast(pa.float64())
            labels = labels.take(pc.sort_indices(numbers))
    place = np.asarray(pc.index_in(text, labels).fill_null(-1), np.intp)
    try:
        usual = usual_spellings(labels, table.decimal_comma)
    except Doubt as doubt:
        firsts = [np.argmax((place[codes] == p) & (codes >= 0)) for p in doubt.positions[:5]]
        texts = some([repr(labels[position].as_py()) for position in doubt.positions])
        where = table.place(np.array(firsts), header)
        raise InputError(f"{where}: the labels {texts} {doubt.cause}") from None
    kept, merged = renumber(usual)
    if len(kept) < len(labels):
        table.respelled.add(header)
        labels, place = labels.take(kept), np.append(merged, -1)[place]
    return pd.Index(labels, "str"), place


def read_date_order(table: Table, header: Any) -> Order:
    """The one that the whole column shows, with the rows of the ineligible."""
    found = table.readings(header)
    by_day, by_month = found.only("day-first"), found.only("month-first")
    advice = "write dates: day-first or dates: month-first in the instance"
    if by_day.any() and by_month.any():
        rows = marking(np.array([by_day.argmax(), by_month.argmax()]), len(table))
        table.refuse(header, (rows, "the day comes first in one, and the month in the other: {}"))
    if not (by_day | by_month).any():
        doubtful = abs(found.day_first - found.month_first) > 0
        table.refuse(header, (doubtful, f"day or month first? {{}} is ambiguous; {advice}"))
    elif table.frame[header].dtype == object and found.seem_swapped:
        cause = "a spreadsheet left {} as text, so it may have swapped day and month in the rest"
        table.refuse(header, (found.open, f"{cause}; check them, and then {advice}"))
    return "day-first" if by_day.any() else "month-first"
