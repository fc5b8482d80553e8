"""Check a saved result from scratch, trusting nothing in it."""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np

from fairopt.analyses.figures import figures_of_the_list, figures_of_the_solve, repeatable, same
from fairopt.analyses.findings import PINS, Examination, Verification, differing_keys, settings_of
from fairopt.analyses.lottery import Lottery
from fairopt.analyses.lottery_replay import LotteryReplay
from fairopt.analyses.price import Change
from fairopt.analyses.refill import held, next_round
from fairopt.analyses.rounds import as_good
from fairopt.errors import InputError, StoppedError, some
from fairopt.files.saved import Saved, as_drawn, as_result, read_json, saved_selection
from fairopt.files.saved_lottery import as_lottery, has_lottery
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result, greedy
from fairopt.solving.monitor import Limits
from fairopt.summary import cell, count
from fairopt.tuning import GAP

OVERRIDABLE = "alpha", "select"


def verify(
    problem: Problem,
    saved: Result | Lottery | Saved,
    *,
    time_limit: float | None = None,
    overrides: bool = False,
) -> Verification:
    """Replay a saved result with its earlier rounds, a lottery or a draw; recompute every field.

    With `overrides`, it may have used the alpha or select that it says the command line gave.
    """
    data, name = read_json(saved.to_dict() if isinstance(saved, Result | Lottery) else saved)
    replay: Examination
    if has_lottery(data):
        replay = LotteryReplay(Limits(time_limit))
        run = partial(replay.run, problem, as_lottery(data, name), data.get("lottery") and data)
    else:
        replay = Replay(Limits(time_limit))
        run = partial(replay.run, problem, as_result(data, name), overrides)
    try:
        run()
    except StoppedError:
        replay.note("optimal", None, "it could not be checked in time")
    except InputError as error:
        replay.note("known ids", False, error.faults[0].cause)
    return replay.verification


