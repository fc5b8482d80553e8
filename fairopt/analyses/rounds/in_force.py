"""The decision to speak of, and the rounds that led to it, as far as they can be had again."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairopt import tuning
from fairopt.analyses.next_round import Kept, Rounds
from fairopt.analyses.rounds.optimality import could_be_optimal
from fairopt.analyses.rounds.programme import Programme, as_instances
from fairopt.analyses.rounds.sameness import differing_keys, settings_of
from fairopt.errors import InfeasibleError, InputError
from fairopt.files.decisions import read_decision
from fairopt.files.saved import as_read_in, saved_selection, with_seed
from fairopt.problem.problem import Problem
from fairopt.problem.record import Record, inputs_hash
from fairopt.problem.result import Result
from fairopt.problem.settings import Settings
from fairopt.rules.limit import Limit
from fairopt.solving.solve import proven
from fairopt.solving.subproblem import Solution
from fairopt.solving.ties import find_ties
lazy from fairopt.analyses.lotteries.draw import draw
lazy from fairopt.analyses.rounds.draw_check import saved_urn


def in_force(
    problem: Problem | Result, keep: Kept | None = None, time_limit: float | None = None
) -> Result:
    """An optimal list, or a draw. Earlier rounds are taken as given: `verify` checks them."""
    if isinstance(problem, Result):
        return in_force(problem.problem, problem, time_limit)
    if keep is None:
        return proven(problem, time_limit)
    if isinstance(keep, Result):
        return keep if keep.status in ("optimal", "drawn") else _optimal(keep, time_limit)
    programme = Programme(read_decision(keep))
    return _decided(programme.current(problem), programme.saved, programme.earlier, time_limit)


def as_saved(problem: Problem, keep: Kept) -> Result:
    """The list of a decision, optimal or not, in the problem as its round ran it."""
    if isinstance(keep, Result):
        return keep
    programme = Programme(read_decision(keep))
    problem = programme.current(problem)
    selection = saved_selection(problem, programme.saved)
    return Result(problem, selection, "given", earlier=programme.earlier)


def rounds_up_to(
    result: Result, earlier: Problem | Sequence[Problem] = (), time_limit: float | None = None
) -> list[Result]:
    """The decisions that end in this one. They start late if some round cannot be had again."""
    rounds, instances = [result], as_instances(earlier)
    while rounds[0].earlier and (before := _round_before(rounds[0], instances, time_limit)):
        rounds.insert(0, before)
    return rounds


def _decided(problem: Problem, record: Record, earlier: Rounds, seconds: float | None) -> Result:
    selection = saved_selection(problem, record)
    if "lottery" not in record:
        gap = record["requested_gap"] or tuning.GAP
        given = Result(problem, selection, "given", requested_gap=gap, earlier=earlier)
        return _optimal(given, seconds)
    urn = saved_urn(problem, record["lottery"])
    drawn = draw(urn, record.get("draw_seed", ""), lambda: record["lottery"], earlier)
    if not np.array_equal(drawn.selection, selection):
        raise InputError("the saved list is not the one that its seed draws")
    return drawn


def _optimal(result: Result, seconds: float | None) -> Result:
    gap = result.requested_gap if result.requested_gap > 0 else tuning.GAP
    best = replace(proven(result.problem, seconds, gap), earlier=result.earlier)
    if np.array_equal(best.selection, result.selection):
        return best
    if result.broken or not could_be_optimal(result, best, gap):
        raise InputError(
            "the saved list is not the optimum of this instance, so no reason for it would be "
            "true; fairopt verify says what differs"
        )
    solution = Solution(result.selection, gap, exact=False)
    ties = partial(
        find_ties, result.problem.program, solution, math.inf if seconds is None else seconds
    )
    return replace(best, selection=result.selection, gap=gap, find_ties=ties, exact=False)


def _round_before(
    result: Result, instances: Sequence[Problem], seconds: float | None
) -> Result | None:
    *earlier, (decision, *_) = result.earlier
    with suppress(InputError, InfeasibleError):
        if isinstance(decision, Result):
            return in_force(decision, time_limit=seconds)
        for problem in _as_recorded(decision, result, instances):
            if inputs_hash(problem) == decision["inputs_sha256"]:
                return _decided(problem, decision, tuple(earlier), seconds)
    return None


def _as_recorded(record: Record, later: Result, instances: Sequence[Problem]) -> Iterator[Problem]:
    """A round's settings on each table that it may have had: a given one, or the next round's."""
    roster, joined = later.problem.roster, later.earlier[-1].joined
    late = np.isin(roster.owner, roster.search(() if joined is None else joined))
    in_time = roster.source.take(np.unique(roster.source_row[~late])) if late.any() else None
    first = later.earlier[0].record["format"]
    for problem, table in [
        *((as_read_in(p, first), None) for p in instances),
        (later.problem, in_time),
    ]:
        keys = differing_keys(settings_of(problem), record["settings"])
        with suppress(InputError):
            changes = {key: _setting(record, key) for key in keys & Settings.model_fields.keys()}
            yield with_seed(problem.replace(candidates=table, **changes), record["seed"])


def _setting(record: Record, key: str) -> Any:
    if key not in record["settings"]:
        return Settings.model_fields[key].get_default(call_default_factory=True)
    value = record["settings"][key]
    if key == "quotas" and isinstance(value, list):
        return [Limit(**limit) if isinstance(limit, dict) else limit for limit in value]
    return value
