"""A selection that a user names, in any of several forms."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairopt.errors import InfeasibleError, InputError, some
from fairopt.files.id_list import read_ids
from fairopt.maths.numbers import Ints, Mask
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.problem.roster import as_index
from fairopt.solving.solve import optimum


class Given(NamedTuple):
    selection: Mask
    ineligible: pd.Index  # those who were named, but cannot be in the selection
    note: str | None = None


def read_selection(problem: Problem, selected: Any) -> Given:
    """From a Result, ids, ids with offers, true/false values, a yes/no column's name or a Path."""
    roster = problem.roster
    if isinstance(selected, Result):
        selected = (
            selected.selected
            if None in (selected.problem.offer, problem.offer)
            else selected.offers
        )
    elif isinstance(selected, os.PathLike):
        selected = read_ids(selected, problem.ids.name, problem.offer)
    elif isinstance(selected, str):
        table = (roster.given if roster.given.has(selected) else roster.table).view()
        values = table.chances(selected).values
        table.refuse(table.header(selected), (values % 1 != 0, "not 0/1 or yes/no: {}"))
        return _of_rows(problem, values == 1)
    if isinstance(selected, pd.Series | np.ndarray | list) and _marks(pd.Series(selected)):
        return _of_marks(problem, selected)
    with_offers = isinstance(selected, pd.Series) and _offers(problem, selected)
    if problem.offer is not None and (with_offers or isinstance(selected, Mapping)):
        offers = pd.Series(selected)
        people = _people(problem, offers.index)
        choices = roster.locate_offers(offers[people >= 0])
        return Given(problem.selection(choices), offers.index[people < 0])
    return _of_ids(problem, as_index(selected))


def _of_marks(problem: Problem, marks: Any) -> Given:
    """True or false for each id, for each row of the table, or for each person."""
    roster, values = problem.roster, np.array(marks, bool)
    if isinstance(marks, pd.Series) and not marks.index.equals(roster.source.frame.index):
        return _of_ids(problem, marks.index[values])
    if len(values) in (len(roster.source), len(roster.table)):
        return _of_rows(problem, values)
    for ids in (roster.everyone, problem.ids):
        if len(values) == len(ids):
            return _of_ids(problem, ids[values])
    raise InputError(f"{len(values):,} true/false values for {len(roster.source):,} candidates")


def _marks(values: pd.Series) -> bool:
    """Whether these are true/false or 0/1. Three or more zeros and ones cannot be distinct ids."""
    return values.dtype.kind == "b" or len(values) > 2 and bool(values.isin([0, 1]).all())


def _offers(problem: Problem, values: pd.Series) -> bool:
    """Whether a Series holds offers by id, and not ids."""
    offers = problem.roster.offer_of_row
    return offers is not None and bool(values.astype(str).isin(offers.text).all())


def _people(problem: Problem, ids: pd.Index) -> Ints:
    if (twice := pd.Index(problem.roster.find_anyone(ids)).duplicated()).any():
        raise InputError(
            f"the selection names some ids more than once: {some(ids[twice].unique())}"
        )
    return problem.roster.find(ids)


def _of_rows(problem: Problem, rows: Mask) -> Given:
    """With `offers`, the user's rows name only people."""
    roster = problem.roster
    if len(rows) < len(roster.table):
        return _of_ids(
            problem, roster.everyone[roster.owner[rows[roster.source_row]][:: roster.table.copies]]
        )
    owners = roster.everyone[roster.owner[rows]]
    _people(problem, owners)
    return Given(rows[roster.rows], owners[~np.isin(np.flatnonzero(rows), roster.rows)])


def _of_ids(problem: Problem, ids: pd.Index) -> Given:
    """Where offers are not named, assume the kindest: the best that the limits allow."""
    found = _people(problem, ids)
    people, ineligible = found[found >= 0], ids[found < 0]
    if not problem.choices.several:
        return Given(problem.selection(people), ineligible)
    note = "The selection names no offers, so each person is taken to get"
    others = problem.ids[~problem.mask(people)]
    fixed = problem.replace(select=len(people), parity=(), include=(), exclude=others)
    with suppress(InfeasibleError):
        best = optimum(fixed, explain=False).selection
        return Given(best, ineligible, f"{note} the one that is best overall within the limits.")
    best = problem.selection(problem.favourites[people])
    return Given(best, ineligible, f"{note} their best; no offers to them meet every limit.")
