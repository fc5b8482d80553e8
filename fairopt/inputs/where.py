"""Conditions on columns, which pick out some of the rows."""

import datetime
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import AfterValidator, PlainValidator, model_validator

from fairopt.errors import Faults, InputError, nearest, some
from fairopt.inputs.cells import fold
from fairopt.inputs.dates import as_date, day_of
from fairopt.inputs.labels import Labels, text_of_label
from fairopt.inputs.spec import Frozen, Label, Spec, json_types, number, several
from fairopt.inputs.spellings import BETWEEN_ANSWERS, Doubt, listed_in, meanings, usual_spellings
from fairopt.inputs.table import Table
from fairopt.inputs.words import AS_NAMED, Words
from fairopt.maths.numbers import Mask
from fairopt.summary import as_typed

# The marks at the ends of a list, or of an answer in it. SharePoint puts ;# before each answer.
OPENING = r"""((^|[,;|]\s*)\(|;#|(?<!\w)["'“”„‘‚«»{])"""
CLOSING = r"""(["'”“’‘»«}\\](?!\w)|\)(?!\s*\w)|$)"""


def _end(value: Any) -> Any:
    if (
        isinstance(value, str)
        and re.fullmatch(r"\d+([-/.])\d+\1\d+.*", value)
        and not as_date(value)
    ):
        raise ValueError(f"write a date as year-month-day, such as 2008-12-31, not {value!r:.40}")
    return as_date(value) or number(value)


class Between(Spec):
    """An inclusive range of numbers, or of dates."""

    min: Annotated[Any, PlainValidator(_end)] = None
    max: Annotated[Any, PlainValidator(_end)] = None

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        kinds = {isinstance(end, datetime.date) for _, end in self if end is not None}
        if len(kinds) != 1:
            raise ValueError("a range needs min, max or both, as numbers or as dates")
        if self.of_dates and self.min and self.max and self.min > self.max:
            raise ValueError(f"min {self.min} is after max {self.max}")
        return self

    @property
    def of_dates(self) -> bool:
        return isinstance(self.min or self.max, datetime.date)

    def holds(self, table: Table, column: Any, needed: Mask | bool) -> Mask:
        """A row that is not `needed` may lack a value, and is then not ruled out."""
        size: Any = day_of if self.of_dates else float
        least = -math.inf if self.min is None else size(self.min)
        most = math.inf if self.max is None else size(self.max)
        if self.of_dates:
            values = table.dates(column, needed)
            return ~((values < least) | (values > most))
        values = table.numbers(column, needed).values
        return (least <= values) & (values <= most) | ~table.has_number(column)

    def blanks(self, table: Table, column: Any) -> int:
        """None are left out in silence."""
        return 0

    def __str__(self) -> str:
        return range_text(self.min, self.max)


def range_text(least: Any, most: Any) -> str:
    return " and ".join(f"{s} {end}" for s, end in zip("≥≤", (least, most)) if end is not None)


@dataclass(frozen=True)
class OneOf:
    """Values to look for. `how` is "has", "is", or None where the instance does not say."""

    values: tuple[Any, ...]
    how: str | None = None

    def holds(self, table: Table, column: Any, needed: Mask | bool = False) -> Mask:
        """A blank is no label, so it matches none."""
        if self.how != "has" and (days := _days(table, column, self.values)):
            labels = table.view().labels(column, needed=False)
            return np.isin(table.dates(column, ~labels.blank[labels.codes]), days)
        labels = table.labels(column, needed=False)
        if self.how == "has":
            _check_spellings(labels, self.values)
            return listing_any(labels, self.values, table)[labels.codes]
        if self.how == "is":
            return _found(Labels.alone, labels, self.values, table)[labels.codes]
        if not table.before_format_3:
            _check_single_answers(table.whole or table, column, self.values)
        return named(labels, self.values, table)[labels.codes]

    def blanks(self, table: Table, column: Any) -> int:
        labels = table.view().labels(column, needed=False)
        return int(labels.sizes[labels.blank].sum())

    def __str__(self) -> str:
        return f"{self.how or 'is'} {' or '.join(map(str, self.values))}"


def _days(table: Table, column: Any, values: Iterable[Any]) -> list[float]:
    """Those of the values, if they are all dates, and the column is one of dates."""
    with suppress(ValueError):
        dates = list(map(as_date, values))
        if all(dates) and not table.before_format_3 and table.has_dates(column):
            return [day_of(date) for date in dates if date]
    return []


def _check_spellings(labels: Labels, values: Iterable[Any]) -> None:
    """An answer is in doubt wherever a label would be, as 1.1 is beside 1.10."""
    texts = pd.Series(sorted(set(map(str.lower, listed_in(labels.text)))), dtype="str")
    texts = texts[
        meanings(texts).isin(meanings(map(text_of_label, values))) | (texts.str.len() == 1)
    ]
    try:
        usual_spellings(pa.array(texts.tolist(), pa.string()), decimal_comma=False)
    except Doubt as doubt:
        answers = some(list(map(repr, texts.iloc[doubt.positions])))
        raise InputError(f"column {labels.title!r}: the answers {answers} {doubt.cause}") from None


def _check_single_answers(table: Table, column: Any, values: Iterable[Any]) -> None:
    labels = table.view().labels(column, needed=False)
    for value in values:
        _check_enclosed(labels, value)
        if len(others := np.flatnonzero(among_others(labels, value, table))):
            rows, text = np.flatnonzero(np.isin(labels.codes, others)), text_of_label(value)
            figure = re.fullmatch(r"-?[\d.]+,\d+", labels.text[others[0]])
            raise InputError(
                f"{text!r} is one of several answers in {table.place(rows)}, as in "
                f"{labels.text[others[0]]!r:.60}; write {{has: {text}}} to count those too, or "
                f"{{is: {text}}} for the whole cell"
                + '; if that cell is one number, write decimal: ","'
                * bool(figure)
            )


