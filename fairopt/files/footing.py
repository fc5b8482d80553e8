"""Rows that are no candidates, although they lie under the header: totals, footnotes, a header."""

import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from fairopt.errors import InputError, some
from fairopt.files.grid import blank_rows
from fairopt.files.heading import SAMPLE_ROWS, Likeness, Rows
from fairopt.inputs import numerals
from fairopt.inputs.cells import text_of

LAST_ROWS = 5
LINE = r"[-–—=_*\s]{3,}"
HEADINGS = r"[^@]*\d[^@]*", r".*:", r"[^\W\d]+"  # such as Year 7, Staff: and Juniors
QUICK_ROWS = 1000  # whose sum shows that most cells are no totals
BLOCK_ROWS, LABEL_COLUMNS = 20_000, 8  # where a table that has subtotals would show some
USUAL = 0.8  # a column is usually filled if this share of the people have a value in it
TOTALS = "total", "totals", "grand total", "subtotal", "sub-total", "sub total"
CALLED_A_TOTAL = r"(?i:((sub[- ]?)?totals?|sum)\b.{0,40}|.{1,40}\b((sub)?totals?|sum)[):]?)"
FUNCTIONS = "total", "sum", "average", "count", "max", "min", "result"  # of subtotals
# Answers that end as subtotals do.
EVERYDAY = r"(?i:.*\b(in total|(above|below) average|(awaiting|pending|no) result))"
EXTREMES = "maximum", "minimum"
NAME_WORDS = 2  # a longer text, alone in one of the last rows, may be a footnote
NUMBER = r"[^\w]*\d[\d.,'\s]*[^\w]*"
UNIT = r"^[^\W\d]{1,4}[$.]?\s?|\s?[^\W\d]{1,10}\.?$"  # beside an amount: R900, CHF 900, 12 hours
AMOUNT = rf"(\S{{1,4}}\s|\w{{1,2}}\$)?{NUMBER}([^\W\d]{{1,10}}\.?)?"  # not A17, which is an id
SUMMARY = (
    r"((grand |sub[- ]?)?totals?|sum|(number|count) of|highest|lowest)\b.*"
    r"|.*\b(mean|median)\b.*|(standard|std?\.?) ?dev.*|(count|max|min):?"
)
MEAN = r"(mean|median)\b.*|.*\b(averages?|avg)\b.*|(all|overall):?|(class|overall) (mean|median)"


def check_rows(frame: pd.DataFrame, path: Path, lines: np.ndarray) -> None:
    start = max(len(frame) - LAST_ROWS, 1)
    people = _texts(frame.head(SAMPLE_ROWS))
    of_blocks = _totals_of_blocks(frame.head(BLOCK_ROWS), people)
    if subtotals := sorted({*_subtotals(frame, people), *of_blocks}):
        where = f"{path}, row {some(lines[subtotals])}"
        raise InputError(
            f"{where}: a row of totals is no candidate; remove it, or move it if it is one"
        )
    for row, cells in enumerate(_texts(frame.iloc[start:]), start):
        apart = lines[row] > lines[row - 1] + 1
        if kind := _kind(frame.iloc[: row + 1], cells, people[:row], apart, row == len(frame) - 1):
            raise InputError(
                f"{path}, row {lines[row]}: {kind} is no candidate; remove it, or move it to the "
                "top if it is one"
            )
    if len(again := _header_again(frame)):
        raise InputError(f"{path}, row {some(lines[again])}: the header again; remove it")
    if headings := sorted({*_headings(frame, people), *_lines(frame.head(BLOCK_ROWS))}):
        raise InputError(
            f"{path}, row {some(lines[headings])}: a heading or a line is no candidate; remove it, "
            "or fill in another of its cells if it is one"
        )


def _texts(frame: pd.DataFrame) -> list[list[str]]:
    cells = frame.to_numpy(object)
    return [["" if pd.isna(c) is True else str(c).strip() for c in row] for row in cells]


