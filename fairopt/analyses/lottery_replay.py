"""Check a saved lottery, and a draw from it, trusting nothing in them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fairopt import tuning
from fairopt.analyses.draws import URN, Draw, draw, fingerprint, outcomes, selection
from fairopt.analyses.figures import same
from fairopt.analyses.findings import Examination, differing_keys, settings_of
from fairopt.analyses.lottery import Lottery, alike, lottery
from fairopt.errors import InputError, StoppedError, some
from fairopt.files.saved import Saved, read_json
from fairopt.files.saved_lottery import as_lottery
from fairopt.problem.problem import Problem
from fairopt.solving.chances.generation import Mixture
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.monitor import Limits
from fairopt.summary import cell


class LotteryReplay(Examination):
    def run(self, problem: Problem, saved: dict[str, Any], drawn: dict[str, Any] | None) -> None:
        mixture = self.valid(problem, saved)
        self.python_rules(problem)
        if not self.verification:
            return
        if drawn:
            again = draw(problem, saved, drawn.get("draw_seed", "")).to_dict()
            self.differences("the draw", _unlike(again, drawn))
            self.caveats.append(
                f"it takes it as given that the lottery {fingerprint(saved)} was fixed before "
                f"the seed {again['draw_seed']!r} was known"
            )
        if saved["status"] == "optimal":
            ours = lottery(problem, time_limit=self.limits.seconds_left, progress=False)
            if ours.status != "optimal":
                raise StoppedError
            self._optimal(theirs := replace(ours, mixture=mixture), ours)
            if not same(ours.gap, saved.get("gap")):
                self.caveats.append(
                    f"its own gap could not be checked; today's is {cell(ours.gap)}"
                )
        else:
            self.caveats.append("it was stopped, so it claims no optimum, and its gap is unchecked")
            best = self.best(problem, tuning.GAP)
            assert best  # the saved lists meet the rules
            theirs = Lottery(problem, mixture, Kinds(problem), "stopped", math.nan, best)
        unlike = _unlike(theirs.to_dict(), saved) - {"gap", "versions", "settings"}
        self.differences("figures as recorded", unlike)

    def valid(self, problem: Problem, saved: dict[str, Any]) -> Mixture:
        """Check that it is a lottery of this problem, in which every draw meets the rules."""
        self.inputs(problem, saved)
        self.differences("same settings", differing_keys(settings_of(problem), saved["settings"]))
        weights = np.array([entry["chance"] for entry in saved["lists"]], float)
        self.note("the chances add up to 1", bool(abs(weights.sum() - 1) < 1e-9))
        lists = [selection(problem, outcomes(saved, number)) for number in range(len(weights))]
        broken = sorted(set(filter(None, map(problem.program.broken_rule, lists))))
        self.note(
            "every list meets the rules", not broken, broken and f"one breaks {some(broken)}" or ""
        )
        self.note(
            "those who are alike are shuffled", saved["alike"] == alike(problem, Kinds(problem))
        )
        return Mixture(list(map(np.flatnonzero, lists)), weights)

    def _optimal(self, theirs: Lottery, ours: Lottery) -> None:
        apart = abs(theirs.choice_chances - ours.choice_chances).max()
        if apart <= 2 * tuning.CHANCE:
            return self.note("optimal", True, "solving again gives the same chances")
        objective = ours.problem.objective
        lead = ours.gain_from(theirs.benefits, objective.log_unit)
        gain = ours.gain_from(0 * ours.benefits, objective.log_unit)
        near = objective.additive and lead <= tuning.GAP * abs(gain)
        differ = f"solving again gives chances that differ by up to {cell(apart)}"
        self.note("optimal", bool(near), differ)
        return self.caveats.extend(
            [f"{differ}, with the same welfare to within the gap"] * bool(near)
        )


def _unlike(ours: dict[str, Any], saved: dict[str, Any]) -> set[str]:
    keys = (ours.keys() | saved.keys()) - {"lottery", *URN}
    return {key for key in keys if not same(ours.get(key), saved.get(key))}


def draw_from_saved(problem: Problem, source: Saved, seed: int | str) -> Draw:
    """A draw from a lottery that was published. Whether that is optimal is left to `verify`."""
    saved, replay = as_lottery(*read_json(source)), LotteryReplay(Limits())
    replay.valid(problem, saved)
    if failed := replay.verification.failures:
        raise InputError(f"the saved lottery is not one of this instance ({'; '.join(failed)})")
    return draw(problem, saved, seed)
