"""Changes to one rule, each with a selection found that meets it and all the other rules."""

from collections.abc import Iterable, Iterator
from functools import singledispatch

import numpy as np

from fairopt.errors import Remedy
from fairopt.problem.problem import Problem
from fairopt.rules.bounds import LimitRule
from fairopt.rules.parity import ParityRule
from fairopt.rules.places import Places
from fairopt.rules.rule import Rule
from fairopt.solving.diagnosis.bisection import amended, least_bound
from fairopt.solving.diagnosis.feasibility import FeasibilityOracle
from fairopt.solving.diagnosis.limits import LimitRemedies


@singledispatch
def remedies_for(rule: Rule, problem: Problem, oracle: FeasibilityOracle) -> Iterator[Remedy]:
    """Any rule can be dropped. The kinds below can be loosened instead."""
    if oracle.find(problem.without(rule)):
        yield Remedy(rule.name)


@remedies_for.register
def _other_places(rule: Places, problem: Problem, oracle: FeasibilityOracle) -> Iterator[Remedy]:
    for sign, select in ((-1, {"min": rule.most + 1}), (1, {"min": 1, "max": rule.least - 1})):
        if select["min"] <= select.get("max", len(problem)):
            aim = np.full(rule.choices, float(sign))
            if pick := oracle.find(problem.replace(select=select), aim):
                yield Remedy(rule.name, "select", str(len(pick.choices)))


@remedies_for.register
def _looser_parity(
    rule: ParityRule, problem: Problem, oracle: FeasibilityOracle
) -> Iterator[Remedy]:
    if not oracle.find(problem.without(rule)):
        return
    disparity = rule.parity.disparity
    loosest = oracle.find(amended(problem, rule, **{disparity.key: disparity.loosest}))
    if loosest and (works := rule.measure(loosest)) is not None:
        bound = least_bound(problem, rule, oracle, (rule.parity.bound, works))
        yield Remedy(rule.name, disparity.key, f"{bound:f}")
    else:
        yield Remedy(rule.name)


@remedies_for.register
def _looser_limit(rule: LimitRule, problem: Problem, oracle: FeasibilityOracle) -> Iterator[Remedy]:
    if oracle.find(problem.without(rule)):
        yield from _or_else(LimitRemedies(problem, rule, oracle), Remedy(rule.name))


def _or_else(remedies: Iterable[Remedy], last_resort: Remedy) -> Iterator[Remedy]:
    """One at a time, so that those already found are kept if time runs out."""
    remedies = iter(remedies)
    yield next(remedies, last_resort)
    yield from remedies
