"""Check a saved list against its problem, trusting nothing in it."""

import math
from contextlib import suppress

import numpy as np

from fairopt.analyses.next_round import keeping
from fairopt.analyses.prices.price import Change
from fairopt.analyses.rounds.figures import figures_of_the_list, figures_of_the_solve
from fairopt.analyses.rounds.findings import OTHER_TICKETS, Examination, gap_is_false
from fairopt.analyses.rounds.optimality import could_be_optimal
from fairopt.analyses.rounds.sameness import differing_keys, settings_of
from fairopt.errors import InfeasibleError, OutOfTime, some
from fairopt.files.saved import saved_selection
from fairopt.inputs.spec import Spec
from fairopt.problem.problem import Problem
from fairopt.problem.record import Record, as_keys
from fairopt.problem.result import Result, Round
from fairopt.problem.roster import as_index
from fairopt.solving.solve import optimum
from fairopt.summary import count
from fairopt.tuning import GAP


class ListCheck(Examination):
    def in_full(self, problem: Problem, saved: Record) -> None:
        """With its inputs, its settings and its figures."""
        self.inputs(problem, saved)
        if (other := other_settings(problem, saved)) == {"seed"} and _redrawn(problem, saved):
            self.note("same seed", None, OTHER_TICKETS)
        else:
            self.differences("same settings", other)
        result, best = self.decision(problem, saved)
        agree = dict(figures_of_the_list(result, saved))
        if best and self.verification.status != "wrong":
            agree |= figures_of_the_solve(best, saved, self.limits.seconds_left)
        self.figures("figures as recorded", agree, saved)

    def old_refill(self, unpinned: Problem, saved: Record) -> None:
        """It is no hand-picked list if the same withdrawals from the optimum lead to it."""
        gone = [as_index(saved["settings"].get("exclude", ()))]
        first = again = self._best(unpinned, GAP, self.limits.seconds_left)
        if first:
            problem = keeping(unpinned, Round(first, gone[0], None, False).held, gone, moves=False)
            again = self._best(problem, GAP, self.limits.seconds_left)
        for solved in filter(None, (first, again)):
            self._note_other_tickets(solved)
        proven = first and again and first.status == again.status == "optimal"
        if not (proven and again and set(again.selected.astype(str)) == set(saved["selected"])):
            why = "it is a refill of format 1, which keeps no earlier rounds"
            self.missing(why, "verify each result before it, and see that its offers stood")

    def _best(self, problem: Problem, gap: float, seconds: float) -> Result | None:
        """The optimum, or the best list that is found in time; None if there is none."""
        with suppress(InfeasibleError, OutOfTime):
            return optimum(problem, seconds, gap, explain=False)
        return None

    def decision(self, problem: Problem, saved: Record) -> tuple[Result, Result | None]:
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


def other_settings(problem: Problem, saved: Record) -> set[str]:
    same_seed = problem.seed == saved["seed"] == saved["settings"].get("seed", problem.seed)
    differing = differing_keys(settings_of(problem), saved["settings"]) - {"seed"}
    return differing if same_seed else differing | {"seed"}


def _redrawn(problem: Problem, saved: Record) -> bool:
    """Whether cells that the hash does not cover may have given other tickets."""
    lottery = problem.lottery
    seeds = saved["settings"].get("seed"), saved["seed"]  # a later round is given the first's
    if lottery.rows is None or lottery.given_seed not in seeds:
        return False
    return saved["format"] > 1 and (lottery.given_seed is not None or lottery.seed != saved["seed"])


def _refutes(best: Result, result: Result, saved: Record, gap: float) -> bool:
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
