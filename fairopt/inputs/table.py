"""The candidates' table, read a column at a time as numbers, labels or ids."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from fairopt.errors import Faults, InputError, nearest, some
from fairopt.inputs import numerals
from fairopt.inputs.labels import Labels, respelled
from fairopt.inputs.spec import LARGEST, several
from fairopt.maths.choices import Choices
from fairopt.maths.numbers import Ints, Mask, Numbers
from fairopt.summary import count

MOST_ROWS = 20_000_000
MOST_GROUPS = 10_000
FLOAT_DIGITS = 15  # a number with no more comes back from a float as it was typed
YES_NO = dict.fromkeys(["yes", "y", "true", "t"], 1.0) | dict.fromkeys(
    ["no", "n", "false", "f"], 0.0
)
UNCALCULATED = "#UNCALCULATED"  # stands before a workbook's formula that has no value
HIDDEN_ROWS = "hidden rows are candidates too."
ROUNDED_ID = "an id that has lost digits by being stored as a number: {}; store ids as text"
ERROR_CELL = r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!|NAME\?)"


def fold(name: Any) -> str:
    """A column's name without the differences that people overlook."""
    return re.sub(r"[\s_]+", " ", str(name)).strip().casefold()


def text_of(column: pd.Series) -> pd.Series:
    return column.astype("str").str.strip().fillna("")