def _kind(frame: pd.DataFrame, row: list[str], people: Rows, apart: bool, last: bool) -> str | None:
    """What the frame's last `row` is. Total Care may be a firm, so a word is seldom enough."""
    label, others = next(filter(None, row), ""), Likeness(people)
    is_answer = re.fullmatch(EVERYDAY, label) or any(label in cells for cells in people)
    named = re.fullmatch(f"{SUMMARY}|{MEAN}", label.lower()) and not is_answer
    gap = _gaps(row, people) > 0
    word = label.lower().removesuffix(":")
    if last and word in TOTALS or word in EXTREMES and row[1:] and not is_answer or named and gap:
        return "a row of totals"
    numbers = [
        column for (_, column), cell in zip(frame.items(), row) if re.fullmatch(NUMBER, cell)
    ]
    may_be_a_mean = re.fullmatch(MEAN, label.lower())
    if named and any(_is_sum(c) or may_be_a_mean and _is_average(c) for c in numbers):
        return "a row of totals"
    if numbers and (last or gap) and (all if row[0] else any)(map(_is_sum, numbers)):
        return "a row of totals"
    unlike = not others.matching(row)
    if unlike and str(len(frame) - 1) in re.split(r"[\s():=]+", label) and " " in label:
        return "a count of the rows"
    if gap and not others.resemble(row, apart=False):
        lone = sum(map(bool, row)) == 1
        sentence = lone and len(label.split()) > NAME_WORDS
        return "a footnote" if apart or sentence or unlike and (lone or ":" in label) else None
    return "a footnote" if apart and unlike and ":" in label else None


def _gaps(row: list[str], people: Rows) -> int:
    """Its blanks in columns that are usually filled."""
    filled = (sum(map(bool, column)) >= USUAL * len(column) for column in zip(*people))
    return sum(usual and not cell for cell, usual in zip(row, filled))


def _numbers(cells: pd.Series) -> np.ndarray:
    """Under the decimal mark that most of them show; NaN for a cell that is no number."""
    text = text_of(cells)
    if not text.str.contains(f",|{numerals.CURRENCY}").any():
        return pd.to_numeric(text, errors="coerce").to_numpy(float)
    votes = numerals.votes(text := numerals.bare(text))
    return pd.to_numeric(numerals.standard(text, max(votes, key=votes.__getitem__))).to_numpy(float)


def _is_sum(column: pd.Series) -> bool:
    """Whether its last cell is the sum of several above it."""
    *first, last = np.nan_to_num(_numbers(column.iloc[[*range(len(column) - 1)[:QUICK_ROWS], -1]]))
    if last <= 0 or sum(first) > 2 * last:
        return False
    above = np.nan_to_num(_numbers(column))[:-1]
    several = np.count_nonzero(above) > 4 and last > above.max()
    return bool(several) and math.isclose(last, above.sum())


def _is_average(column: pd.Series) -> bool:
    """Whether its last cell is near the mean or the median of several above it, which differ."""
    above, last = (numbers := _numbers(column))[:-1], numbers[-1]
    if len(above := above[~np.isnan(above)]) <= 4 or not np.ptp(above):
        return False
    rounding = 0.5 if last % 1 == 0 else 0.05
    return bool(min(abs(last - above.mean()), abs(last - np.median(above))) <= rounding)


def _subtotals(frame: pd.DataFrame, people: Rows) -> list[int]:
    """The rows, anywhere in the table, that start with such a word and then have a gap."""
    if not frame.size or (first := frame.iloc[:, 0]).dtype not in ("str", object):
        return []
    spellings = [case(word) for word in TOTALS for case in (str.capitalize, str.title, str.upper)]
    rows = np.flatnonzero(first.isin(spellings + [f"{word}:" for word in spellings]))[:SAMPLE_ROWS]
    return [
        row
        for row, cells in zip(rows.tolist(), _texts(frame.iloc[rows]))
        if _gaps(cells, people) or cells[0].lower().startswith("sub")
    ]


def _totals_of_blocks(frame: pd.DataFrame, people: Rows) -> list[int]:
    """The rows called a total that add up those between them, or have a spreadsheet's labels."""
    names, labelled = np.full(len(frame), "", object), np.zeros(len(frame), bool)
    for _, column in frame.iloc[:, :LABEL_COLUMNS].items():
        if column.dtype in ("str", object):
            text = (text := column.astype("str")).mask(text.str.fullmatch(EVERYDAY), "")
            labelled |= _labelled_by_a_spreadsheet(frame, text, people)
            found = text.str.fullmatch(CALLED_A_TOTAL).to_numpy()
            names[found] = text[found]
    totals = np.flatnonzero(labelled).tolist()
    if (names == "").all():
        return totals
    amounts = (text_of(column).str.replace(UNIT, "", regex=True) for _, column in frame.items())
    numbers = np.nan_to_num(np.column_stack(list(map(_numbers, amounts))))
    numbers[:, (np.diff(numbers, axis=0) == 1).all(axis=0)] = 0  # serial ids, where 1 + 2 is 3
    # A name that several rows have, such as Lump sum, is an answer unless most of them add up.
    names[pd.Series(names).duplicated(keep=False).to_numpy() & ~_adding_up(numbers, names)] = ""
    return totals + np.flatnonzero(_adding_up(numbers, names)).tolist()


