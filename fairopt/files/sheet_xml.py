"""What calamine does not report of an xlsx sheet, read from its XML (ECMA-376, part 1, 18)."""

import re
import zipfile
from collections import defaultdict
from html import unescape
from typing import Any
from xml.etree import ElementTree

import numpy as np
from xlsxwriter.utility import xl_cell_to_rowcol

from fairopt.inputs.cells import UNCALCULATED, fold
from fairopt.inputs.numerals import stray_among_percentages

Sheet = list[list[Any]]

FORMULA = re.compile(
    r'<c r="(?P<cell>\w+)"[^>]*><f\b[^>]*?(?:/>|>(?P<formula>[^<]*)</f>)(?:<v>(?P<value>[^<]*))?'
)
HIDDEN_ROW = re.compile(r'<row r="(\d+)"[^>]*\bhidden="(?:1|true)"')
RECALCULATE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
BUILT_IN_PERCENTAGES = {"9", "10"}


class SheetXml:
    """For any other kind of workbook, `text` is empty."""

    def __init__(self, archive: zipfile.ZipFile | None, name: str) -> None:
        self.archive, self.text = archive, ""
        if archive is None or not (book := self.part("xl/workbook.xml")):
            return
        sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
        keys = next(sheet.attrib for sheet in sheets if sheet.get("name") == name)
        link = next(value for key, value in keys.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        self.text = xml.decode(errors="replace")

    def part(self, name: str) -> bytes:
        return self.archive.read(name) if self.archive and name in self.archive.namelist() else b""

    @property
    def hidden_rows(self) -> list[int]:
        return list(map(int, HIDDEN_ROW.findall(self.text)))

    def mark_uncalculated(self, rows: Sheet) -> None:
        """Scripts write formulas without a value, or all with 0, and leave the rest to Excel."""
        stale = RECALCULATE.search(self.part("xl/workbook.xml"))
        formulas = list(FORMULA.finditer(self.text)) if stale and "<f" in self.text else []
        placeholders = all(formula["value"] in (None, "", "0") for formula in formulas)
        for formula in formulas:
            if placeholders or formula["value"] is None:
                row, column = xl_cell_to_rowcol(formula["cell"])
                # Calamine leaves out the last rows and columns if nothing in them has a value.
                rows += [[""] * len(rows[0]) for _ in range(len(rows), row + 1)]
                if column < len(rows[row]):
                    rows[row][column] = f"{UNCALCULATED} ={unescape(formula['formula'] or '')}"

    def show_percentages(self, rows: Sheet, header: int) -> None:
        """Write them as the sheet shows them where bare numbers stray among them, and in quotas.

        There 100% is a share, and 1 a person.
        """
        for column, shown in self._percentages().items():
            below = range(header + 1, len(rows)) if column < len(rows[header]) else ()
            numeric = [row for row in below if type(rows[row][column]) in (int, float)]
            values = np.array([rows[row][column] for row in numeric], float)
            bounds = bool(numeric) and fold(rows[header][column]) in ("min", "max")
            if bounds or stray_among_percentages(values, np.isin(numeric, shown)).any():
                for row in set(numeric).intersection(shown):
                    rows[row][column] = f"{100 * rows[row][column]:.12g}%"

    def _percentages(self) -> dict[int, list[int]]:
        """For each column, the rows whose format is a percentage."""
        styles = ElementTree.fromstring(self.part("xl/styles.xml") or "<none/>")
        formats = BUILT_IN_PERCENTAGES | {
            entry.get("numFmtId")
            for entry in styles.iterfind("{*}numFmts/{*}numFmt")
            if "%" in re.sub(r'"[^"]*"|\\.', "", entry.get("formatCode", ""))
        }
        entries = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        wanted = "|".join(str(i) for i, entry in entries if entry.get("numFmtId") in formats)
        rows = defaultdict(list)
        for cell in re.findall(rf'<c r="(\w+)"[^>]* s="(?:{wanted})"', self.text) if wanted else ():
            row, column = xl_cell_to_rowcol(cell)
            rows[column].append(row)
        return rows