@dataclass(frozen=True, eq=False)
class Table:
    """Candidates with their origin: a file's name, separator and row numbers, for messages.

    Unless the table is `indexed`, its index only numbers the rows, and says nothing of who is who.
    `before_format_3` reads it as for such a saved result, to which TRUE and True were different.
    A table of the eligible knows the `whole` one, and the person whose choice each row is.
    """

    _frame: pd.DataFrame
    indexed: bool = True
    source: str = "the table"
    lines: Sequence[int] | Ints | None = None
    separator: str | None = None
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    decimal: str | None = None
    undeclared: tuple[Any, ...] | None = None
    before_format_3: bool = False
    whole: "Table | None" = None
    _choices: Choices | None = None
    used: dict[str, Numbers | Labels] = field(default_factory=dict)
    _read: dict[tuple, Any] = field(default_factory=dict)

    @classmethod
    def numbered(cls, frame: pd.DataFrame, **origin: Any) -> "Table":
        return cls(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), False, **origin)

    @property
    def frame(self) -> pd.DataFrame:
        """A copy, which pandas makes only when someone writes to it."""
        return self._frame.copy(deep=False)

    def indexed_by(self, index: pd.Index) -> "Table":
        return replace(self, _frame=self._frame.set_axis(index), indexed=True)

    def as_before_format_3(self) -> "Table":
        return replace(self, before_format_3=True, _read={})

    def spelling(self, texts: Iterable[str]) -> pd.Series:
        """Labels or cells as hashes and lottery tickets take them."""
        return pd.Series(texts, dtype="str") if self.before_format_3 else respelled(texts)

    def __len__(self) -> int:
        return len(self._frame)

    @cached_property
    def choices(self) -> Choices:
        return Choices.one_each(len(self)) if self._choices is None else self._choices

    def view(self, **reading: Any) -> "Table":
        """The same table with its own record of the columns in use."""
        return replace(self, used={}, **reading)

    def with_column(self, header: str, values: Any) -> "Table":
        frame = self.frame
        frame[header] = values
        kept = {key: read for key, read in self._read.items() if key[1] != header}
        return replace(self, _frame=frame, _read=kept)

    def only(self, rows: Ints, choices: Choices) -> "Table":
        if np.array_equal(rows, np.arange(len(self))):
            return self.view(_choices=choices)
        return self.take(rows).view(whole=self, _choices=choices)

    def take(self, rows: Ints) -> "Table":
        lines = None if self.lines is None else np.asarray(self.lines)[rows]
        return self.view(_frame=self._frame.iloc[rows], lines=lines, _read={})

    def _once(self, reader: Callable[[Any], Any], name: Any) -> Any:
        key = reader.__name__, self.header(name), self.decimal
        if key not in self._read:
            self._read[key] = reader(key[1])
        return self._read[key]

    def has(self, name: Any) -> bool:
        return fold(name) in map(fold, self._frame.columns)

    def header(self, name: Any) -> Any:
        """The column that `name` means: itself, or the one that differs in case or spaces."""
        columns = list(self._frame.columns)
        alike = [column for column in columns if fold(column) == fold(name)]
        if not alike:
            formula = re.search(r"^-|[*/+]| - ", str(name))
            hint = "; write a formula under the key columns" if formula else nearest(name, columns)
            raise InputError(f"{self.source} has no column {name!r}{hint}")
        if len(alike) > 1 and (self.lines is not None or alike.count(name) != 1):
            places = some([i + 1 for i, column in enumerate(columns) if column in alike])
            raise InputError(f"{self.source}: the header {name!r} is repeated, in columns {places}")
        return name if name in alike else alike[0]

    def place(self, rows: Ints, header: Any = None) -> str:
        numbers = self._frame.index[rows] if self.lines is None else np.asarray(self.lines)[rows]
        column = "" if header is None else f", column {header!r}"
        return f"{self.source}, row{'s' * (len(rows) > 1)} {some(numbers)}{column}"

    def _fault(self, header: Any, marked: Mask | pd.Series, cause: str) -> str:
        rows = np.flatnonzero(marked)
        values = [f"{value!r:.40}" for value in self._frame[header].iloc[rows[:5]].tolist()]
        return f"{self.place(rows, header)}: {cause.replace('{}', some(values))}"

    def refuse(self, header: Any, *tests: tuple[Mask | pd.Series, str]) -> None:
        """Raise a fault for each test that marks some rows. `{}` in a cause shows their values."""
        if faults := [self._fault(header, *test) for test in tests if test[0].any()]:
            raise InputError(*faults)

    def _refuse_unusable(
        self, header: Any, rows: Mask, *tests: tuple[Any, str], hint: str = ""
    ) -> None:
        """Refuse those of `rows` that are blank, that hold an error, or that a test marks."""
        text = text_of(self._frame[header])
        blank, pending = (text == "").to_numpy(), text.str.startswith(UNCALCULATED).to_numpy()
        error = text.str.fullmatch(ERROR_CELL).to_numpy()
        missing = f"a missing value in {count((rows & blank).sum(), 'row', 'rows')}"
        advice = "open the workbook in a spreadsheet program and save it"
        self.refuse(
            header,
            (rows & blank, missing + hint),
            (rows & pending, f"a formula that was never calculated; {advice}"),
            (rows & error, "a spreadsheet's error: {}"),
            *((rows & marked & ~(blank | pending | error), cause) for marked, cause in tests),
        )

    def numbers(self, name: Any, needed: Mask | bool = True) -> Numbers:
        """A column of numbers. Rows that are not `needed` may lack one, and then have 0."""
        numbers = self._once(self._numbers, name)
        if len(self) and not -LARGEST < numbers.values.min() <= numbers.values.max() < LARGEST:
            usable, text = abs(numbers.values) < LARGEST, np.isnan(numbers.values)
            self._refuse_unusable(
                self.header(name),
                needed & ~usable,
                (text, "not a number: {}"),
                (~text, f"not a finite number below {LARGEST:g}: {{}}"),
            )
            numbers = numbers.only(usable)
        self.used[f"numbers {fold(name)}"] = numbers
        return numbers

    def has_number(self, name: Any) -> Mask:
        return abs(self._once(self._numbers, name).values) < LARGEST

    def _numbers(self, header: Any) -> Numbers:
        """NaN stands for whatever is not a number."""
        column = self._frame[header]
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = pd.Series(np.asarray(column), column.index)
        if not is_numeric_dtype(column) or column.dtype.kind == "c":
            values, text = self._parse(text_of(column), header)
            return Numbers(values, text if (text.str.len() > FLOAT_DIGITS).any() else None)
        if column.dtype.kind == "f" and column.dtype.itemsize < 8:
            # Through its shortest decimal, so that a float32's 0.1 is one tenth.
            narrow = column.to_numpy(f"f{column.dtype.itemsize}", na_value=np.nan)
            return Numbers(narrow.astype(str).astype(float))
        values = column.to_numpy(float, na_value=np.nan)
        long = column.dtype.kind in "iu" and (abs(values) >= 10**FLOAT_DIGITS).any()
        return Numbers(values, column if long else None)

    def _parse(self, text: pd.Series, header: Any) -> tuple[np.ndarray, pd.Series]:
        def floats(text: pd.Series) -> np.ndarray:
            return text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)

        with suppress(ValueError):
            values = floats(text)
            settled = (
                numerals.votes(text.head(1000))["."]
                or not text.str.contains(".", regex=False).any()
            )
            if self.decimal != "," and settled:
                return values, text
        text = numerals.bare(text)
        text = numerals.standard(text, self.decimal or self._decimal_mark(text, header))
        return floats(text), text

    def _decimal_mark(self, text: pd.Series, header: Any) -> str:
        """The mark that the column shows, or else the rest of the table."""
        votes = numerals.votes(text)
        if any(votes.values()):
            return max(votes, key=votes.__getitem__)
        doubtful = text.str.contains("[.,]") & numerals.fits(text, ".")
        marks = self._marks_in_table if doubtful.any() else {"."}
        points_only = not text[doubtful].str.contains(",").any()
        if not marks and points_only and self.separator != ";":
            return "."
        if marks == {"."} or marks == {","} and not (points_only and self.separator in (",", None)):
            return min(marks)
        advice = 'write decimal: "." or decimal: "," in the instance'
        cause = f"thousands or decimals? {{}} is ambiguous; {advice}"
        raise InputError(self._fault(header, doubtful, cause))

    @cached_property
    def _marks_in_table(self) -> set[str]:
        marks = set()
        for _, column in self._frame.head(1000).items():
            if not is_numeric_dtype(column):
                text = numerals.bare(text_of(column))
                marks |= {
                    mark
                    for mark, votes in numerals.votes(text).items()
                    if votes and (numerals.fits(text, mark) | (text == "")).all()
                }
        return marks

    def chances(self, name: Any) -> Numbers:
        """A column of 0/1, true/false, yes/no or probabilities, with a value a row."""
        chances = self.used[f"chances {fold(name)}"] = self._once(self._chances, name)
        return chances

    def _chances(self, header: Any) -> Numbers:
        column = self._frame[header]
        if not is_numeric_dtype(column) and fold(column.iloc[0]) in YES_NO:
            words = YES_NO | {"0": 0.0, "1": 1.0}
            values = text_of(column).str.lower().map(words).to_numpy(float)
            self.refuse(header, (np.isnan(values), "missing, or neither yes nor no: {}"))
            return Numbers(values)
        numbers = self.view().numbers(header)
        outside = (numbers.values < 0) | (numbers.values > 1)
        self.refuse(header, (outside, "not 0/1, yes/no or a probability: {}"))
        return numbers

    def labels(self, names: Any, needed: Mask | bool = True, hint: str = "") -> Labels:
        """The labels of one column, or of several crossed. Rows not `needed` may be blank."""
        faults, columns = Faults(), []
        for name in dict.fromkeys(several(names)):
            with faults.at():
                labels = self._once(self._labels, name)
                if labels.blank.any():
                    self._refuse_unusable(
                        self.header(name), needed & labels.blank[labels.codes], hint=hint
                    )
                columns.append(labels)
                self.used[f"labels {fold(name)}"] = labels
        faults.raise_any()
        return reduce(Labels.cross, columns)

    def parts(self, names: Any, needed: Mask | bool = True) -> Labels:
        """As `labels`, but if some are `undeclared`, those and the blanks make one blank label."""
        if self.undeclared is None:
            return self.labels(names, needed, "; to accept blanks, add the key undeclared: []")
        self.labels(names, needed=False)  # so that the faults of all the columns come together
        columns = (self.labels(name, needed=False) for name in dict.fromkeys(several(names)))
        return reduce(Labels.cross, (labels.without(self.undeclared) for labels in columns))

    def groups(self, names: Any) -> Labels:
        """As `parts`, with a label a person."""
        groups = self.parts(names)
        if len(groups) > MOST_GROUPS:
            cause = f"{groups.title} has {len(groups):,} groups; the limit is {MOST_GROUPS:,}"
            raise InputError(cause)
        return replace(groups, codes=self.personal(groups.codes, groups.title))

    def qualified(self, name: Any) -> Numbers:
        """As `chances`, with a value a person."""
        chances = self.chances(name)
        if not self.choices.several:
            return chances
        return Numbers(self.personal(chances.values, self.header(name)))

    def personal(self, values: np.ndarray, header: Any) -> np.ndarray:
        """A value a person, from a value a row. Each person's rows must agree."""
        if not (choices := self.choices).several:
            return values
        own = values[choices.first]
        if len(differing := np.flatnonzero(own[choices.person] != values)):
            rows = np.union1d(choices.first[choices.person[differing]], differing)
            cause = "this belongs to the person, so it must be the same in all their rows"
            raise InputError(f"{self.place(rows, header)}: {cause}")
        return own

    def _labels(self, header: Any) -> Labels:
        column = self._frame[header]
        mixed = column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed")
        codes, names = pd.factorize(text_of(column) if mixed else column)
        if not (names.dtype == "str" or is_numeric_dtype(names)):
            names = pd.Index(np.asarray(names)).infer_objects()
        if is_numeric_dtype(names):
            names, merged = np.unique(np.asarray(names), return_inverse=True)
        else:
            names, merged = self._spellings(header, codes, names)
        codes, blank = np.append(merged, -1)[codes], np.zeros(len(names), bool)
        if codes.min(initial=0) < 0:
            codes[codes < 0] = len(names)
            names, blank = [*names.tolist(), ""], np.append(blank, True)
        return Labels(codes, pd.Index(names, name=header), blank)

    def _spellings(self, header: Any, codes: Ints, names: pd.Index) -> tuple[pd.Index, Ints]:
        """The distinct labels in order, without spaces around them, and each name's place or −1."""
        text = pc.utf8_trim_whitespace(pa.array(names.astype("str")))
        broken = np.asarray(pc.match_substring_regex(text, f"^({UNCALCULATED}|{ERROR_CELL}$)"))
        if broken.any():
            self._refuse_unusable(header, (codes >= 0) & broken[codes])
        labels = pc.unique(text.filter(pc.not_equal(text, "")))
        labels = labels.take(pc.sort_indices(labels))
        if not self.before_format_3:
            with suppress(pa.ArrowInvalid):  # numbers go in their own order, as in a typed file
                numbers = pc.replace_substring(labels, ",", ".").cast(pa.float64())
                labels = labels.take(pc.sort_indices(numbers))
        place = np.asarray(pc.index_in(text, labels).fill_null(-1), np.intp)
        if len(pc.unique(folded := pc.utf8_lower(labels))) < len(labels):
            twins = np.flatnonzero(folded.to_pandas().duplicated(keep=False))
            rows = np.array(
                [np.argmax((place[codes] == twin) & (codes >= 0)) for twin in twins[:5]]
            )
            spellings = some([repr(labels[twin].as_py()) for twin in twins])
            cause = f"the labels {spellings} differ only in case; spell each group one way"
            raise InputError(f"{self.place(rows, header)}: {cause}")
        return pd.Index(labels, "str"), place

    def names_rows(self, name: Any) -> bool:
        """Whether `ids` gives more than the numbers of the rows."""
        return self.indexed or name is not None or self.has("id")

    def ids(self, name: Any, distinct: bool = True) -> pd.Index:
        """The column `name`; by default the column "id", else the index or the row number."""
        if name is not None or self.has("id"):
            return self._once(
                self._distinct_ids if distinct else self._ids, "id" if name is None else name
            )
        index = self._frame.index.to_flat_index()
        if distinct and not index.is_unique or index.hasnans:
            rows = np.flatnonzero(index.duplicated(keep=False) | index.isna())
            advice = "name an id column, or call reset_index()"
            raise InputError(f"{self.place(rows)}: the index is repeated or missing; {advice}")
        return index.rename(index.name or "id")

    def _ids(self, header: Any) -> pd.Index:
        column = self._frame[header]
        if column.dtype.kind == "f":
            self.refuse(header, (column.abs().fillna(0) >= 1e15, ROUNDED_ID))
        if column.dtype.kind == "f" and not column.hasnans and (column % 1 == 0).all():
            column = column.astype("int64")
        elif column.dtype.kind not in "iu" or column.hasnans:
            column = text_of(column)
        ids = pd.Index(column, name=header)
        if ids.dtype == "str":
            # Blanks, a spreadsheet's errors, and long numbers as it shortens them: 1.23457E+17.
            odd = column.str.match(rf"$|{UNCALCULATED}|{ERROR_CELL}$|\d[.,]\d+[eE]\+\d\d$")
            if odd.any():
                self._refuse_unusable(header, odd.to_numpy(), (True, ROUNDED_ID))
        return ids

    def _distinct_ids(self, header: Any) -> pd.Index:
        ids = self._once(self._ids, header)
        if not (len(pa.array(ids).unique()) == len(ids) if ids.dtype == "str" else ids.is_unique):
            hint = "; if a person has a row for each award, name that column with the key offer"
            self.refuse(header, (ids.duplicated(keep=False), "a repeated id: {}" + hint))
        return ids

    def typed(self, keep: Sequence[Any]) -> pd.DataFrame:
        """The frame with text turned into numbers where it is numbers, but for `keep`."""
        frame, view = self.frame, self.view()
        for header, column in self._frame.items() if self.lines is not None else ():
            textual = column.dtype in ("str", "Int64", "Float64", object)
            if textual and fold(header) not in map(fold, keep):
                with suppress(InputError):
                    numbers = view.numbers(header)
                    if not text_of(column).str.match(r"0\d|\+|\d{16}").any():  # codes, not amounts
                        frame[header] = numbers.values.astype(int if numbers.integral else float)
        return frame
