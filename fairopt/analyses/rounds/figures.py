"""Recompute the figures in a saved result. Each agrees (True), differs, or is unchecked (None)."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fairopt.analyses.prices.price import price_of
from fairopt.analyses.rounds.optimality import could_be_optimal
from fairopt.analyses.rounds.refill import Refill
from fairopt.analyses.rounds.sameness import ROUNDING, same, same_texts
from fairopt.errors import OutOfTime
from fairopt.files.saved import saved_selection
from fairopt.inputs.table import HIDDEN_ROWS, LAYOUT_NOTES
from fairopt.inputs.where import range_text
from fairopt.maths.rates import RATES
from fairopt.problem.record import DECISION
from fairopt.problem.result import Result
from fairopt.rules.bounds import LimitRule
from fairopt.summary import SHARES, plain
from fairopt.tuning import GAP

Verdicts = Iterator[tuple[str, bool | None]]
OF_THE_LIST = "gain", "welfare", "equivalent_utility", "harmed", "by_group", "checks", "broken"
OF_THE_SOLVE = "gap", "ties", "ties_complete", "price_of_parity"
TIES = {"won": list, "lost": list}


def figures_of_the_list(result: Result, saved: dict[str, Any]) -> Verdicts:
    figures = plain(result.fields(*OF_THE_LIST))
    for rule, check in zip(result.problem.rules, figures["checks"]):
        if saved["format"] == 1 and isinstance(rule, LimitRule):  # it stated limits in symbols
            limit = rule.limit
            check["requires"] = f"{limit.default_name} {range_text(limit.min, limit.max)}"
    for name, value in figures.items():
        yield name, name in saved and same(value, saved[name], _doubt(result))
    if result.problem.eligible is not None:
        yield "ineligible", same(plain(result.problem.roster.ineligible), saved.get("ineligible"))
    yield "notes", _notes_agree(result.notes, saved.get("notes"))
    if saved["format"] > 2:
        yield "applicants", same(plain(result.problem.roster.as_text), saved.get("applicants"))
    yield from (of_the_round := dict(figures_of_the_round(saved))).items()
    known = {*DECISION, *OF_THE_LIST, *OF_THE_SOLVE, *of_the_round, "notes", "rounds"}
    known -= {"draw_seed", "offers"} if result.offers is None else {"draw_seed"}
    known |= {"applicants"} if saved["format"] > 2 else set()
    known |= {"ineligible"} if result.problem.eligible is not None else set()
    yield from ((name, None) for name in saved if name not in known)


def figures_of_the_round(saved: dict[str, Any]) -> Verdicts:
    """What the command line adds to a list or a draw."""
    overridable = {"alpha", "select", *["include", "exclude"] * (saved["format"] == 1)}
    yield "overrides", overridable.issuperset(saved.get("overrides") or ())
    if saved.get("rounds") and "refill" in saved:
        ours = Refill([*saved["rounds"], saved]).to_dict()
        keys = ours if saved["format"] > 2 else ("new_offers", "vacated", "same_inputs")
        yield "refill", same({key: ours[key] for key in keys}, saved["refill"])


def figures_of_the_solve(best: Result, saved: dict[str, Any], seconds: float) -> Verdicts:
    """For a list that solving again has given too."""
    yield "gap", "gap" in saved and gap_agrees(best.gap, best.requested_gap, saved)
    yield "ties", _ties_agree(best, saved)
    if saved["format"] > 1:
        complete = saved.get("ties_complete")
        yield "ties_complete", type(complete) is bool and (complete == best.ties_complete or None)
    if "price_of_parity" in saved:
        yield "price_of_parity", _price_agrees(best, saved["price_of_parity"], seconds)


def gap_agrees(proven: float, requested: float, saved: dict[str, Any]) -> bool | None:
    """A gap below the one just `proven` may be true, but nothing shows it."""
    gap = math.inf if saved.get("gap") == "inf" else saved.get("gap")
    if saved.get("status") not in ("optimal", "stopped"):
        return gap is None
    most = requested if saved["status"] == "optimal" else math.inf
    if not (isinstance(gap, int | float) and 0 <= gap <= most):
        return False
    # Before format 3, a gap left out what floats cannot see, and the search took another course.
    return gap >= proven * (1 - GAP) - (GAP if saved.get("format") in (1, 2) else 0) or None


def _ties_agree(best: Result, saved: dict[str, Any]) -> bool | None:
    """Each search may have been cut short, and then it shows only that those it lists are tied."""
    ties = saved.get("ties")
    if not isinstance(ties, dict) or {k: type(v) for k, v in ties.items()} != TIES:
        return False
    won, lost = (best.problem.roster.locate(ties[key]) for key in TIES)
    if not best.mask[won].all() or best.mask[lost].any():
        return False
    theirs, ours = {*won.tolist(), *lost.tolist()}, set(best.tied.tolist())
    if saved["format"] == 1 or saved["status"] != "optimal":  # which list them only roughly
        return theirs == ours or None
    if saved["format"] == 2 and best.offers is not None:  # which knew no tie for an offer
        ours -= set(best.people.tolist()) - theirs
    if theirs - ours and best.ties_complete or ours - theirs and saved.get("ties_complete"):
        return False
    return theirs <= ours or None


def _price_agrees(best: Result, saved: Any, seconds: float) -> bool | None:
    """Its list without parity may be another within the gap, and then the figures are for that."""
    if not (best.problem.parity and isinstance(saved, dict)):
        return False
    if saved.get("status") == "stopped":
        return None
    gap, listed = best.requested_gap, saved.get("unconstrained")
    price = price_of(best, time_limit=seconds, gap=gap)
    if price.status == "stopped":
        raise OutOfTime
    if not isinstance(listed, dict):
        return False
    today = price.unconstrained
    free = replace(today, selection=saved_selection(today.problem, listed))
    if free.broken or not could_be_optimal(free, today, gap):
        return False
    ours = replace(price, unconstrained=free).to_dict()
    ours["unconstrained"]["gap"] = listed.get("gap")
    by_rule = ours.pop("by_rule"), saved.get("by_rule")
    theirs = {key: value for key, value in saved.items() if key != "by_rule"}
    if gap_agrees(today.gap, gap, listed) is False or not same(ours, theirs, _doubt(free)):
        return False
    # Each figure of a rule comes from up to three lists, which are known only to within the gap.
    if same(*by_rule, _doubt(free, 3 * gap)):
        return True
    return None if "stopped" in str(by_rule) else False


def _doubt(result: Result, gap: float = 0) -> dict[str, float]:
    """For the figures that are sums or differences of larger ones."""
    share, benefit = ROUNDING + gap, result.problem.utilities.benefit[result.selection]
    return {
        "gain_lost": share * abs(result.gain),
        **dict.fromkeys(SHARES, share),
        **dict.fromkeys(RATES, 1000 * ROUNDING),  # of expected counts
        "equivalent_utility_lost": ROUNDING * abs(result.equivalent_utility),
        **dict.fromkeys(["benefit", "benefit_change"], ROUNDING * abs(benefit).sum()),
    }


def _notes_agree(ours: list[str], theirs: Any) -> bool | None:
    """Hidden rows belong to one file, and the same table may be saved without hiding any.

    So do titles and the like, which the saved result need not mention.
    """
    if not isinstance(theirs, list):
        return False
    ours = [note for note in ours if note in theirs or not note.endswith(LAYOUT_NOTES)]
    mine, yours = (
        [n for n in notes if not str(n).endswith((HIDDEN_ROWS, *LAYOUT_NOTES))]
        for notes in (ours, theirs)
    )
    return same_texts(ours, theirs) or (None if same_texts(mine, yours) else False)
