"""Tables in text, with commas, semicolons, tabs or bars between the cells."""

import csv
import io
import re
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fairopt.errors import InputError, some
from fairopt.files.disk import read_text
from fairopt.files.grid import MOST_BYTES, check_size, tidy
from fairopt.files.heading import SAMPLE_ROWS, TITLE_ROWS, as_wide_as, best_header, heading
from fairopt.inputs.table import Table

SEPARATORS = ",;\t|"


def read_delimited(path: Path, wanted: set[str] | None) -> Table:
    text = read_text(path, MOST_BYTES)
    separator, rows, likely = _head(text, wanted or set())
    top, body, notes = heading(path, rows, likely, wanted)
    if not (header := rows[top]):
        raise InputError(f"{path} is empty")
    data = (text if text.endswith("\n") else text + "\n").encode()
    lines = max(data.count(b"\n"), data.count(b"\r") if b"\r" in data else 0)
    check_size(path, lines, len(header))

    ragged: dict[int, str] = {}
    names = list(map(str, range(len(header))))
    frame = pyarrow.csv.read_csv(
        pa.BufferReader(data + separator.join(["end"] * len(header)).encode()),
        # Only a single thread knows the number of a row.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda bad: ragged.update({bad.number: bad.text}) or "skip",
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    ).to_pandas()
    last = len(frame) + len(ragged)
    frame.index = np.delete(np.arange(1, last + 1), np.array(list(ragged), int) - 1)
    # A quote that never closes would silently swallow every row after it, and our last row too.
    if last in ragged or (frame.iloc[-1] != "end").any():
        raise InputError(f"{path}, row {last}: a quotation mark opens here and never closes")
    if last <= lines:
        _check_line_breaks(path, text, separator, len(header))
    frame = frame.loc[body + 1 : last - 1]
    if ragged := {number: line for number, line in ragged.items() if number > body}:
        frame = pd.concat([frame, _evened(path, ragged, separator, names)]).sort_index()
    frame = frame.set_axis(header, axis=1)
    return tidy(frame, path, frame.index.to_numpy(), separator=separator, notes=notes)


def _head(text: str, wanted: set[str]) -> tuple[str, list[list[str]], int]:
    """The separator, the first rows as it splits them, and the likeliest header among those."""
    declared = re.match(r'"?sep=(.)"?[,;\t]*\s', text, re.IGNORECASE)
    heads = {}
    for separator in declared[1] if declared and declared[1] in SEPARATORS else SEPARATORS:
        reader = csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=separator)
        rows = list(islice(reader, TITLE_ROWS + SAMPLE_ROWS))
        heads[separator] = [[], *rows[1:]] if declared else rows or [[]]
    scores = {separator: best_header(rows, wanted) for separator, rows in heads.items()}

    def fit(separator: str) -> tuple[int, int, int]:
        """One wide row, as a list of answers gives, counts for less than many narrow ones."""
        named, width, position = scores[separator]
        rows = heads[separator][-position:]
        return named, width * as_wide_as(rows[0], rows), position

    separator = max(scores, key=fit)
    return separator, heads[separator], -scores[separator][2]


def _evened(path: Path, ragged: dict[int, str], separator: str, names: list[str]) -> pd.DataFrame:
    """Rows with too few cells, or with empty ones to spare, at the width of the header."""
    rows = dict(zip(ragged, csv.reader(ragged.values(), delimiter=separator)))
    if long := [number for number, row in rows.items() if "".join(row[len(names) :]).strip()]:
        raise InputError(
            f"{path}, row {some(long)}: more cells than the header's {len(names)}; "
            f"put a value that contains {separator!r} in quotation marks"
        )
    even = [(row + [""] * len(names))[: len(names)] for row in rows.values()]
    return pd.DataFrame(even, list(rows), names, "str")


def _check_line_breaks(path: Path, text: str, separator: str, width: int) -> None:
    """Refuse a cell of several lines that is really rows between two stray quotation marks.

    Either the second mark is not at the end of a cell, or each of the lines is a row.
    """
    lines = io.StringIO(text, newline="").readlines()
    reader, start = csv.reader(lines, delimiter=separator), 0
    for row, cells in enumerate(reader, 1):
        record, start = lines[start : reader.line_num], reader.line_num
        if len(record) == 1:
            continue
        try:
            next(csv.reader(record, delimiter=separator, strict=True))
            least = width - 1 if len(cells) >= width else 1
            stray = width > 1 and all(line.count(separator) >= least for line in record)
        except csv.Error:
            stray = True
        if stray:
            raise InputError(
                f"{path}, row {row}: a quotation mark joins {len(record):,} lines into one row; "
                "remove it if it is stray, or else the line breaks in that cell"
            )
