"""The public lottery that settles ties."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairopt.errors import InputError
from fairopt.inputs.cells import fold, text_of
from fairopt.inputs.dates import readings, seconds
from fairopt.inputs.numerals import CURRENCY
from fairopt.inputs.table import Table
from fairopt.maths.numbers import Floats, Ints

SEED_BYTES = 6  # so that every reader of JSON keeps all the digits of a seed
OFFER_WEIGHT = 1e-6  # of an offer's own ticket, which decides between a person's equal offers


@dataclass(frozen=True, eq=False)
class TieLottery:
    """A ticket is in [0, 1): the start of SHA-256 of "seed:id". The lower one wins.

    Call it for the tickets of choices. Choice j belongs to `ids[owner[j]]`, and is `offers[j]`.
    Where ids are mere row numbers, `rows` is the table, and a row's values stand for its id.
    """

    ids: pd.Index
    owner: Ints
    offers: NDArray[np.object_] | None
    rows: Table | None
    given_seed: int | None

    @cached_property
    def names(self) -> pd.Index:
        return self.ids if self.rows is None else _spelled_out(self.rows)

    @cached_property
    def seed(self) -> int:
        """By default it depends on every id, so that nobody can know it until the list closes."""
        if self.given_seed is not None:
            return self.given_seed
        names = self.names if self.names.dtype.kind in "iu" else self.names.astype(str)
        texts = pa.table([names], ["id"])[0].cast(pa.large_string()).sort().combine_chunks()
        everyone = pa.LargeListArray.from_arrays([0, len(texts)], texts)
        lines = pc.binary_join(everyone, pa.scalar("\n", pa.large_string()))[0].as_buffer()
        return int.from_bytes(hashlib.sha256(lines).digest()[:SEED_BYTES])

    @cached_property
    def _drawn(self) -> Floats:
        return np.full(len(self.owner), np.nan)

    def __call__(self, choices: Ints) -> Floats:
        if not len(choices):
            return np.zeros(0)
        new = choices[np.isnan(self._drawn[choices])]
        names = self.names[self.owner[new]].tolist()
        tickets = self._hashed(names)
        if self.offers is not None:
            offers = self.offers[new].tolist()
            tickets += OFFER_WEIGHT * self._hashed([f"{i}:{k}" for i, k in zip(names, offers)])
        self._drawn[new] = tickets
        return self._drawn[choices]

    def _hashed(self, names: list[Any]) -> Floats:
        seed = self.seed
        return tickets_of(f"{seed}:{name}" for name in names)


def tickets_of(texts: Iterable[str]) -> Floats:
    """The first 8 bytes of each text's SHA-256, as a fraction."""
    digests = b"".join([hashlib.sha256(text.encode()).digest() for text in texts])
    return np.frombuffer(digests, ">u8")[::4] / 2.0**64


def _spelled_out(table: Table) -> pd.Index:
    """Each row's cells in order of header, whatever the file's type. Repeats get a number."""
    frame = table.typed(keep=()).drop(columns=list(table.arrays))
    columns = sorted(frame.items(), key=lambda item: fold(item[0]))
    cells = [table.spelling(_cells(table, *column)) for column in columns]
    if not cells:
        return frame.index
    rows = reduce(lambda left, right: left + "," + right, cells)
    if not rows.is_unique:
        repeat = rows.groupby(rows).cumcount()
        rows = rows.where(repeat == 0, rows + "#" + (repeat + 1).astype(str))
    return pd.Index(rows)


def _with_plain_numbers(table: Table, header: Any, text: pd.Series) -> pd.Series:
    """50% as 0.5, which is what a workbook holds, in a column that has blanks or words too."""
    with suppress(InputError):
        if (marked := text.str.contains(f"%|{CURRENCY}") & table.has_number(header)).any():
            values = pd.Series(table.view().numbers(header, needed=False).values, text.index)
            return text.mask(marked, text_of(values))
    return text


def _cells(table: Table, header: Any, column: pd.Series) -> pd.Series:
    """As text, with dates as 2008-12-31, and with any time of day after that as 09:30:00."""
    text = text_of(column).str.removesuffix(".0")
    if table.before_format_3 or column.dtype.kind in "biuf":
        return text
    filled = text != ""
    if not np.isnan(np.fmin(*readings(text[filled].head(1))[:2])).all():
        with suppress(InputError):  # unless all its cells are dates
            days = table.view().dates(header, filled.to_numpy())
            moments = pd.Series((86_400 * days + seconds(text)).astype("M8[s]"), text.index)
            return moments.dt.strftime("%Y-%m-%d %H:%M:%S").str.removesuffix(" 00:00:00").fillna("")
    return _with_plain_numbers(table, header, text.str.replace("\r\n", "\n"))
