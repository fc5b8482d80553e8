"""Dates as people write them. A date is a number of days since 1970, and NaN stands for none."""

import datetime
import re
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairopt.maths.numbers import Floats, Mask

Order = Literal["day-first", "month-first"]
ISO = re.compile(r"\d{4}-\d\d?-\d\d?", re.ASCII)
TIME = r"(?i)(?:,? +(?:at )?|T)(\d\d?):(\d\d)(?::(\d\d))?[.\d]*\s*(?:([ap])\.?m\.?)?[-+:\w ]*$"
WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
DAY_AND_MONTH = r"\d\d? \d\d? \d{4}"
SURE = "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d"


class Readings(NamedTuple):
    """The dates of some cells in each order. They differ only where the cell leaves it `open`."""

    day_first: Floats
    month_first: Floats
    open: Mask

    def under(self, order: Order) -> Floats:
        return self.day_first if order == "day-first" else self.month_first

    def only(self, order: Order) -> Mask:
        """The cells that are dates in this order alone."""
        return ~np.isnan(self.under(order)) & np.isnan(self.day_first + self.month_first)

    @property
    def seem_swapped(self) -> bool:
        """A spreadsheet in the other order converts the days up to 12, and leaves the rest."""
        converted = self.day_first[~self.open & ~np.isnan(self.day_first)].astype("M8[D]")
        low = (converted - converted.astype("M8[M]")).astype(int) < 12
        left = np.isnan(self.day_first + self.month_first)[self.open]
        return bool(len(converted) and low.all() and left.all())


def readings(text: pd.Series) -> Readings:
    """A time of day is left out, so that a date stands for the whole of that day."""
    days = pc.replace_substring_regex(pa.array(text), TIME, "")
    codes, distinct = pd.factorize(days.to_pandas())
    words = pd.Series(distinct, dtype="str").str.lower().str.replace(WEEKDAY, "", regex=True)
    for pattern, replacement in [
        (r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1 \2 \3"),
        (r"(\d)(?:st|nd|rd|th)\b(?: of)?", r"\1"),
        (r"\bsept\b", "sep"),
        (r"[-/., ]+", " "),
    ]:
        words = words.str.replace(pattern, replacement, regex=True)
    words = words.str.strip().where(words.str.contains(r"\b\d{4}\b"))

    def parsed(*formats: str) -> Floats:
        dates = (pd.to_datetime(words, format=form, errors="coerce") for form in formats)
        return np.fmin.reduce([_days(each.to_numpy("M8[D]")) for each in dates])

    sure, is_open = parsed(*SURE), words.str.fullmatch(DAY_AND_MONTH).to_numpy()
    both = (np.where(is_open, parsed(form), sure)[codes] for form in ("%d %m %Y", "%m %d %Y"))
    return Readings(next(both), next(both), is_open[codes])


def seconds(text: pd.Series) -> Floats:
    """The time of day that follows each date, or 0."""
    parts = text.str.extract(TIME)
    hours, minutes, rest = (parts[i].astype(float).fillna(0) for i in range(3))
    half = parts[3].str.lower()
    hours = hours.where(half.isna(), hours % 12 + 12 * (half == "p"))
    return (3600 * hours + 60 * minutes + rest).to_numpy()


def _days(dates: np.ndarray) -> Floats:
    return np.where(np.isnat(dates), np.nan, dates.astype(np.int64))


def as_date(value: Any) -> datetime.date | None:
    """The date that a setting gives; None if it is anything else."""
    if isinstance(value, datetime.datetime | np.datetime64):
        if (moment := pd.Timestamp(value)) != moment.normalize():
            raise ValueError(f"expected a date with no time of day, not {value}")
        return moment.date()
    if isinstance(value, str) and ISO.fullmatch(value.strip()):
        try:
            return datetime.date(*map(int, value.split("-")))
        except ValueError:
            raise ValueError(f"there is no date {value}; write it as year-month-day") from None
    return value if isinstance(value, datetime.date) else None


def day_of(date: datetime.date) -> float:
    return float((date - datetime.date(1970, 1, 1)).days)


def date_of(day: float) -> str:
    return str(np.datetime64(int(day), "D"))


def whole_years(start: Any, end: Any) -> Floats:
    """As an age is counted; negative if the `end` comes first."""

    def numbered(days: Any) -> Any:
        """Such as 20081231, so that a year is 10,000."""
        day = np.nan_to_num(days).astype(np.int64).astype("M8[D]")
        months = day.astype("M8[M]")
        year, month = np.divmod(months.astype(np.int64), 12)
        return 10_000 * year + 100 * month + (day - months).astype(np.int64) + 0 * days

    return np.trunc((numbered(end) - numbered(start)) / 10_000)
