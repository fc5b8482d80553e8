"""A minimal set of rules that cannot hold together, with remedies for each."""

from contextlib import suppress

from fairopt.errors import InfeasibleError, Remedy, StoppedError
from fairopt.problem.problem import Problem
from fairopt.rules.bounds import LimitRule
from fairopt.rules.rule import Rule
from fairopt.solving.diagnosis.feasibility import FeasibilityOracle
from fairopt.solving.diagnosis.remedies import remedies_for
from fairopt.solving.monitor import Limits


def _order_of_trial(problem: Problem) -> list[Rule]:
    """Without `exclude`, a limit with `min: all` would take more people, so then it goes last."""
    grows = any(isinstance(rule, LimitRule) and rule.limit.takes_all for rule in problem.rules)
    first = [rule for rule in problem.rules if grows and rule.key == ("exclude",)]
    return [*first, *(rule for rule in problem.rules if rule not in first)][::-1]


def diagnose(problem: Problem, seconds: float) -> InfeasibleError:
    """A deletion filter, since HiGHS's own finds nothing where only integrality is at fault.

    Invariant: the rules in `conflict` cannot all hold.
    """
    clock, oracle, conflict = Limits(seconds), FeasibilityOracle(), list(problem.rules)
    remedies: list[Remedy] = []
    try:
        for left, rule in zip(range(len(conflict), 0, -1), _order_of_trial(problem)):
            oracle.allow(clock.seconds_left / (left + 2))
            rest = [other for other in conflict if other is not rule]
            with suppress(StoppedError):
                if not oracle.find(problem.without(*set(problem.rules) - set(rest))):
                    conflict = rest
        for left, rule in zip(range(len(conflict), 0, -1), reversed(conflict)):
            oracle.allow(clock.seconds_left / left, questions=3)
            with suppress(StoppedError):
                remedies.extend(remedies_for(rule, problem, oracle))
    except KeyboardInterrupt:
        oracle.cut_short = "was interrupted"
    return InfeasibleError([rule.name for rule in conflict], remedies, oracle.cut_short)
