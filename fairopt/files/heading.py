"""Which row of a table is its header, and which rows around it are no candidates."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from fairopt.errors import InputError, some
from fairopt.inputs.cells import fold
from fairopt.inputs.ids import EMAIL
from fairopt.inputs.table import SURVEY_ROWS, TITLES
from fairopt.summary import count

TITLE_ROWS = 100
SAMPLE_ROWS = 50  # under the header, which show what a candidate looks like
USUAL_HEADERS = (
    r".*\b(name|id|e-?mail|address)s?|(applicant|candidate|entrant|participant|student|member)s?"
)
PLAIN_HEADERS = r"(full )?names?|e-?mail( address)?"
QUALTRICS = "responseid", "startdate", "enddate", "recordeddate", "ipaddress", "userlanguage"
Rows = Sequence[Sequence[Any]]


class Heading(NamedTuple):
    """The positions of the header and of the first candidate, with notes on the rows skipped."""

    header: int
    body: int
    notes: tuple[str, ...]


def best_header(rows: Rows, wanted: set[str]) -> tuple[int, int, int]:
    """How many `wanted` columns the likeliest header names, its width, and minus its position."""

    def score(row: int) -> tuple[int, int, int]:
        filled = [cell for cell in rows[row] if str(cell).strip()]
        words = [cell for cell in filled if not re.fullmatch(EMAIL, str(cell).strip())]
        named = len(wanted.intersection(map(fold, filled)))
        below = [cells for cells in rows[row : row + 20] if any(cells)]
        return named, len(words) * (2 * as_wide_as(rows[row], below) > len(below)), -row

    return max(map(score, range(min(len(rows), TITLE_ROWS + 1))))


def as_wide_as(header: Sequence[Any], rows: Rows) -> int:
    """How many of the rows are, but for trailing separators."""
    least = max((i for i, cell in enumerate(header, 1) if str(cell)), default=0)
    return sum(len(row) >= least and not any(row[len(header) :]) for row in rows)


def heading(path: Path, cells: Rows, header: int, wanted: set[str] | None) -> Heading:
    """The layout around a likely `header`. If `wanted` is None, the table may have no header."""
    rows = [[str(cell).strip() for cell in row] for row in cells[: header + SAMPLE_ROWS]]
    if not (named := wanted is None or not wanted.isdisjoint(map(fold, rows[header]))):
        header = _above_the_numbers(rows, header)
    body = header + 1 + _survey_rows(rows[header], rows[header + 1 : header + 3])
    people = Likeness([row for row in rows[body:] if any(row)])
    titles = [row for row in range(header) if any(rows[row])]
    is_survey = body > header + 1
    apart = not any(rows[header - 1])
    lost = [row + 1 for row in titles if people.resemble(rows[row], apart)]
    if lost and not is_survey:
        raise InputError(
            f"{path}, row {some(lost)}: this looks like a candidate, but lies above the header in "
            f"row {header + 1}; move it below the header, or remove it"
        )
    if not named and people.surely_include(rows[header]):
        raise InputError(
            f"{path}, row {header + 1}: this looks like a candidate, not a header; give the table "
            "a header, or name one of its columns in the instance"
        )
    if wanted and not named and people.may_include(rows[header], *(rows[row] for row in titles)):
        raise InputError(
            f"{path}, row {header + 1}: nothing shows whether this is the header; give the table "
            "one, and name its column of ids with the key id"
        )
    if wanted and not named and (later := _later_header(rows[body:])) is not None:
        raise InputError(
            f"{path}, row {body + later + 1}: this may be the header, with a title above it; name "
            "the column of ids with the key id"
        )
    if _is_second_header(rows[body:]):
        raise InputError(
            f"{path}, row {body + 1}: it has words wherever the other rows have numbers, like a "
            "second header; remove it"
        )
    if not is_survey and any(_may_be_questions(rows[header], row) for row in rows[body:][:1]):
        raise InputError(
            f"{path}, row {body + 1}: it looks like the questions of a survey; remove it, or move "
            "it further down if it is a candidate"
        )
    skipped = {TITLES: len(titles), SURVEY_ROWS: body - header - 1}
    notes = (f"{path.name} has {count(n, 'row', 'rows')} {why}" for why, n in skipped.items() if n)
    return Heading(header, body, tuple(notes))


def _later_header(rows: Rows) -> int | None:
    """Among the rows under a header, one that follows an empty row, or is like Name."""
    filled = [position for position, row in enumerate(rows) if any(row)]
    if filled and filled[0]:
        return filled[0]
    return next((i for i in filled if _like_a_header(rows[i]) and rows.count(rows[i]) == 1), None)


def _like_a_header(row: Sequence[str]) -> bool:
    """Student may be an answer, so beside unusual cells it takes a word such as Name or Email."""
    cells = [cell for cell in row if cell]
    usual = [cell for cell in cells if _is_usual(cell)]
    telling = any(re.search("name|mail", fold(cell)) for cell in usual)
    return usual == cells or telling and not _has_data(cells)


def _is_usual(cell: str) -> bool:
    return "@" not in cell and bool(re.fullmatch(USUAL_HEADERS, fold(cell)))


def _shape(cell: str) -> str:
    """A cell with "a" for each run of words and "9" for each number: A-17 is "a-9"."""
    words = re.sub(r"[^\W\d]+(?:[ '’.-]{1,2}[^\W\d]+)*", "a", cell[:200])
    return re.sub(r"(?:^[-+])?\d+(?:[.,]\d+)*", "9", words)


class Likeness:
    """The shapes that the cells of some candidates have, column by column."""

    def __init__(self, rows: Rows) -> None:
        self.shapes = {(i, _shape(cell)) for row in rows for i, cell in enumerate(row) if cell}
        self.cells = {cell for row in rows for cell in row}
        self.filled = median([sum(map(bool, row)) for row in rows] or [0])

    def matching(self, row: Sequence[str]) -> list[str]:
        return [cell for i, cell in enumerate(row) if (i, _shape(cell)) in self.shapes]

    def resemble(self, row: Sequence[str], apart: bool) -> bool:
        """One word alone is a title. So is less than a full row, if it stands `apart`."""
        cells = self.matching(row)
        enough = len(cells) >= self.filled if apart else 2 * len(cells) > self.filled
        return enough and (len(cells) > 1 + apart or _has_data(cells))

    def may_include(self, header: Sequence[str], *titles: Sequence[str]) -> bool:
        """Only a usual header can be told from a name, or above one column from a title."""
        if len(filled := [cell for cell in header if cell]) == 1:
            return not re.fullmatch(PLAIN_HEADERS, fold(filled[0]))
        own = [cell for cell in filled if cell not in self.cells]  # Student may be an answer
        if any(_is_usual(cell) for cell in own if cell == filled[0] or "name" in fold(cell)):
            return False
        alike = len(self.matching(header)) == len(filled)
        return alike or any(len(self.matching(row)) >= self.filled for row in titles)

    def surely_include(self, row: Sequence[str]) -> bool:
        cells = self.matching(row)
        return len(cells) == sum(map(bool, row)) and _has_data(cells)


def _has_data(cells: Sequence[str]) -> bool:
    """Whether some cell is an address, or has a number that is neither a year nor a question's."""
    return any(re.search(r"[@\d]", re.sub(r"^(Q\d+|(19|20)\d\d)$", "", cell)) for cell in cells)


