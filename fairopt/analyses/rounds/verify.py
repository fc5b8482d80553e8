"""Check a saved result from scratch, trusting nothing in it."""

import math
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from fairopt.analyses.lotteries.lottery import Lottery
from fairopt.analyses.prices.price import Change
from fairopt.analyses.rounds.draws import LotteryReplay
from fairopt.analyses.rounds.figures import figures_of_the_list, figures_of_the_solve
from fairopt.analyses.rounds.findings import (
    PINS,
    Examination,
    Verification,
    differing_keys,
    gap_is_false,
    settings_of,
)
from fairopt.analyses.rounds.in_force import could_be_optimal
from fairopt.analyses.rounds.refill import held, next_round
from fairopt.errors import InfeasibleError, InputError, OutOfTime, StoppedError, some
from fairopt.files.saved import Saved, as_read_in, as_result, read_json, saved_selection, with_seed
from fairopt.files.saved_lottery import as_lottery, has_lottery
from fairopt.inputs.spec import Spec
from fairopt.problem.problem import Problem
from fairopt.problem.record import as_keys, inputs_hash
from fairopt.problem.result import Result
from fairopt.solving.monitor import Limits
from fairopt.solving.solve import optimum
from fairopt.summary import count
from fairopt.tuning import GAP

OVERRIDABLE = "alpha", "select"
SINCE_FORMAT_2 = "seed", "requested_gap", "rounds", "ties_complete", "offers", "ineligible"
OTHER_TICKETS = (
    "without ids, tickets come from every cell, even one that is not in use; the table's original "
    "file would settle it"
)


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
        replay = Replay(problem, Limits(time_limit))
        run = partial(replay.run, as_result(data, name), overrides)
        if data["format"] == 1 and (later := [key for key in SINCE_FORMAT_2 if key in data]):
            replay.note("its format", False, f"it says 1, which had no {some(later)}")
    try:
        run()
    except StoppedError as error:
        replay.note("finished", None, f"the check {error.cause}; run it again to settle it")
    except InputError as error:
        replay.note("known ids", False, error.faults[0].cause)
    return replay.verification


class Replay(Examination):
    def __init__(self, instance: Problem, limits: Limits) -> None:
        super().__init__(limits)
        self.instance = instance

    def run(self, saved: dict[str, Any], overrides: bool) -> None:
        """Each round's pins come from the instance and the round before, never from the file."""
        rounds = self._rounds_to_check(saved)
        drawn = self._as_drawn([*rounds, saved][0]["format"])
        if self.was_read_otherwise(drawn, [*rounds, saved][0]):
            return
        offers: Any = None
        withdrawn: list[str] = []
        for number, earlier in enumerate(rounds, 1):
            self.prefix = f"round {number}: "
            problem, known = self._overridden(drawn, earlier, overrides), False
            with suppress(InputError):  # a holder from another table may be unknown in this one
                problem, withdrawn = self._pinned(problem, earlier, offers, withdrawn)
                known = inputs_hash(problem) == earlier["inputs_sha256"]
            if not known or _other_settings(problem, earlier):
                self._missing("it had another table or other rules", "its own result and instance")
                drawn = with_seed(drawn, earlier["seed"])
                drawn = next_round(drawn, (), earlier["settings"].get("exclude", ()))
            else:
                self._decision(problem, earlier)
            withdrawn = [*withdrawn, *earlier["withdrawn"]]
            offers = _still_held(earlier, withdrawn)
        self.prefix = ""
        problem = self._overridden(drawn, saved, overrides)
        problem, withdrawn = self._pinned(problem, saved, offers, withdrawn)
        if withdrawn or offers is not None:
            people = count(len(withdrawn)) + f" ({some(withdrawn)})" * bool(withdrawn)
            self.caveat(f"it is a refill that takes it as given that {people} withdrew")
        self.python_rules(problem)
        self.inputs(problem, saved)
        if (other := _other_settings(problem, saved)) == {"seed"} and _redrawn(problem, saved):
            self.note("same seed", None, OTHER_TICKETS)
        else:
            self.differences("same settings", other)
        result, best = self._decision(problem, saved)
        agree = dict(figures_of_the_list(result, saved))
        if best and self.verification.status != "wrong":
            agree |= figures_of_the_solve(best, saved, self.limits.seconds_left)
        self.figures("figures as recorded", agree, saved)

    def _rounds_to_check(self, saved: dict[str, Any]) -> list[dict[str, Any]]:
        """None, if the problem that was given is that of the last round and not of the first."""

        def same_pins(other: dict[str, Any]) -> bool:
            return not differing_keys(settings_of(self.instance), other["settings"]) & set(PINS)

        if saved["rounds"] and same_pins(saved) and not same_pins(saved["rounds"][0]):
            self.caveat("the problem is that of its last round, so no earlier round was checked")
            return []
        return saved["rounds"]

    def _as_drawn(self, format: int) -> Problem:
        """The instance as the release that made the first round read it, with its seed."""
        problem, instance = as_read_in(self.instance, format), self.instance
        if format > 1:
            return problem
        if (instance.include or instance.exclude) and (advice := instance.roster.on_row_numbers):
            self.caveat(f"it takes include and exclude as row numbers, but today {advice}")
        return with_seed(problem, 0)

    def _missing(self, why: str, proof: str) -> None:
        self.note("as it was decided", None, f"{why}; to settle it, verify {proof}")

    def _overridden(self, problem: Problem, saved: dict[str, Any], allowed: bool) -> Problem:
        keys = set(OVERRIDABLE) & set(saved.get("overrides") or ()) if allowed else ()
        theirs, ours = saved["settings"], settings_of(problem)
        changes = {key: theirs[key] for key in sorted(keys) if theirs[key] != ours[key]}
        for key, value in changes.items():
            self.caveat(f"it used {key} {value} in place of the instance's {ours[key]}")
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
        first = self._best(problem, GAP, self.limits.seconds_left)
        after = first and next_round(problem, first.selected, withdrawn)
        again = self._best(after, GAP, self.limits.seconds_left) if after else None
        for solved in filter(None, (first, again)):
            self._note_other_tickets(solved)
        proven = first and again and first.status == again.status == "optimal"
        if not (proven and again and set(again.selected.astype(str)) == set(saved["selected"])):
            why = "it is a refill of format 1, which keeps no earlier rounds"
            self._missing(why, "each result before it, and see that its offers stood")
        return next_round(problem, include, withdrawn), withdrawn

    def _best(self, problem: Problem, gap: float, seconds: float) -> Result | None:
        """The optimum, or the best list that is found in time; None if there is none."""
        with suppress(InfeasibleError, OutOfTime):
            return optimum(problem, seconds, gap, explain=False)
        return None

    def _decision(self, problem: Problem, saved: dict[str, Any]) -> tuple[Result, Result | None]:
        """Check a round's list. Gives it, and what solving again gives if that is the same."""
        result = Result(problem, saved_selection(problem, saved), "given")
        if saved["format"] == 1 and (later := _settings_since_format_2(problem)):
            self.note("its format", False, f"it says 1, which had no {some(later)}")
        self.note("no id repeated", len(result.selected) == len(saved["selected"]))
        breaches = "; ".join(f"it breaks {name}" for name in result.broken)
        self.note("meets the rules", not breaches, breaches)
        if breaches:
            return result, None
        if saved["status"] != "optimal":
            self.caveat(f"it was saved with the status {saved['status']}")
        gap = GAP if saved["requested_gap"] is None else saved["requested_gap"]
        if gap != GAP:
            self.caveat(f"it was solved to a gap of {gap:g} in place of {GAP:g}")
        best = self._best(problem, gap, self.seconds_for(saved))
        proven = best is not None and best.status == "optimal"
        if best and proven and np.array_equal(best.selection, result.selection):
            self.note("optimal", True, "solving again gives the same list")
            self._note_other_tickets(best)
            return best, best
        tie = best and not problem.objective.compare(best.selection, result.selection)
        if tie and proven and _redrawn(problem, saved):
            self.note("the lottery's choice", None, OTHER_TICKETS)
        elif best and _refutes(best, result, saved, gap):
            self.note("optimal", False, _shortfall(result, best))
        else:
            self.unproven(saved, solved_again=proven)
        return result, None

    def _note_other_tickets(self, best: Result) -> None:
        """A file can claim any format, so the reader must know where that decided a tie."""
        if best.problem.table.before_format_3:
            tied = best.shown[best.tied]
            if not np.array_equal(best.problem.lottery(tied), self.instance.lottery(tied)):
                self.caveat(
                    "its ties were drawn as an earlier format drew them, not as today's does"
                )


