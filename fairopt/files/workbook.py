"""Tables in a sheet of a workbook."""

import io
import re
import zipfile
from html import unescape
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError
from xlsxwriter.utility import xl_cell_to_rowcol

from fairopt.errors import InputError, nearest, some
from fairopt.files.disk import read_bytes
from fairopt.files.grid import MOST_BYTES, TITLE_ROWS, check_size, header_score, tidy
from fairopt.inputs.table import HIDDEN_ROWS, UNCALCULATED, Table, fold
from fairopt.summary import count

Sheet = list[list[Any]]

# What calamine does not report is read from an xlsx sheet's XML (ECMA-376, part 1, 18.3.1).
FORMULA = re.compile(
    r'<c r="(?P<cell>\w+)"[^>]*><f\b[^>]*?(?:/>|>(?P<formula>[^<]*)</f>)(?:<v>(?P<value>[^<]*))?'
)
HIDDEN_ROW = re.compile(r'<row r="(\d+)"[^>]*\bhidden="(?:1|true)"')
RECALCULATE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


def read_workbook(path: Path, sheet: str | None, wanted: set[str]) -> Table:
    data = read_bytes(path, MOST_BYTES)
    try:
        archive = _archive(path, data)
        sheets = _sheets(path, data, sheet)
        name, top = _find_header(path, sheets, wanted)
        xml, stale = _sheet_xml(archive, name)
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    _mark_uncalculated(sheets[name], xml, stale)
    header, *rows = sheets[name][top:]
    check_size(path, len(rows), len(header))
    frame = pd.DataFrame({i: _column([row[i] for row in rows]) for i in range(len(header))})
    hidden = [row for row in map(int, HIDDEN_ROW.findall(xml)) if row > top + 1]
    hidden = [row for row in hidden if row <= len(sheets[name]) and any(sheets[name][row - 1])]
    note = f"{path.name} has {count(len(hidden), 'hidden row', 'hidden rows')} ({some(hidden)})"
    return tidy(
        frame.set_axis(list(map(_text, header)), axis=1),
        path,
        np.arange(len(rows)) + top + 2,
        notes=(f"{note}; {HIDDEN_ROWS}",) if hidden else (),
    )


def _archive(path: Path, data: bytes) -> zipfile.ZipFile | None:
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return None
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
        raise InputError(f"{path} unpacks to more than {MOST_BYTES / 1e6:,.0f} MB")
    return archive


def _sheets(path: Path, data: bytes, sheet: str | None) -> dict[str, Sheet]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = [name for name in book.sheet_names if sheet is None or fold(name) == fold(sheet)]
    if not names:
        raise InputError(f"{path} has no sheet {sheet!r}{nearest(sheet, book.sheet_names)}")
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    return {sheet.name: sheet.to_python(False, preserve_errors=True) for sheet in sheets}


def _find_header(path: Path, sheets: dict[str, Sheet], wanted: set[str]) -> tuple[str, int]:
    """The one sheet that names most of the wanted columns, and the position of its header."""
    scores = {
        name: max(header_score(rows, row, wanted) for row in range(min(len(rows), TITLE_ROWS)))
        for name, rows in sheets.items()
        if rows
    }
    if not scores:
        raise InputError(f"{path} is empty")
    name, *others = [name for name in scores if scores[name][0] == max(scores.values())[0]]
    if others:
        choices = some([repr(n) for n in (name, *others)])
        raise InputError(f"{path} has several sheets ({choices}); name one with sheet")
    return name, -scores[name][2]


def _sheet_xml(archive: zipfile.ZipFile | None, name: str) -> tuple[str, bool]:
    """An xlsx sheet's XML, and whether the workbook asks to be calculated when it is opened."""
    if archive is None or "xl/workbook.xml" not in archive.namelist():
        return "", False
    book = archive.read("xl/workbook.xml")
    sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
    keys = next(sheet.attrib for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in keys.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    return xml.decode(errors="replace"), bool(RECALCULATE.search(book))


def _mark_uncalculated(rows: Sheet, xml: str, stale: bool) -> None:
    """Scripts write formulas without a value, or all with 0, and leave the rest to Excel."""
    formulas = list(FORMULA.finditer(xml)) if stale and "<f" in xml else []
    placeholders = all(formula["value"] in (None, "", "0") for formula in formulas)
    for formula in formulas:
        if placeholders or formula["value"] is None:
            row, column = xl_cell_to_rowcol(formula["cell"])
            # Calamine leaves out the last rows and columns if nothing in them has a value.
            rows += [[""] * len(rows[0]) for _ in range(len(rows), row + 1)]
            if column < len(rows[row]):
                rows[row][column] = f"{UNCALCULATED} ={unescape(formula['formula'] or '')}"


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