class Replay(Examination):
    def run(self, instance: Problem, saved: dict[str, Any], overrides: bool) -> None:
        """Each round's pins come from the instance and the round before, never from the file."""
        first = [*saved["rounds"], saved][0]
        drawn = as_drawn(instance, first) if first["format"] == 1 else instance
        offers: Any = None
        withdrawn: list[str] = []
        pinned_by_caller = not differing_keys(settings_of(instance), saved["settings"]) & set(PINS)
        for number, earlier in enumerate(() if pinned_by_caller else saved["rounds"], 1):
            self.prefix = f"round {number}: "
            problem = self._overridden(drawn, earlier, OVERRIDABLE)
            problem, withdrawn = self._pinned(problem, earlier, offers, withdrawn)
            self._decision(problem, earlier)
            offers, withdrawn = held(earlier), [*withdrawn, *earlier["withdrawn"]]
        self.prefix = ""
        if pinned_by_caller and saved["rounds"]:
            self.caveats.append(
                "the problem itself fixes the offers, so no earlier round was checked"
            )
        allowed = set(OVERRIDABLE) & set(saved.get("overrides") or ()) if overrides else ()
        problem = self._overridden(drawn, saved, allowed)
        problem, withdrawn = self._pinned(problem, saved, offers, withdrawn)
        if withdrawn or offers is not None:
            people = count(len(withdrawn)) + f" ({some(withdrawn)})" * bool(withdrawn)
            self.caveats.append(f"it is a refill that takes it as given that {people} withdrew")
        self.python_rules(problem)
        result, best = self._decision(problem, saved)
        if problem.seed != instance.seed and len(result.tied):
            self.caveats.append("it has format 1, whose lottery used the seed 0 by default")
        self._figures(result, best, saved)

    def _overridden(self, problem: Problem, saved: dict[str, Any], keys: Collection) -> Problem:
        theirs, ours = saved["settings"], settings_of(problem)
        changes = {
            key: theirs[key] for key in sorted(keys) if theirs.get(key, ours[key]) != ours[key]
        }
        for key, value in changes.items():
            self.caveats.append(
                f"{self.prefix}it used {key} {value} in place of the instance's {ours[key]}"
            )
        return problem.replace(**changes) if changes else problem

    def _pinned(
        self, problem: Problem, saved: dict[str, Any], offers: Any, withdrawn: list[str]
    ) -> tuple[Problem, list[str]]:
        """The problem of a round, and everyone who has withdrawn by then."""
        if offers is not None:
            return next_round(problem, offers, withdrawn), withdrawn
        if saved["format"] > 1 or not set(PINS) <= set(saved.get("overrides") or ()):
            return problem, withdrawn
        # A refill of format 1 has no record of earlier rounds, but it is no hand-picked list if
        # the same withdrawals from the optimum lead to it.
        include, exclude = (saved["settings"].get(key, ()) for key in PINS)
        withdrawn = problem.ids[
            np.setdiff1d(problem.roster.locate(exclude), problem.pins(False))
        ].tolist()
        first = self.best(problem, GAP)
        again = first and self.best(next_round(problem, first.selected, withdrawn), GAP)
        follows = bool(again and same(again.selected.astype(str).tolist(), saved["selected"]))
        detail = "" if follows else "they are not saved, and the optimum does not lead to this list"
        self.note("earlier rounds", follows, detail)
        return next_round(problem, include, withdrawn), withdrawn

    def _decision(self, problem: Problem, saved: dict[str, Any]) -> tuple[Result, Result | None]:
        """Check a round's inputs and list. Gives the list, and what solving again gives."""
        self.inputs(problem, saved)
        seeds = {saved["seed"], saved["settings"].get("seed", saved["seed"]), problem.seed}
        differing = differing_keys(settings_of(problem), saved["settings"]) - {"seed"}
        self.differences("same settings", differing | ({"seed"} if len(seeds) > 1 else set()))
        result = Result(problem, saved_selection(problem, saved), "given")
        self.note("no id repeated", len(result.selected) == len(saved["selected"]))
        self.note(
            "meets the rules",
            not result.broken,
            "; ".join(f"it breaks {name}" for name in result.broken),
        )
        if saved["status"] != "optimal":
            self.caveats.append(f"{self.prefix}it was saved with the status {saved['status']}")
        gap = max(saved["requested_gap"] or 0, 0) if saved["status"] == "optimal" else GAP
        if gap > GAP:
            self.caveats.append(
                f"{self.prefix}it was solved to a gap of {gap:g} in place of {GAP:g}"
            )
        best = greedy(problem) if saved["status"] == "ranked" else self.best(problem, gap)
        if best is None:
            self.note("optimal", False, "no selection meets the rules")
        elif np.array_equal(best.selection, result.selection):
            self.note("optimal", True, "solving again gives the same list")
            return best, best
        elif not repeatable(best, saved) and as_good(result, best, gap):
            self.note(
                "optimal", True, f"solving again gives another list within {cell(gap)} of its gain"
            )
            self.caveats.append(
                f"{self.prefix}other versions made it, so their choice among the lists within the "
                "gap could not be checked"
            )
        else:
            self.note("optimal", False, _shortfall(result, best))
        return result, best

    def _figures(self, result: Result, best: Result | None, saved: dict[str, Any]) -> None:
        verdicts = dict(figures_of_the_list(result, saved))
        if best and all(finding.passed for finding in self.findings):
            verdicts |= figures_of_the_solve(result, best, saved, self.limits.seconds_left)
        self.differences("figures as recorded", [k for k, v in verdicts.items() if v is False])
        if unchecked := [name for name, agrees in verdicts.items() if agrees is None]:
            self.caveats.append(f"these could not be checked: {some(unchecked, 12)}")


def _shortfall(result: Result, best: Result) -> str:
    order = result.problem.objective.compare(best.selection, result.selection)
    if order == 0:
        return "it is as good as the optimum, but not the lottery's choice"
    if order > 0:
        moved = int((best.mask > result.mask).sum())
        fault = f"it passes over {count(moved)}" if moved else "it differs from the optimum"
        return f"{fault}, and forgoes {Change(best, result).cost}"
    return "it gains more by breaking a rule" if result.broken else "solve gives another list"