def _settings_since_format_2(problem: Problem) -> list[str]:
    rules = [rule for rule in (*problem.parity, *problem.constraints) if isinstance(rule, Spec)]
    given = {key for spec in (problem.settings, *rules) for key in as_keys(spec)}
    return sorted(given & {"columns", "eligible", "offer", "undeclared", "within"})


def _still_held(saved: dict[str, Any], withdrawn: list[str]) -> Any:
    """Without those who withdrew, who may no longer be eligible."""
    offers, gone = held(saved), set(withdrawn)
    kept = [i for i in offers if i not in gone]
    return {i: offers[i] for i in kept} if isinstance(offers, dict) else kept


def _other_settings(problem: Problem, saved: dict[str, Any]) -> set[str]:
    same_seed = problem.seed == saved["seed"] == saved["settings"].get("seed", problem.seed)
    differing = differing_keys(settings_of(problem), saved["settings"]) - {"seed"}
    return differing if same_seed else differing | {"seed"}


def _redrawn(problem: Problem, saved: dict[str, Any]) -> bool:
    """Whether cells that the hash does not cover may have given other tickets."""
    lottery = problem.lottery
    if lottery.rows is None or lottery.given_seed != saved["settings"].get("seed"):
        return False
    return saved["format"] > 1 and (lottery.given_seed is not None or lottery.seed != saved["seed"])


def _refutes(best: Result, result: Result, saved: dict[str, Any], gap: float) -> bool:
    """Whether a list that meets the rules shows the saved one to be less than it claims."""
    if saved["status"] != "stopped":
        return not could_be_optimal(result, best, gap)
    objective = result.problem.objective
    log_unit = objective.log_size[result.selection].max(initial=-math.inf)
    log_unit = log_unit if log_unit > -math.inf else 0
    lead = objective.lead(best.selection, result.selection, log_unit)
    return gap_is_false(saved, lead, objective.gain(result.selection, log_unit))


def _shortfall(result: Result, best: Result) -> str:
    order = result.problem.objective.compare(best.selection, result.selection)
    if order == 0:
        return "it is as good as the optimum, but not the lottery's choice"
    if order < 0:
        return "it passes over someone for a lower-ranked person whom no rule tells apart"
    moved = int((best.mask > result.mask).sum())
    fault = f"it passes over {count(moved)}" if moved else "it differs from the optimum"
    return f"{fault}, and forgoes {Change(best, result).cost}"
