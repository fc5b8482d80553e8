"""Check a saved lottery, and a draw from it, trusting nothing in them."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fairopt import tuning
from fairopt.analyses.draws import URN, Draw, draw, fingerprint, outcomes, selection
from fairopt.analyses.figures import gap_agrees
from fairopt.analyses.findings import Examination, differing_keys, gap_is_false, settings_of
from fairopt.analyses.lottery import Lottery, alike, lottery
from fairopt.analyses.rounds import could_be_optimal, modest_gain
from fairopt.analyses.sameness import same
from fairopt.errors import InputError, OutOfTime, some
from fairopt.files.saved import Saved, as_read_in, read_json, saved_selection
from fairopt.files.saved_lottery import as_lottery
from fairopt.maths.choices import Choices, Utilities
from fairopt.maths.numbers import Floats
from fairopt.maths.objective import Objective, welfare_objective
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.solving.chances.generation import Mixture
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.monitor import Limits
from fairopt.summary import cell

BESIDE_THE_BEST_LIST = "share_gained", "share_lost_by_a_draw"


class LotteryReplay(Examination):
    def run(self, problem: Problem, saved: dict[str, Any], drawn: dict[str, Any] | None) -> None:
        problem = as_read_in(problem, saved["format"])
        if self.was_read_otherwise(problem, saved):
            return
        mixture = self.valid(problem, saved)
        self.python_rules(problem)
        if not self.verification:
            return
        if drawn:
            again = draw(problem, saved, drawn.get("draw_seed", ""))
            agree = _alike(again.to_dict(), drawn, but=("lottery",))
            if agree["selected"] and agree.get("offers"):  # two offers may be spelled nearly alike
                agree["offers"] = np.array_equal(saved_selection(problem, drawn), again.selection)
            self.figures("the draw", agree, drawn)
            self.note("the drawn list meets the rules", not again.broken, "; ".join(again.broken))
            self.caveat(
                f"it takes it as given that the lottery {fingerprint(saved)} was fixed before "
                f"the seed {again.draw_seed!r} was known"
            )
        ours = None
        with suppress(OutOfTime):
            ours = lottery(problem, time_limit=self.seconds_for(saved), progress=False)
        listed = (
            ours.best if ours else Result(problem, problem.selection(mixture.lists[0]), "given")
        )
        theirs = Lottery(problem, mixture, Kinds(problem), saved["status"], math.nan, listed)
        self._optimal(theirs, ours, saved)
        self.figures("figures as recorded", _figures_agree(theirs, ours, saved), saved)

    def valid(self, problem: Problem, saved: dict[str, Any]) -> Mixture:
        """Check that it is a lottery of this problem, in which every draw meets the rules."""
        self.inputs(problem, saved)
        self.differences("same settings", differing_keys(settings_of(problem), saved["settings"]))
        weights = np.array([entry["chance"] for entry in saved["lists"]], float)
        self.note("the chances add up to 1", bool(abs(weights.sum() - 1) < 1e-9))
        always = list(saved["on_every_list"])
        named = ([*always, *entry["others"]] for entry in saved["lists"])
        self.note("no id repeated", all(len(set(ids)) == len(ids) for ids in named))
        lists = [selection(problem, outcomes(saved, number)) for number in range(len(weights))]
        broken = sorted(set(filter(None, map(problem.program.broken_rule, lists))))
        self.note(
            "every list meets the rules", not broken, broken and f"one breaks {some(broken)}" or ""
        )
        self.note(
            "those who are alike are shuffled", saved["alike"] == alike(problem, Kinds(problem))
        )
        return Mixture(list(map(np.flatnonzero, lists)), weights)

    def _optimal(self, theirs: Lottery, ours: Lottery | None, saved: dict[str, Any]) -> None:
        """As for a list, it takes the same outcome to pass, and a better one to fail."""
        if ours is None:
            return self.unproven(saved, solved_again=False)
        apart = abs(theirs.choice_chances - ours.choice_chances)
        differ = f"solving again gives chances that differ by up to {cell(apart.max())}"
        short, proven = _falls_short(theirs, ours), ours.status == "optimal"
        if short and (saved["status"] == "optimal" or gap_is_false(saved, *_lead(theirs, ours))):
            return self.note("optimal", False, differ)
        # Welfare is flat near its optimum, so at a finite alpha the gap leaves a chance some play.
        play = tuning.SAME_CHANCE * ours.choice_chances * (ours.problem.alpha < math.inf)
        if short or not proven or (apart > play + 2 * tuning.CHANCE).any():
            return self.unproven(saved, solved_again=proven)
        if apart.max() > 2 * tuning.CHANCE:
            self.caveat(f"{differ}, with the same welfare to within the gap")
        elif _lists(theirs) != _lists(ours):
            self.caveat("solving again gives the same chances, but from other lists")
        return self.note("optimal", True, "solving again gives the same chances")


def _lists(lottery: Lottery) -> list[list[int]]:
    return [chosen.tolist() for chosen in lottery.mixture.lists]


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
    if problem.alpha == 0:
        lists = (replace(ours.best, selection=problem.selection(c)) for c in theirs.mixture.lists)
        return not all(could_be_optimal(listed, ours.best, tuning.GAP) for listed in lists)
    if math.isinf(problem.alpha):  # someone can rise, and nobody who is no better off loses
        span = np.ptp(theirs.kinds.reach, axis=0)[theirs.kinds.of]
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
    theirs: Lottery, ours: Lottery | None, saved: dict[str, Any]
) -> dict[str, bool | None]:
    figures = theirs.to_dict()
    agree = _alike(figures, saved, but=(*URN, "format", "versions", "settings"))
    agree["fingerprint"] = saved.get("fingerprint") == fingerprint(saved)
    agree["gap"] = gap_agrees(ours.gap if ours else math.inf, tuning.GAP, saved)
    # The best list is known only to within its gap, and only if time did not run out for it.
    firm = theirs.best.status == saved["status"] == "optimal"
    for name in BESIDE_THE_BEST_LIST:
        share = figures[name]
        near = same(share, saved.get(name), within=3 * tuning.GAP * (1 + (share or 0)))
        agree[name] = name in saved and (near or (False if firm else None))
    return agree


def _alike(ours: dict[str, Any], saved: dict[str, Any], but: tuple) -> dict[str, bool | None]:
    keys = (ours.keys() | saved.keys()) - set(but)
    return {key: key in ours and key in saved and same(ours[key], saved[key]) for key in keys}


def draw_from_saved(problem: Problem, source: Saved, seed: int | str) -> Draw:
    """A draw from a lottery that was published. Whether that is optimal is left to `verify`."""
    saved, replay = as_lottery(*read_json(source)), LotteryReplay(Limits())
    replay.valid(problem := as_read_in(problem, saved["format"]), saved)
    if failed := replay.verification.failures:
        raise InputError(f"the saved lottery is not one of this instance ({'; '.join(failed)})")
    return draw(problem, saved, seed)