def _adding_up(numbers: np.ndarray, names: np.ndarray) -> np.ndarray:
    """The rows of the names that mostly add up the block above, the one below, or all the rest.

    A row that only repeats a block of one counts neither way.
    """
    rows, others = np.flatnonzero(names != "").tolist(), numbers[names == ""]
    votes: Counter[str] = Counter()
    for before, row, after in zip([-1, *rows], rows[:SAMPLE_ROWS], [*rows[1:], len(names)]):
        blocks, own = (numbers[before + 1 : row], numbers[row + 1 : after], others), numbers[row]
        if any(_adds_up(block, own) for block in blocks):
            votes[names[row]] += 1
        elif not any(len(block) == 1 and (block == own)[0, own != 0].all() for block in blocks):
            votes[names[row]] -= 1
    return np.isin(names, list(+votes))


def _labelled_by_a_spreadsheet(frame: pd.DataFrame, text: pd.Series, people: Rows) -> np.ndarray:
    """The rows such as North Average, if there is a Grand Average or if most of them are bare."""
    text, labelled = text.str.lower(), np.zeros(len(text), bool)
    for word in FUNCTIONS if text.str.contains(f" (?:{'|'.join(FUNCTIONS)})$").any() else ():
        rows = text.str.endswith(f" {word}").to_numpy()
        others = [cells for cells, is_one in zip(people, rows) if not is_one]
        sample = _texts(frame[rows].head(SAMPLE_ROWS))
        bare = [_is_bare(cells, word, others) for cells in sample]
        mostly_bare = 2 * sum(bare) >= len(bare) and sum(bare) > (0 if word == "total" else 1)
        if mostly_bare or (text == f"grand {word}").any():
            labelled |= rows
    return labelled


def _is_bare(row: list[str], word: str, people: Rows) -> bool:
    """Whether it has only its label, numbers and gaps. Someone who skipped a question has more."""
    is_label = [cell.lower().endswith(word) for cell in row]
    if any(
        cell and not label and not re.fullmatch(AMOUNT, cell) for cell, label in zip(row, is_label)
    ):
        return False
    may_start_with_an_id = bool(row[0]) and not is_label[0]
    return _gaps(row, people) > may_start_with_an_id


def _adds_up(block: np.ndarray, row: np.ndarray) -> bool:
    """Whether one of a row's numbers is the sum of several in a block. Others may be averages."""
    several = (np.count_nonzero(block, axis=0) > 1) & (row != 0)
    return bool((several & np.isclose(block.sum(axis=0), row, 1e-9, 0)).any())


def _headings(frame: pd.DataFrame, people: Rows) -> list[int]:
    """The rows with only a first cell, in a form that no fuller row has there."""
    names = [cells[0] for cells in people if any(cells[1:])]
    if 2 * len(names) <= len(people):
        return []
    unusual = [form for form in HEADINGS if not any(re.fullmatch(form, name) for name in names)]
    rows = blank_rows(frame.iloc[:, 1:])
    return rows[text_of(frame.iloc[rows, 0]).str.fullmatch("|".join(unusual))].tolist()


def _lines(frame: pd.DataFrame) -> list[int]:
    """The rows with nothing but dashes."""
    if not frame.size:
        return []
    rows = np.flatnonzero(text_of(frame.iloc[:, 0]).str.match("[-–—=_*]"))
    cells = _texts(frame.iloc[rows])
    return [row for row, texts in zip(rows.tolist(), cells) if re.fullmatch(LINE, "".join(texts))]


def _header_again(frame: pd.DataFrame) -> np.ndarray:
    """The rows that repeat it, as they do where several files were pasted together."""
    rows = np.arange(len(frame) if frame.shape[1] else 0)
    for name, column in frame.items():
        cells = column if len(rows) == len(frame) else column.iloc[rows]
        if column.dtype not in ("str", object):
            return rows[:0]
        cases = name, name.lower(), name.upper(), name.title()
        spellings = [start + case for start in ("", " ", "\ufeff") for case in cases]
        rows = rows[cells.astype("str").isin(spellings).to_numpy()]
    return rows
