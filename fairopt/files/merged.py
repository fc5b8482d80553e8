"""A workbook keeps a merged cell's value in its first cell alone, but shows it in them all."""

import re
from html import unescape
from pathlib import Path

from python_calamine import CalamineWorkbook

from fairopt.errors import InputError
from fairopt.files.sheet_xml import Sheet, SheetXml

HEADER_ROWS = 4  # the most that one header is merged over
Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last (row, column)


def merged_ranges(
    path: Path, book: CalamineWorkbook, sheet: str, xml: SheetXml, body: Sheet
) -> list[Range]:
    """`body` has the rows from the header on."""
    if content := xml.part("content.xml"):  # OpenDocument, whose ranges calamine does not give
        wide = re.findall(rb'columns-spanned="(?!1")[^>]*>\s*<text:p[^>]*>([^<]+)', content)
        texts = {unescape(text.decode()) for text in wide}
        if re.search(rb'rows-spanned="(?!1")', content) or any(map(texts.intersection, body)):
            raise InputError(f"{path} has merged cells; save it as xlsx")
        return []
    if xml.text and "mergeCell" not in xml.text:
        return []
    return book.get_sheet_by_name(sheet, load_merged_cells=True).merged_cell_ranges


def join_header(cells: Sheet, top: int, merged: list[Range]) -> int:
    """Make one row of a header that is merged over several, and give its position."""

    def heads_a_column(last: int, column: int) -> bool:
        """Unlike a remark beside the table."""
        return any(row[column : column + 1] not in ([], [""]) for row in cells[last + 1 :])

    spans = [
        (first, last)
        for (first, column), (last, _) in merged
        if first <= top <= last < first + HEADER_ROWS and heads_a_column(last, column)
    ]
    first, last = min([top, *(s[0] for s in spans)]), max([top, *(s[1] for s in spans)])
    last = min(last, len(cells) - 1)
    columns = zip(*reversed(cells[first : last + 1]))
    header = [next((cell for cell in column if cell != ""), "") for column in columns]
    cells[first : last + 1] = [*([""] * len(header) for _ in range(first, last)), header]
    return last


def fill_merged(path: Path, cells: Sheet, header: int, merged: list[Range]) -> int:
    """Fill the ranges under the header, and count them. A row that has nothing else stays empty."""
    named = [column for column, name in enumerate(cells[header]) if name != ""]
    width, filled = len(cells[header]), 0
    for (top, left), (bottom, right) in merged:
        if top == bottom == header and _has_subheadings(cells[header + 1 :], left, right):
            raise InputError(
                f"{path}, row {header + 2}: it divides a merged header, like a second header; "
                "give each column one name in one row"
            )
        if not (header < top < len(cells) and left < width) or (value := cells[top][left]) == "":
            continue
        if len(named) > 1 and left <= named[0] and right >= named[-1]:
            raise InputError(
                f"{path}, row {top + 1}: a cell merged across the table is no candidate; remove it"
            )
        filled, end = filled + 1, min(right + 1, width)
        for row in cells[top : bottom + 1]:
            if any(cell != "" for cell in row):
                row[left:end] = [value] * (end - left)
    return filled


def _has_subheadings(rows: Sheet, left: int, right: int) -> bool:
    """Whether the first row has cells in these columns, and none in a first column beside them."""
    under = rows[0][left : right + 1] if rows else []
    return left > 0 and len(under) > 1 and "" not in under and rows[0][0] == ""
