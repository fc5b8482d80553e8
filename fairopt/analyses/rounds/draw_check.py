"""Check a saved lottery, and a draw from it, trusting nothing in them."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from fairopt import tuning
from fairopt.analyses.lotteries.draw import Draw, draw
from fairopt.analyses.lotteries.find import lottery, shuffled
from fairopt.analyses.lotteries.lottery import Lottery
from fairopt.analyses.lotteries.urn import Urn, row
from fairopt.analyses.lotteries.writing import URN, fingerprint, read_urn
from fairopt.analyses.rounds.figures import figures_of_the_round, gap_agrees
from fairopt.analyses.rounds.findings import OTHER_TICKETS, Examination, gap_is_false
from fairopt.analyses.rounds.optimality import modest_gain
from fairopt.analyses.rounds.sameness import differing_keys, same, settings_of
from fairopt.errors import InputError, OutOfTime, some
from fairopt.files.decisions import EARLIER
from fairopt.files.saved import saved_selection
from fairopt.maths import welfare
from fairopt.maths.choices import Choices, Utilities
from fairopt.maths.numbers import Floats, crossed
from fairopt.maths.objective import Objective, welfare_objective
from fairopt.problem.problem import Problem
from fairopt.problem.record import Record, record
from fairopt.problem.result import Result
from fairopt.solving.chances.claims import Claims
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.monitor import Limits
from fairopt.solving.solve import solve
from fairopt.summary import cell, plain

BESIDE_THE_BEST_LIST = "share_gained", "share_lost_by_a_draw"
FROM_THE_FILE = "inputs_sha256", "seed", "settings"  # which a copy of the table may change


class DrawCheck(Examination):
    def in_full(self, problem: Problem, record: Record) -> None:
        """With the figures of its draw, if it has been drawn."""
        self._lottery(problem, record, with_figures=True)

    def decision(self, problem: Problem, record: Record) -> None:
        self._lottery(problem, record, with_figures=False)

    def _lottery(self, problem: Problem, record: Record, with_figures: bool) -> None:
        urn = self.valid(problem, saved := record["lottery"])
        if not self._well_formed:
            return
        from_cells = problem.lottery.rows is not None and "seed" not in saved["settings"]
        if from_cells and saved.get("seed", problem.seed) != problem.seed:
            self.note("same seed", None, OTHER_TICKETS)
        in_doubt = () if self.verification else FROM_THE_FILE
        if "selected" in record:
            again = draw(urn, record.get("draw_seed", ""), lambda: saved)
            self._drawn(again, record, with_figures, in_doubt)
        ours = None
        with suppress(OutOfTime):
            ours = _again(urn, self.seconds_for(saved))
        listed = ours.best if ours else Result(problem, next(urn.examples()), "given")
        theirs = Lottery(problem, urn, saved["status"], math.nan, listed, most_even=False)
        self._optimal(theirs, ours, saved)
        self.figures("figures as recorded", _figures_agree(theirs, ours, saved, in_doubt), saved)

    def valid(self, problem: Problem, saved: dict[str, Any]) -> Urn:
        """Check that it is a lottery of this problem, in which every draw meets the rules."""
        self.inputs(problem, saved)
        other = differing_keys(settings_of(problem), saved["settings"])
        carried = other == {"seed"} and saved.get("seed") == problem.seed  # from the first round
        if carried and problem.lottery.rows is not None:
            self.note("same seed", None, OTHER_TICKETS)
        else:
            self.differences("same settings", other)
        urn = read_urn(problem, saved)
        kinds = Kinds.of_problem(problem).in_order(urn.roll.choices, urn.roll.entries)
        self.note("the chances add up to 1", bool(abs(urn.weights.sum() - 1) < 1e-9))
        self.note("no id repeated", _nobody_twice(urn, saved))
        self.note("each hat has people whom no rule tells apart", _hats_are_sound(urn, kinds))
        self.note("those who are alike are shuffled", _shuffles_the_alike(urn, kinds, saved))
        if self._well_formed:
            broken = sorted(set(filter(None, map(problem.program.broken_rule, urn.examples()))))
            self.note(
                "every list meets the rules",
                not broken,
                f"one breaks {some(broken)}" * bool(broken),
            )
        if self._well_formed:
            self.figures("the urn as recorded", _urn_agrees(urn, saved), saved)
        return urn

    @property
    def _well_formed(self) -> bool:
        """Whether all has passed so far, but for a doubt that it is the very same table."""
        return all(
            finding.passed
            or finding.passed is None
            and finding.check in ("same inputs", "same seed")
            for finding in self.findings
        )

    def _drawn(self, again: Draw, drawn: Record, with_figures: bool, in_doubt: tuple) -> None:
        ours = again.to_dict() if with_figures else again.record
        apart = "lottery", "overrides", *(("rounds", "refill") if with_figures else EARLIER)
        if drawn["format"] == 2 and "applicants" not in drawn:
            apart += ("applicants",)
        agree = _alike(ours, drawn, but=apart + in_doubt) | dict(figures_of_the_round(drawn))
        if agree["selected"] and agree.get("offers"):  # two offers may be spelled nearly alike
            agree["offers"] = np.array_equal(saved_selection(again.problem, drawn), again.selection)
        self.figures("the draw", agree, drawn)
        self.note("the drawn list meets the rules", not again.broken, "; ".join(again.broken))
        self.caveat(
            f"it takes it as given that the lottery {again.lottery['fingerprint']} was fixed "
            f"before the seed {again.draw_seed!r} was known"
        )

    def _optimal(self, theirs: Lottery, ours: Lottery | None, saved: dict[str, Any]) -> None:
        """As for a list, it takes the same outcome to pass, and a better one to fail."""
        if ours is None:
            return self.unproven(saved, solved_again=False)
        proven = ours.status == "optimal"
        if saved["format"] == 2 and ours.problem.alpha == 0:
            self.caveat(
                "it was solved again as in format 2, where at alpha 0 the tied did not all share "
                "their places; today's lottery may give other chances"
            )
        if proven and theirs.urn.is_like(ours.urn):
            return self.note("optimal", True, "solving again gives the same lottery")
        apart = abs(theirs.choice_chances - ours.choice_chances)
        differ = f"solving again gives chances that differ by up to {cell(apart.max())}"
        short = _falls_short(theirs, ours)
        if short and (saved["status"] == "optimal" or gap_is_false(saved, *_lead(theirs, ours))):
            return self.note("optimal", False, differ)
        # No search of today gives the lists of format 2, so only its chances can be compared.
        # Welfare is flat near its optimum, so at a finite alpha the gap leaves a chance some play.
        play = tuning.SAME_CHANCE * ours.choice_chances * (ours.problem.alpha < math.inf)
        if proven and not short and saved["format"] > 2 and ours.problem.lottery.rows is not None:
            return self.note("optimal", None, f"solving again gives other lists; {OTHER_TICKETS}")
        if short or not proven or saved["format"] > 2 or (apart > play + 2 * tuning.CHANCE).any():
            return self.unproven(saved, solved_again=proven)
        if apart.max() > 2 * tuning.CHANCE:
            self.caveat(f"{differ}, with the same welfare to within the gap")
        else:
            self.caveat("solving again gives the same chances, but from other lists")
        return self.note("optimal", True, "solving again gives the same chances")


def _again(urn: Urn, seconds: float) -> Lottery:
    """At alpha 0, a lottery of format 2 was the best list, shuffled among those who are alike."""
    problem = urn.roll.problem
    if urn.roll.codes is not None or problem.alpha:
        return lottery(problem, time_limit=seconds, progress=False)
    best = solve(problem, time_limit=seconds, progress=False)
    return Lottery(problem, shuffled(best, urn.roll), best.status, best.gap, best, most_even=False)


def _nobody_twice(urn: Urn, saved: dict[str, Any]) -> bool:
    shuffled = [i for ids in saved["alike"] for i in ids]
    named = [shuffled, *([*saved["on_every_list"], *x["others"]] for x in saved["lists"])]
    in_hats = urn.uses @ (urn.hats > 0)
    return all(len(set(ids)) == len(ids) for ids in named) and (urn.lists + in_hats).max() <= 1


def _hats_are_sound(urn: Urn, kinds: Kinds) -> bool:
    """Each lies in one cell, and promises nobody more than a place."""
    for hat, places in enumerate(urn.places):
        weights = urn.hats.data[urn.hats.indptr[hat] : urn.hats.indptr[hat + 1]]
        if kinds.choices.several or np.ptp(kinds.cell[row(urn.hats, hat)]):
            return False
        if places * weights.max() > weights.sum():
            return False
    return True


def _shuffles_the_alike(urn: Urn, kinds: Kinds, saved: dict[str, Any]) -> bool:
    """Only the alike are shuffled. In format 2 all of them were, in the order of their ids."""
    sets, within_kinds = urn.alike.max(), crossed(urn.alike, kinds.of).max()
    if saved["format"] > 2:
        return bool(sets == within_kinds)
    in_order = all(ids == sorted(ids) for ids in saved["alike"])
    return in_order and bool(sets == within_kinds == kinds.of.max())


def _urn_agrees(urn: Urn, saved: dict[str, Any]) -> dict[str, bool | None]:
    """What a draw takes from the file without working it out."""
    if saved["format"] > 2:
        chances = pd.Series(urn.person_chances, urn.roll.problem.ids)
        everyone = chances.reindex(urn.roll.problem.roster.everyone, fill_value=0)
        if not same(plain(everyone), saved["chances"]):
            return {"chances": False}
    return {"fingerprint": saved.get("fingerprint") == fingerprint(urn, saved)}


def _rises(lottery: Lottery, low: Floats, high: Floats) -> Objective:
    """The welfare that each person adds in going from one expected benefit to another."""
    start = np.maximum(lottery.base + low, 0) if lottery.problem.alpha < 1 else lottery.base + low
    rise = Utilities(Choices.one_each(len(start)), high - low, start)
    return welfare_objective(rise, lottery.problem.alpha)


def _lead(theirs: Lottery, ours: Lottery) -> tuple[float, float]:
    """How much more our lottery gains, and what theirs gains, in a unit in which that is finite."""
    log_unit = _rises(theirs, 0 * theirs.benefits, theirs.benefits).log_unit
    return ours.gain_from(theirs.benefits, log_unit), theirs.gain_from(0 * ours.benefits, log_unit)


def _falls_short(theirs: Lottery, ours: Lottery) -> bool:
    """Whether our lottery shows theirs to be further from the optimum than `lottery` allows."""
    problem = theirs.problem
    if math.isinf(problem.alpha):  # someone can rise, and nobody who is no better off loses
        span = Claims.of(problem.utilities, problem.alpha).span
        rise, utility = ours.benefits - theirs.benefits, theirs.base + theirs.benefits
        winners, losers = rise > 2 * tuning.CHANCE * span, rise < -tuning.CHANCE / 1000 * span
        return bool(utility[winners].min(initial=np.inf) < utility[losers].min(initial=np.inf))
    # The unit is the largest that is at stake for anyone whose outcome is in doubt.
    in_doubt = (theirs.choice_chances != ours.choice_chances) | (theirs.choice_chances % 1 > 0)
    if (log_unit := problem.objective.log_size[in_doubt].max(initial=-np.inf)) == -np.inf:
        return False
    gains = _rises(ours, 0 * ours.benefits, ours.benefits).values(log_unit=log_unit)
    return ours.gain_from(theirs.benefits, log_unit) > 2 * tuning.GAP * modest_gain(gains)


def _figures_agree(
    theirs: Lottery, ours: Lottery | None, saved: dict[str, Any], in_doubt: tuple
) -> dict[str, bool | None]:
    figures = plain(theirs.figures() | record(theirs.problem))
    if saved["format"] == 2:
        figures |= _as_in_format_2(theirs)
    apart: tuple = "status", "gap", "fingerprint", "format", "versions", "settings", "long_numbers"
    apart += in_doubt
    agree = _alike(figures, saved, but=(*URN, *apart, *["most_even"] * (saved["format"] > 2)))
    if saved["format"] > 2:
        known = (
            ours and ours.status == saved["status"] == "optimal" and ours.urn.is_like(theirs.urn)
        )
        claim, proven = saved.get("most_even"), bool(known and ours and ours.most_even)
        agree["most_even"] = isinstance(claim, bool) and (claim == proven or None)
    agree["gap"] = gap_agrees(ours.gap if ours else math.inf, tuning.GAP, saved)
    # The best list is known only to within its gap, and only if time did not run out for it.
    firm = theirs.best.status == saved["status"] == "optimal"
    for name in BESIDE_THE_BEST_LIST:
        share = figures[name]
        near = same(share, saved.get(name), within=3 * tuning.GAP * (1 + (share or 0)))
        agree[name] = name in saved and (near or (False if firm else None))
    return agree


def _as_in_format_2(lottery: Lottery) -> dict[str, Any]:
    """It gave no range of places, and it averaged the equivalent utilities of its lists."""
    problem, urn = lottery.problem, lottery.urn
    utilities = map(problem.utilities.under, urn.examples())
    of_a_draw = urn.weights @ [welfare.equivalent_utility(u, problem.alpha) for u in utilities]
    by_group = lottery.by_group.drop(columns=["least_places", "most_places"])
    return plain({"by_group": by_group, "equivalent_utility_of_a_draw": of_a_draw})


def _alike(ours: dict[str, Any], saved: dict[str, Any], but: tuple) -> dict[str, bool | None]:
    keys = (ours.keys() | saved.keys()) - set(but)
    return {key: key in ours and key in saved and same(ours[key], saved[key]) for key in keys}


def saved_urn(problem: Problem, saved: dict[str, Any]) -> Urn:
    """That of a saved lottery. Whether it is optimal is left to `verify`."""
    check = DrawCheck(problem, Limits())
    try:
        urn = check.valid(problem, saved)
    except InputError as error:
        check.note("known ids", False, error.faults[0].cause)
    if failed := check.verification.failures:
        raise InputError(f"the saved lottery is not one of this instance ({'; '.join(failed)})")
    return urn
