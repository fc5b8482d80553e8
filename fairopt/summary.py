"""What every kind of result shares: sentences and tables for people, plain data for programs."""

import html
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

SHARES = "share_of_gain", "share_saved_if_dropped"
CONTROL = re.compile("[\\x00-\\x1f\\x7f-\\x9f\\u2028-\\u202e\\u2066-\\u2069\\ud800-\\udfff]")


class Titled(NamedTuple):
    """A table under a title. `rows` counts the whole table where `frame` is only its start."""

    title: str
    frame: pd.DataFrame
    rows: int = 0
    shown: int = 120

    def text(self) -> pd.DataFrame:
        """The first rows as people read them, with the index as the leading columns."""
        frame = flat(self.frame.head(self.shown))
        shares = {name: frame[name].map(percent) for name in SHARES if name in self.frame}
        text = frame.assign(**shares).astype(object).map(cell)
        return text.rename(
            columns=lambda name: cell(name).replace("_", " ") if name in self.frame else cell(name)
        )

    def heading(self) -> str:
        rows = self.rows or len(self.frame)
        return visible(self.title) + (
            f" (the first {self.shown} of {rows:,})" if rows > self.shown else ""
        )

    def html(self) -> str:
        return self.text().to_html(index=False, border=0)


Part = str | Titled


class Summary(ABC):
    """A result that prints, displays in a notebook and converts to JSON."""

    @abstractmethod
    def parts(self) -> Iterator[Part]:
        """The sentences and tables that describe the result."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """The values that programs read."""

    def to_dict(self) -> dict[str, Any]:
        """The facts as valid JSON data: infinity is "inf", and an undefined number is None."""
        return plain(self.facts())

    def fields(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return "\n".join(
            visible(p)
            if isinstance(p, str)
            else f"\n{p.heading()}\n{p.text().to_string(index=False)}\n"
            for p in self.parts()
        )

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{html.escape(p)}</p>"
            if isinstance(p, str)
            else f"<h4>{html.escape(p.heading())}</h4>{p.html()}"
            for p in self.parts()
        )


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its named index as leading columns."""
    names = [name for name in frame.index.names if name is not None]
    while any(name in frame.columns for name in names):
        names = [f"{name}_" if name in frame.columns else name for name in names]
    return frame.reset_index(names=names) if names else frame


def plain(value: Any) -> Any:
    """`value` in the types of JSON."""
    match value:
        case None | str() | bool() | int():
            return value
        case float():
            return None if math.isnan(value) else str(value) if math.isinf(value) else float(value)
        case np.generic():
            return plain(value.item())
        case Summary():
            return value.to_dict()
        case pd.DataFrame():
            return plain(flat(value).to_dict("records"))
        case pd.Series():
            return plain(dict(zip(value.index.astype(str).tolist(), value.tolist())))
        case pd.Index():
            return value.astype(str).tolist()
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
        case tuple() if hasattr(value, "_asdict"):
            return plain(value._asdict())
        case list() | tuple():
            return [plain(item) for item in value]
    return None if value is pd.NA else str(value)


def cell(value: Any) -> str:
    """A value as people read it."""
    match value:
        case _ if value is None or value is pd.NA:
            return "-"
        case bool() | np.bool_():
            return "yes" if value else "no"
        case float() | Fraction() | Decimal():
            number = float(value)
            if math.isnan(number):
                return "-"
            return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number + 0.0:.5g}"
    return visible(str(value))


def percent(share: float) -> str:
    return "-" if math.isnan(share) else f"{100 * share + 0.0:.5g}%"


def visible(text: str) -> str:
    """The text with every control character spelled out, so that it cannot steer a terminal."""
    return CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def count(number: int, one: str = "person", many: str = "people") -> str:
    return f"{number:,} {one if number == 1 else many}"


def as_typed(bound: Any) -> str:
    """A bound with all its digits, and with separators once it is longer than a year."""
    return f"{bound:,}" if isinstance(bound, int | float) and abs(bound) >= 1e4 else str(bound)


def spaced(names: Any) -> str:
    """One name, or several crossed, as words."""
    names = names if isinstance(names, tuple | list) else [names]
    return " and ".join(str(name).replace("_", " ") for name in names)


def listing(items: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = [*items] or [""]
    return f"{', '.join(others)} and {last}" if others else last