def _above_the_numbers(rows: Rows, header: int) -> int:
    """A header with blanks, as above the index that pandas writes, is not the fullest row."""
    people, width = Likeness(rows[header + 1 :]), len(rows[header])
    while header and people.surely_include(rows[header]):
        above = rows[header - 1]
        if len(above) != width or 2 * sum(map(bool, above)) < sum(map(bool, rows[header])):
            break
        header -= 1
    return header


def _survey_rows(header: Sequence[str], below: Rows) -> int:
    """How many more header rows Qualtrics or SurveyMonkey has put under the first."""
    for number, row in enumerate(below, 1):
        if any(row) and all(cell.startswith('{"ImportId"') for cell in row if cell):
            return number
    pairs = {(_squeezed(a), _squeezed(b)) for row in below[:1] for a, b in zip(header, row)}
    questions = any(a == b and a in QUALTRICS or (a, b) == ("v1", "responseid") for a, b in pairs)
    answers = ("respondentid", "") in pairs and any(b.endswith("response") for _, b in pairs)
    return int(questions or answers or any(b == "open-endedresponse" for _, b in pairs))


def _may_be_questions(header: Sequence[str], row: Sequence[str]) -> bool:
    """Qualtrics calls its columns Q1, Q2 and so on, and puts the questions under them."""
    return any(re.fullmatch(r"Q\d\S*", a) and b.endswith(("?", ":")) for a, b in zip(header, row))


def _squeezed(cell: str) -> str:
    return fold(cell).replace(" ", "")


def _is_second_header(rows: Rows) -> bool:
    """Such as a row of units. Someone who gave no answers has the same word in each cell."""
    first, *others = [row for row in rows if any(row)] or [[]]
    numeric = [
        cell
        for i, cell in enumerate(first)
        if {_shape(row[i]) for row in others if i < len(row) and row[i]} == {"9"}
    ]
    words = {cell.casefold() for cell in numeric if cell and not re.search(r"[#\d]", cell)}
    return len(others) >= 5 and len(words) == len(numeric) > 1 and not _has_data(first[:1])
