"""The candidates' table, read a column at a time as numbers, labels or dates."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from fairopt.errors import Faults, InputError, nearest, some
from fairopt.inputs.cells import ERROR_CELL, UNCALCULATED, fold, text_of
from fairopt.inputs.dates import Order, Readings, readings
from fairopt.inputs.labels import Labels
from fairopt.inputs.readers import read_date_order, read_decimal_marks, read_labels, read_numbers
from fairopt.inputs.spec import LARGEST, several
from fairopt.inputs.spellings import YES_NO, meanings, respelled
from fairopt.inputs.words import AS_NAMED, Words
from fairopt.maths.choices import Choices
from fairopt.maths.numbers import Floats, Ints, Mask, Numbers
from fairopt.summary import count

MOST_ROWS = 20_000_000
MOST_GROUPS = 10_000
NO_DAY = 1e9  # stands for a missing date in a hash
# How the notes on a file end. They say nothing of the same table in another file.
HIDDEN_ROWS = "hidden rows are candidates too."
MERGED = "a merged cell fills its range."
TITLES = "above its header, skipped as titles."
SURVEY_ROWS = "under its header, skipped as a survey's own headers."
LAYOUT_NOTES = MERGED, TITLES, SURVEY_ROWS


@dataclass(frozen=True, eq=False)
class Table:
    """Candidates with their origin: a file's name, separator and row numbers, for messages.

    Unless the table is `indexed`, its index only numbers the rows, and says nothing of who is who.
    `before_format_3` reads it as for such a saved result, to which TRUE and True were different.
    A table of the eligible knows the `whole` one, and the person whose choice each row is.
    The columns in `arrays` were given apart from it, and it has some `copies` of each row that was.
    `excluded` marks the rows of those whom `exclude` names. In the columns that are `respelled`,
    some label was found in several spellings. Those that are `faulty` may rest on a bad formula.
    """

    _frame: pd.DataFrame
    indexed: bool = True
    source: str = "the table"
    lines: Sequence[int] | Ints | None = None
    separator: str | None = None
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: Order | None = None
    undeclared: tuple[Any, ...] | None = None
    words: Words = AS_NAMED
    excluded: Mask | bool = False
    arrays: tuple[str, ...] = ()
    copies: int = 1
    respelled: set[Any] = field(default_factory=set)
    faulty: tuple[str, ...] = ()
    before_format_3: bool = False
    whole: Table | None = None
    _choices: Choices | None = None
    used: dict[str, Numbers | Labels] = field(default_factory=dict)
    _read: dict[tuple, Any] = field(default_factory=dict)

    @classmethod
    def numbered(cls, frame: pd.DataFrame, **origin: Any) -> Table:
        return cls(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), False, **origin)

    @property
    def frame(self) -> pd.DataFrame:
        """A copy, which pandas makes only when someone writes to it."""
        return self._frame.copy(deep=False)

    def indexed_by(self, index: pd.Index) -> Table:
        return replace(self, _frame=self._frame.set_axis(index), indexed=True)

    def as_before_format_3(self) -> Table:
        return replace(self, before_format_3=True, _read={})

    def spelling(self, texts: Iterable[str]) -> pd.Series:
        """Labels or cells as hashes and lottery tickets take them."""
        return pd.Series(texts, dtype="str") if self.before_format_3 else respelled(texts)

    def __len__(self) -> int:
        return len(self._frame)

    @cached_property
    def choices(self) -> Choices:
        return Choices.one_each(len(self)) if self._choices is None else self._choices

    @cached_property
    def decimal_marks(self) -> set[str]:
        return read_decimal_marks(self)

    @property
    def decimal_comma(self) -> bool:
        return self.decimal == "," or self.decimal is None and self.separator == ";"

    def view(self, **reading: Any) -> Table:
        """The same table with its own record of the columns in use."""
        return replace(self, used={}, **reading)

    def with_column(self, header: str, values: Any) -> Table:
        frame = self.frame
        frame[header] = values
        kept = {key: read for key, read in self._read.items() if key[1] != header}
        return replace(self, _frame=frame, _read=kept)

    def only(self, rows: Ints, choices: Choices) -> Table:
        if np.array_equal(rows, np.arange(len(self))):
            return self.view(_choices=choices)
        return self.take(rows).view(whole=self, _choices=choices)

    def take(self, rows: Ints) -> Table:
        lines = None if self.lines is None else np.asarray(self.lines)[rows]
        return self.view(_frame=self._frame.iloc[rows], lines=lines, _read={})

    def repeated(self, copies: int) -> Table:
        return self.take(np.repeat(np.arange(len(self)), copies)).view(copies=copies)

    def _as_given(self, rows: Ints) -> Ints:
        """Some rows, without their further copies."""
        if self.copies == 1:
            return rows
        return rows[~self._frame.index[rows].duplicated()]

    def _once(self, reader: Callable[[Table, Any], Any], name: Any) -> Any:
        key = reader.__name__, self.header(name), self.decimal, self.date_order
        if key not in self._read:
            self._read[key] = reader(self, key[1])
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
        rows = self._as_given(rows)
        numbers = self._frame.index[rows] if self.lines is None else np.asarray(self.lines)[rows]
        column = "" if header is None else f", column {header!r}"
        return f"{self.source}, row{'s' * (len(rows) > 1)} {some(numbers)}{column}"

    def fault(self, header: Any, marked: Mask | pd.Series, cause: str) -> str:
        rows = self._as_given(np.flatnonzero(marked))
        values = [f"{value!r:.40}" for value in self._frame[header].iloc[rows[:5]].tolist()]
        return f"{self.place(rows, header)}: {cause.replace('{}', some(values))}"

    def refuse(self, header: Any, *tests: tuple[Mask | pd.Series, str]) -> None:
        """Raise a fault for each test that marks some rows. `{}` in a cause shows their values."""
        if faults := [self.fault(header, *test) for test in tests if test[0].any()]:
            raise InputError(*faults)

    def refuse_unusable(
        self, header: Any, rows: Mask, *tests: tuple[Any, str], hint: str = ""
    ) -> None:
        """Refuse those of `rows` that are blank, that hold an error, or that a test marks."""
        text = text_of(self._frame[header])
        blank, pending = (text == "").to_numpy(), text.str.startswith(UNCALCULATED).to_numpy()
        error = text.str.fullmatch(ERROR_CELL).to_numpy()
        blanks = len(self._as_given(np.flatnonzero(rows & blank)))
        missing = f"a missing value in {count(blanks, 'row', 'rows')}"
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
        numbers = self._once(read_numbers, name)
        if len(self) and not -LARGEST < numbers.values.min() <= numbers.values.max() < LARGEST:
            usable, text = abs(numbers.values) < LARGEST, np.isnan(numbers.values)
            self.refuse_unusable(
                self.header(name),
                needed & ~usable,
                (text, "not a number: {}"),
                (~text, f"not a finite number below {LARGEST:g}: {{}}"),
            )
            numbers = numbers.only(usable)
        self.used[f"numbers {fold(name)}"] = numbers
        return numbers

    def has_number(self, name: Any) -> Mask:
        return abs(self._once(read_numbers, name).values) < LARGEST

    def chances(self, name: Any) -> Numbers:
        """A column of 0/1, true/false, yes/no or probabilities, with a value a row."""
        chances = self.used[f"chances {fold(name)}"] = self._once(Table._chances, name)
        return chances

    def _chances(self, header: Any) -> Numbers:
        column = self._frame[header]
        if not is_numeric_dtype(column) and text_of(column).str.match("(?i)[yntf]").any():
            values = self.yes_or_no(header)
            if (values >= 0).any() and not (self.has_number(header) & np.isnan(values)).any():
                self.refuse(header, (np.isnan(values), "missing, or neither yes nor no: {}"))
                return Numbers(values)
        numbers = self.view().numbers(header)
        outside = (numbers.values < 0) | (numbers.values > 1)
        self.refuse(header, (outside, "not 0/1, yes/no or a probability: {}"))
        return numbers

    def yes_or_no(self, name: Any) -> Floats:
        """1 or 0 for each row, or NaN."""
        codes, texts = pd.factorize(text_of(self._frame[self.header(name)]))
        return meanings(texts).map(YES_NO).to_numpy(float)[codes]

    def labels(self, names: Any, needed: Mask | bool = True, hint: str = "") -> Labels:
        """The labels of one column, or of several crossed. Rows not `needed` may be blank."""
        faults, columns = Faults(), []
        for name in dict.fromkeys(several(names)):
            with faults.at():
                labels = self._once(read_labels, name)
                if labels.blank.any():
                    self.refuse_unusable(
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

    def dates(self, name: Any, needed: Mask | bool = True) -> Floats:
        """A column of dates, in days. Rows that are not `needed` may lack one, and have NaN."""
        days = self._once(Table._dates, name)
        if (lacking := needed & np.isnan(days)).any():
            kind = f"{self.date_order} date" if self.date_order else "date"
            cause = f"not a {kind} with its year in four digits, such as 2008-12-31: {{}}"
            self.refuse_unusable(self.header(name), lacking, (True, cause))
        self.used[f"dates {fold(name)}"] = Numbers(np.nan_to_num(days, nan=NO_DAY))
        return days

    def has_dates(self, name: Any) -> bool:
        found = self.readings(name)
        return not np.isnan(np.fmin(found.day_first, found.month_first)).all()

    def readings(self, name: Any) -> Readings:
        return self._once(Table._readings, name)

    def _readings(self, header: Any) -> Readings:
        return readings(text_of(self._frame[header]).str.removesuffix(".0"))

    def _dates(self, header: Any) -> Floats:
        order = self.date_order or (self.whole or self)._once(read_date_order, header)
        return self.readings(header).under(order)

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
