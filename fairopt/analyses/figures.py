"""Recompute the figures in a saved result. Each agrees (True), differs, or is unchecked (None)."""

import math
from collections.abc import Iterator
from typing import Any

from fairopt.analyses.price import price_of
from fairopt.analyses.refill import Refill
from fairopt.errors import StoppedError
from fairopt.inputs.table import HIDDEN_ROWS
from fairopt.problem.record import DECISION, versions
from fairopt.problem.result import Result
from fairopt.summary import plain

Verdicts = Iterator[tuple[str, bool | None]]
OF_THE_LIST = "gain", "welfare", "equivalent_utility", "harmed", "by_group", "checks", "broken"
OF_THE_SOLVE = "gap", "ties", "ties_complete", "price_of_parity"


def repeatable(best: Result, saved: dict[str, Any]) -> bool:
    """Whether solving again, which gave `best`, must give the very list that was saved."""
    return best.exact or best.status == "ranked" or saved["versions"] == versions()


def figures_of_the_list(result: Result, saved: dict[str, Any]) -> Verdicts:
    figures = plain(result.fields(*OF_THE_LIST))
    if saved["versions"] != versions() and isinstance(checks := saved.get("checks"), list):
        for ours, theirs in zip(figures["checks"], checks):  # releases word the same rule anew
            ours["requires"] = theirs.get("requires") if isinstance(theirs, dict) else None
    for name, value in figures.items():
        yield name, same(value, saved.get(name))
    if result.problem.eligible is not None:
        yield "ineligible", same(plain(result.problem.roster.ineligible), saved.get("ineligible"))
    yield "notes", same(_on_rules(result.notes), _on_rules(saved.get("notes")))
    known = {*DECISION, *OF_THE_LIST, *OF_THE_SOLVE, "notes", "rounds"}
    known -= {"offers"} if result.offers is None else set()
    known |= {"ineligible"} if result.problem.eligible is not None else set()
    if saved["rounds"] and "refill" in saved:
        known.add("refill")
        yield "refill", same(Refill(result, saved["rounds"][-1]).to_dict(), saved["refill"])
    yield from ((name, None) for name in saved if name not in known)


def figures_of_the_solve(
    result: Result, best: Result, saved: dict[str, Any], seconds: float
) -> Verdicts:
    """For a list that has passed as the optimum."""
    firm = repeatable(best, saved)
    yield "gap", _gap_agrees(best, saved, firm)

    ties = plain(result.tie_facts())
    agrees = all(
        same(ties[name], saved.get(name)) for name in ties if name in saved or name == "ties"
    )
    # Format 1 listed the ties only roughly, and time may have cut either search short.
    finished = saved.get("ties_complete") and result.ties_complete or not best.exact
    strict = firm and finished and saved["format"] > 1 and saved["status"] != "stopped"
    yield "ties", agrees or (False if strict or _impossible_ties(result, saved) else None)

    if "price_of_parity" in saved:
        if not result.problem.parity:
            yield "price_of_parity", False
            return
        price = price_of(result, time_limit=seconds, gap=best.requested_gap)
        if price.status == "stopped":
            raise StoppedError
        firm = firm and repeatable(price.unconstrained, saved)
        agrees = same(price.to_dict(), saved["price_of_parity"])
        yield "price_of_parity", agrees or (False if firm else None)


def _gap_agrees(best: Result, saved: dict[str, Any], firm: bool) -> bool | None:
    gap = saved.get("gap")
    if saved["status"] == "stopped":
        return None
    if saved["status"] != "optimal":
        return gap is None
    if not isinstance(gap, int | float):
        return False
    if firm and saved["format"] > 1:
        return math.isclose(gap, best.gap, abs_tol=1e-12)
    return 0 <= gap <= best.requested_gap


def _on_rules(notes: Any) -> Any:
    """Hidden rows belong to one file, and the same table may be saved without hiding any."""
    if not isinstance(notes, list):
        return notes
    return [note for note in notes if not str(note).endswith(HIDDEN_ROWS)]


def _impossible_ties(result: Result, saved: dict[str, Any]) -> bool:
    """Whether the saved ties call a winner a loser, or the reverse."""
    ties = saved.get("ties")
    if not isinstance(ties, dict) or not all(type(ties.get(k)) is list for k in ("won", "lost")):
        return True
    won, lost = (result.mask[result.problem.roster.locate(ties[key])] for key in ("won", "lost"))
    return not won.all() or bool(lost.any())


def same(ours: Any, theirs: Any, scale: float = 0.0) -> bool:
    """Whether two pieces of JSON agree, but for rounding and for the order of ids."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        # In a row of a table, a small figure may be the difference of two large ones.
        row = not any(isinstance(value, list | dict) for value in ours.values())
        scale = max((abs(v) for v in ours.values() if row and isinstance(v, float)), default=0)
        return ours.keys() == theirs.keys() and all(same(ours[k], theirs[k], scale) for k in ours)
    if isinstance(ours, list) and isinstance(theirs, list):
        if all(isinstance(item, str) for item in ours + theirs):
            return sorted(ours) == sorted(theirs)
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, int | float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-12 * scale)
    return ours == theirs
