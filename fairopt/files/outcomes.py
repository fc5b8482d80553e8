"""The user's own rows, with each person's outcome beside them."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from fairopt.errors import InputError
from fairopt.files.output import write_table
from fairopt.inputs.cells import fold, text_of
from fairopt.maths.numbers import Ints, Mask, marking
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result

WHEN_INELIGIBLE = {"chance": 0, "status": "ineligible"}


def write_result(result: Result, path: Path, **more: Mask) -> None:
    """The user's own rows, then each one's outcome under names that the user does not use.

    With `offer`, `selected` marks the row chosen. `more` has further selections.
    """
    problem, roster = result.problem, result.problem.roster
    rows, every = _rows_shown(result), np.arange(len(roster.table))
    people = _by_row(problem, rows, result.table)
    differential = pd.Series(problem.objective.values(), roster.rows).reindex(every)
    outcomes = {
        "selected": _marked(problem, result.selection),
        "rank": people["rank"],
        "differential": differential.to_numpy()[rows],
        **people.filter(["utility", "lottery", "waitlist", "chance", "code", "status"]),
        **{name: _marked(problem, selection) for name, selection in more.items()},
    }
    if result.status == "drawn" and problem.equal_claims:
        del outcomes["rank"], outcomes["differential"], outcomes["utility"]
    without = ~_marked(problem, result.selection) if problem.offers else None
    _write_beside_the_rows(problem, rows, outcomes | _failed(problem, rows), path, without)


def write_letters(result: Result, reasons: pd.DataFrame, path: Path) -> None:
    """A row a person, for a mail merge: that of their offer, then their outcome and its reason."""
    problem, roster = result.problem, result.problem.roster
    rows = np.append(roster.rows[result.shown], roster.nearest_to_eligible)
    rows = rows[np.argsort(roster.owner[rows])]
    ranked = ["rank"] * (not (result.status == "drawn" and problem.equal_claims))
    people = result.table.filter([*ranked, "waitlist", "code"])
    table = pd.concat([reasons.filter(["selected", "offer", "status"]), people], axis=1)
    table = table.join(reasons[["decided_by", "rule", "reason"]])
    if problem.offer is not None and fold(problem.offer) == "offer":
        table = table.drop(columns="offer")
    without = None if problem.offer is None else ~table.selected.to_numpy()
    outcomes = dict(table.reset_index(drop=True).items())
    _write_beside_the_rows(problem, rows, outcomes, path, without)


def write_people(problem: Problem, table: pd.DataFrame, path: Path) -> None:
    """The user's own rows, then what a `table` with a row for everyone says of each."""
    nobody = Result(problem, problem.selection(np.arange(0)), "given")
    rows = _rows_shown(nobody)
    outcomes = dict(_by_row(problem, rows, table).items()) | _failed(problem, rows)
    without = np.ones(len(rows), bool) if problem.offers else None
    _write_beside_the_rows(problem, rows, outcomes, path, without)


def _failed(problem: Problem, rows: Ints) -> dict:
    """The column `ineligible`, if anyone may be."""
    failed = problem.roster.eligibility.failed
    return {} if problem.eligible is None else {"ineligible": failed(rows).array}


def _marked(problem: Problem, selection: Mask) -> Mask:
    """The user's rows that hold these choices."""
    roster = problem.roster
    return marking(roster.source_row[roster.rows[selection]], len(roster.source))


def _by_row(problem: Problem, rows: Ints, table: pd.DataFrame) -> pd.DataFrame:
    """An ineligible repeat of an id has no outcome."""
    roster = problem.roster
    people = table.take(roster.owner[rows]).reset_index(drop=True)
    if problem.offer is not None and not problem.offers:
        return people
    repeat = ~roster.eligibility.fit[rows]
    for name, column in people.items():
        nothing = False if column.dtype == bool else WHEN_INELIGIBLE.get(str(name))
        people[name] = column.mask(repeat) if nothing is None else column.mask(repeat, nothing)
    return people


def _write_beside_the_rows(
    problem: Problem, rows: Ints, outcomes: dict, path: Path, without_offer: Mask | None
) -> None:
    roster = problem.roster
    frame = _cells(problem) if path.suffix.lower() == ".xlsx" else roster.table.frame
    frame = frame.iloc[rows].reset_index(drop=True)
    if without_offer is not None:
        for name in _columns_of_the_offer(problem):
            frame[name] = frame[name].astype(object).mask(without_offer)
    if not roster.table.has(problem.ids.name):
        frame.insert(0, problem.ids.name, roster.everyone[roster.owner[rows]])
    for name, column in outcomes.items():
        header = name
        while fold(header) in map(fold, frame.columns):
            header = f"fairopt_{header}"
        frame[header] = column
    write_table(frame, path)


def _rows_shown(result: Result) -> Ints:
    """For each of the user's rows, its copy with the offer that was got, or else with the best."""
    roster, copies = result.problem.roster, result.problem.roster.table.copies
    misses = roster.eligibility.misses(np.arange(len(roster.table)))[0]
    misses[roster.rows[result.shown]] = -1
    return copies * np.arange(len(roster.source)) + misses.reshape(-1, copies).argmin(axis=1)


def _columns_of_the_offer(problem: Problem) -> list[str]:
    """Its name, the columns that `offers` gives it, and those in which a person's rows differ.

    In a column that is no figure in use, most people's must: a name may be misspelled in one row.
    """
    roster, table = problem.roster, problem.roster.table
    named = [table.header(problem.offer), *next(iter(problem.offers.values()), ())]
    first = np.unique(roster.owner, return_index=True)[1][roster.owner]
    with_several = int((np.bincount(roster.owner) > 1).sum())

    def varies(name: str) -> bool:
        cells = pd.factorize(table.frame[name].astype("str"))[0]
        people = len(np.unique(roster.owner[cells != cells[first]]))
        is_a_figure = name in roster.computed or f"numbers {fold(name)}" in problem.table.used
        return people > (0 if is_a_figure else max(with_several / 2, 1))

    others = roster.computed if problem.offers else table.frame.columns
    others = [name for name in others if name not in named and fold(name) != fold(problem.ids.name)]
    return named + list(filter(varies, others))


def _cells(problem: Problem) -> pd.DataFrame:
    """The user's cells for a sheet. Text from a CSV becomes a number if it was used as one, or
    if the number shows the same text: 12.5 does, and the codes 1.10 and 1E5 do not."""
    table, frame = problem.roster.table.view(), problem.roster.table.frame
    if table.separator is None and table.files[0].suffix.lower() not in (".yaml", ".yml"):
        return frame
    used = problem.roster.given.used | problem.roster.table.used | problem.table.used
    for i, (header, column) in enumerate(table.frame.items()):
        if column.dtype == "str" and fold(header) != fold(problem.ids.name):
            with suppress(InputError):
                numbers = pd.Series(table.numbers(header, needed=False).values, column.index)
                text, readable = text_of(column), table.has_number(header)
                same = numbers.astype("str").str.removesuffix(".0") == text
                if f"numbers {fold(header)}" in used or (same | (text == "")).all():
                    frame.isetitem(i, numbers.astype(object).where(readable, column))
    return frame
