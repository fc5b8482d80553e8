"""The problem of a later round: those who withdrew are out, and nobody else's benefit falls.

Both `lotteries/` and `rounds/` start from it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairopt.errors import InputError, some
from fairopt.files.decisions import PINS, read_decision
from fairopt.files.saved import Saved, as_read_in, with_seed
from fairopt.inputs.spellings import respelled
from fairopt.maths.numbers import Ints, Mask, marking
from fairopt.problem.problem import Problem
from fairopt.problem.record import as_keys
from fairopt.problem.result import Result, Round
from fairopt.problem.roster import as_index
from fairopt.rules.places import Pins
from fairopt.summary import plain

Kept = Result | Saved
Rounds = tuple[Round, ...]


def next_round(problem: Problem, kept: Kept, withdraw: Any, moves: bool) -> tuple[Problem, Rounds]:
    """The problem that follows a decision, and all the rounds before it."""
    if isinstance(kept, Result):
        decision: Any = kept
        earlier, applicants = kept.earlier, kept.problem.roster.everyone
    else:
        decision = read_decision(kept)
        earlier, applicants = tuple(map(Round.read, decision["rounds"])), decision.get("applicants")
    last = Round(decision, as_index(()), None, bool(moves), pins_of(problem))
    if not (isinstance(kept, Result) and kept.problem.lottery is problem.lottery):
        first = (*earlier, last)[0].record
        problem = with_seed(as_read_in(problem, first["format"]), first["seed"])
    if problem.lottery.rows is not None and len(() if applicants is None else applicants) > len(
        problem.roster.everyone
    ):
        raise InputError(
            "the table has no ids and has lost rows, so its row numbers may now be other people's; "
            "put the rows back"
        )
    withdrawn = _withdrawn(problem, as_index(withdraw), last)
    for before in earlier:
        withdrawn = withdrawn[~withdrawn.astype(str).isin(before.withdrawn.astype(str))]
    earlier = *earlier, last._replace(withdrawn=withdrawn, joined=joined(problem, applicants))
    return after(earlier, problem), earlier


def pins_of(instance: Problem) -> dict[str, Any]:
    """Its own, which a later round's settings mix with the holders and the withdrawn."""
    return plain({key: as_keys(getattr(instance, key)) for key in PINS if getattr(instance, key)})


def _withdrawn(problem: Problem, ids: pd.Index, last: Round) -> pd.Index:
    """As the table spells them. A holder's row may be gone from it."""
    roster = problem.roster
    deleted = roster.search(ids) < 0
    if deleted.any():
        deleted &= ids.astype(str).isin(last.held.index.astype(str))
    known = roster.everyone[roster.find_anyone(ids[~deleted])]
    return (known.astype(str).append(ids[deleted].astype(str)) if deleted.any() else known).unique()


def joined(problem: Problem, applicants: Any) -> pd.Index | None:
    """Those who are not among the `applicants` of the round before, if those are known."""
    if applicants is None:
        return None
    everyone, applicants = problem.roster.everyone, pd.Index(applicants)
    if applicants.equals(everyone):
        return everyone[:0]
    known = problem.roster.search(applicants)
    return everyone[~marking(known[known >= 0], len(everyone))].astype(str).sort_values()


def after(earlier: Rounds, problem: Problem, also_out: Any = ()) -> Problem:
    """The problem that follows some rounds. `also_out` adds to those who withdrew."""
    gone = [round.withdrawn for round in earlier] + [as_index(also_out)]
    for saved in (round.decision for round in earlier if isinstance(round.decision, dict)):
        if saved["format"] == 1:  # which recorded its withdrawals only as exclusions
            gone.append(as_index(saved["settings"].get("exclude", ())))
    return keeping(problem, earlier[-1].held, gone, earlier[-1].moves)


def keeping(problem: Problem, held: pd.Series, gone: list[pd.Index], moves: bool) -> Problem:
    """The problem in which the places that are `held` stand, but for those who are `gone`."""
    ids, excluded = problem.ids, problem.mask(problem.pins(False))
    leavers = np.concatenate([_people(problem, some_ids) for some_ids in gone])
    out, holders = problem.mask(leavers[leavers >= 0]), _people(problem, held.index)
    # A holder who is no candidate is at −1, and the test of that settles it whatever [−1] gives.
    barred = held.index[(holders < 0) | (excluded & ~out)[holders]].astype(str)
    if len(barred) and len(barred := barred.difference([str(i) for g in gone for i in g])):
        raise InputError(
            f"these hold a place, but are missing, ineligible or excluded now: {some(barred)}. "
            "To take a place back, withdraw its holder"
        )
    stays = (holders >= 0) & ~out[holders]
    if held.isna().all() and not isinstance(problem.include, Mapping):
        include: Any = ids[problem.mask(problem.pins(True)) & ~out | problem.mask(holders[stays])]
    else:
        promised = _named(problem) | _offers_open_to(problem, held[stays], holders[stays], moves)
        people = [person for person in sorted(promised) if not out[person]]
        include = dict(zip(ids[people].tolist(), (promised[person] for person in people)))
    return problem.replace(include=include, exclude=ids[excluded | out])


def _people(problem: Problem, ids: pd.Index) -> Ints:
    """Their positions, or −1 for those who are not eligible or not in the table."""
    found = problem.roster.search(ids)
    return np.where(found < 0, -1, problem.roster.position[found])


def _named(problem: Problem) -> dict[int, Any]:
    """The offers that `include` names, by person."""
    include = problem.include
    include = include if isinstance(include, Mapping) else dict.fromkeys(include)
    return dict(zip(problem.roster.locate(list(include)).tolist(), include.values()))


def _offers_open_to(problem: Problem, held: pd.Series, holders: Ints, moves: bool) -> dict:
    """By holder: their own offer, or a list of it and of those that would benefit them more."""
    roster, person, benefit = problem.roster, problem.choices.person, problem.utilities.benefit
    own = problem.selection(roster.locate_offers(held))
    floor = np.full(len(problem), np.inf)
    floor[person[own]] = benefit[own]
    allowed = _allowed_by_include(problem)
    may_stay = problem.choices.selected(own & allowed)
    better = (benefit > floor[person]) & allowed & (moves | ~may_stay[person])
    if len(stuck := holders[~(may_stay | problem.choices.selected(better))[holders]]):
        raise InputError(f"include would lower the offer of {some(problem.ids[stuck])}")
    assert roster.offers is not None
    choices = np.flatnonzero((own & allowed | better) & problem.choices.selected(better)[person])
    names = respelled(roster.offers.text).to_numpy(object)[roster.offers.codes[choices]]
    movers: dict[int, list[str]] = {}
    for name, mover in sorted(zip(names, person[choices].tolist())):
        movers.setdefault(mover, []).append(name)
    return dict(zip(holders.tolist(), held.tolist())) | movers


def _allowed_by_include(problem: Problem) -> Mask:
    """Every choice but the other offers of those for whom the instance names some."""
    allowed = ~problem.choices.spread(problem.mask(problem.pins(True)))
    for rule in problem.rules:
        if isinstance(rule, Pins) and rule.selected:
            allowed |= rule.meant
    return allowed