def among_others(labels: Labels, value: Any, table: Table) -> Mask:
    """Which labels have the value as one of several answers. 1,500 is a number, not two."""
    if labels.names.nlevels > 1 or not labels.lists_answers:
        return np.zeros(len(labels), bool)
    figure = r"-?\d{1,3}(,\d{3})+(\.\d+)?" + r"|-?[\d.]+,\d+" * (table.decimal == ",")
    figures = pd.Series(labels.text).str.fullmatch(figure).to_numpy()
    return labels.listing(value) & ~labels.meaning(value) & ~figures


def _values(value: Any) -> tuple[Any, ...]:
    values = several(value)
    if not values or not all(np.isscalar(v) or isinstance(v, datetime.date) for v in values):
        raise ValueError("expected a value, a list of values, has, is, or a range with min or max")
    return tuple(as_date(v) if isinstance(v, datetime.date) else v for v in values)


def _condition(value: Any) -> Between | OneOf:
    if isinstance(value, Between | OneOf):
        return value
    if not isinstance(value, Mapping):
        return OneOf(_values(value))
    for how in ("has", "is"):
        if how in value:
            if len(value) > 1:
                raise ValueError(f"{how} stands alone")
            return OneOf(_values(value[how]), how)
    return Between(**{str(key): end for key, end in value.items() if end is not None})


Condition = Annotated[
    Any, PlainValidator(_condition), json_types("string", "number", "boolean", "array", "object")
]
Conditions = Annotated[dict[Label, Condition], AfterValidator(Frozen)]


def each_match(
    table: Table, conditions: Mapping[Any, Between | OneOf], needed: Mask | bool = False
) -> dict[Any, Mask]:
    """For each column, the rows that its condition does not rule out.

    Whether a blank lies in a range is unknown, which is an error in the rows that are `needed`.
    """
    faults, found = Faults(), {}
    for column, wanted in conditions.items():
        if needed is False or isinstance(wanted, Between):
            with faults.at(column):
                found[column] = wanted.holds(table, column, needed)
    faults.raise_any()
    return found


def matches(table: Table, conditions: Mapping[Any, Between | OneOf]) -> Mask:
    """The rows that meet every condition. Those that one leaves out may be blank in the others."""
    inside = np.logical_and.reduce(list(each_match(table, conditions).values()))
    each_match(table, conditions, needed=inside)
    return inside


def named(labels: Labels, values: Iterable[Any], table: Table | None = None) -> Mask:
    """Which labels the values mean. It is an error if no row has one, eligible or not."""
    return _found(Labels.meaning, labels, values, table)


def listing_any(labels: Labels, values: Iterable[Any], table: Table) -> Mask:
    """As `named`, for the labels that have one of the values among their answers."""
    for value in values:
        _check_enclosed(labels, value)
    return _found(Labels.listing, labels, values, table)


def _check_enclosed(labels: Labels, value: Any) -> None:
    """A cell such as ('Carer', 'Veteran') is a list in a form that is not read."""
    answer, end = rf"\s*{re.escape(text_of_label(value))}\s*", f"{CLOSING}|{BETWEEN_ANSWERS}"
    enclosed = rf"{OPENING}(.*{BETWEEN_ANSWERS})?{answer}({end})"
    search = re.compile(enclosed, re.IGNORECASE | re.DOTALL).search
    if labels.lists_answers and (
        found := [i for i, text in enumerate(labels.text) if search(text)]
    ):
        for i in np.compress(~labels.listing(value)[found], found):
            raise InputError(
                f"column {labels.title!r}: {labels.text[i]!r:.60} may or may not list {value!r}; "
                "write its answers between commas, with no quotes or brackets"
            )


def _found(test: Any, labels: Labels, values: Iterable[Any], table: Table | None) -> Mask:
    if table is not None and fold(labels.title) in table.faulty:
        return np.ones(len(labels), bool)  # a formula's fault is reported instead
    found, unknown = np.zeros(len(labels), bool), []
    for value in values:
        found |= (same := test(labels, value))
        if not same.any() and table is not None and table.whole is not None:
            _found(test, table.whole.view().labels(labels.names.names, False), [value], None)
        elif not same.any():
            known = labels.text[:10_000]
            if test is Labels.listing:
                known = [item.strip() for text in known for item in re.split(BETWEEN_ANSWERS, text)]
            cause = f"nobody has {value!r} in column {labels.title!r}"
            unknown.append(cause + nearest(value, filter(None, known)))
    if unknown:
        raise InputError(*unknown)
    return found


def in_words(column: Any, wanted: Between | OneOf, words: Words = AS_NAMED) -> str:
    """Such as "gpa is at least 3"."""
    if isinstance(wanted, OneOf):
        values = (("no", "yes")[v] if isinstance(v, bool) else v for v in wanted.values)
        verb = "includes" if wanted.how == "has" else "is"
        return f"{words.column(column)} {verb} {' or '.join(map(words.label, values))}"
    relations = ("on or after", "on or before") if wanted.of_dates else ("at least", "at most")
    ends = zip(relations, (wanted.min, wanted.max))
    bounds = (f"{relation} {as_typed(end)}" for relation, end in ends if end is not None)
    return f"{words.column(column)} is {' and '.join(bounds)}"
