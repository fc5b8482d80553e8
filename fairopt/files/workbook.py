"""Tables in a sheet of a workbook."""

import io
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError

from fairopt.errors import InputError, nearest, some
from fairopt.files.disk import read_bytes
from fairopt.files.grid import MOST_BYTES, check_size, tidy
from fairopt.files.heading import SAMPLE_ROWS, best_header, heading
from fairopt.files.merged import fill_merged, join_header, merged_ranges
from fairopt.files.sheet_xml import Sheet, SheetXml
from fairopt.inputs.cells import fold
from fairopt.inputs.table import HIDDEN_ROWS, MERGED, Table
from fairopt.summary import count


def read_workbook(path: Path, sheet: str | None, wanted: set[str] | None) -> Table:
    data = read_bytes(path, MOST_BYTES)
    try:
        archive = _archive(path, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = _sheets(path, book, sheet)
        name, top = _find_header(path, sheets, wanted or set())
        xml, cells = SheetXml(archive, name), sheets[name]
        merged = merged_ranges(path, book, name, xml, cells[top:])
        xml.mark_uncalculated(cells)
        xml.show_percentages(cells, top)
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    top = join_header(cells, top, merged)
    filled = fill_merged(path, cells, top, merged)
    start = [list(map(_text, row)) for row in cells[: top + SAMPLE_ROWS]]
    top, body, notes = heading(path, start, top, wanted)
    header, rows = start[top], cells[body:]
    check_size(path, len(rows), len(header))
    frame = pd.DataFrame({i: _column([row[i] for row in rows]) for i in range(len(header))})
    if not xml.text:
        _check_percentages(path, frame.set_axis(header, axis=1), wanted or set())
    if hidden := [
        row for row in xml.hidden_rows if body < row <= len(cells) and any(cells[row - 1])
    ]:
        number = count(len(hidden), "hidden row", "hidden rows")
        notes += (f"{path.name} has {number} ({some(hidden)}); {HIDDEN_ROWS}",)
    if filled:
        notes += (f"{path.name} has {count(filled, 'merged cell', 'merged cells')}; {MERGED}",)
    return tidy(frame.set_axis(header, axis=1), path, np.arange(len(rows)) + body + 1, notes=notes)


def _check_percentages(path: Path, frame: pd.DataFrame, wanted: set[str]) -> None:
    """Only in xlsx can it be seen which cells are shown as percentages."""
    for name, column in frame.items():
        if fold(name) in wanted and column.dtype.kind == "f":
            values = column.dropna().to_numpy(float)
            shares, strays = values[values <= 1], values[values > 1]
            if 0 < len(strays) < np.count_nonzero(shares) and strays.min() >= 10 * shares.max():
                raise InputError(
                    f"{path}, column {name!r}: {strays[0]:g} may be a percentage without its "
                    "sign; save the file as xlsx, whose formats show whether it is"
                )


def _archive(path: Path, data: bytes) -> zipfile.ZipFile | None:
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return None
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
        raise InputError(f"{path} unpacks to more than {MOST_BYTES / 1e6:,.0f} MB")
    return archive


def _sheets(path: Path, book: CalamineWorkbook, sheet: str | None) -> dict[str, Sheet]:
    names = [name for name in book.sheet_names if sheet is None or fold(name) == fold(sheet)]
    if not names:
        raise InputError(f"{path} has no sheet {sheet!r}{nearest(sheet, book.sheet_names)}")
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    return {sheet.name: sheet.to_python(False, preserve_errors=True) for sheet in sheets}


def _find_header(path: Path, sheets: dict[str, Sheet], wanted: set[str]) -> tuple[str, int]:
    """The one sheet that names most of the wanted columns, and the position of its header."""
    scores = {name: best_header(rows, wanted) for name, rows in sheets.items() if rows}
    if not scores:
        raise InputError(f"{path} is empty")
    name, *others = [name for name in scores if scores[name][0] == max(scores.values())[0]]
    if others:
        choices = some([repr(n) for n in (name, *others)])
        raise InputError(f"{path} has several sheets ({choices}); name one with sheet")
    return name, -scores[name][2]


def _text(cell: Any) -> str:
    return str(_plain(cell))


def _plain(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return str(cell) if isinstance(cell, CellError) else cell


def _column(cells: list[Any]) -> pd.Series:
    """Numbers, or text, if the column holds nothing else; otherwise the cells with their types."""
    types = set(map(type, filter(lambda cell: cell != "", cells)))
    if types <= {str}:
        return pd.Series(cells, dtype="str")
    if types <= {int, float}:
        numbers = pd.Series([None if cell == "" else cell for cell in cells], dtype=float)
        return numbers.convert_dtypes() if numbers.abs().max() < 1e15 else numbers
    return pd.Series([None if cell == "" else _plain(cell) for cell in cells], dtype=object)
