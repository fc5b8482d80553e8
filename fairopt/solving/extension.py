"""Read what a user added to a model from `build_model`, and write the answer back into it."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyomo.core as pyo
from pyomo.repn import generate_standard_repn

from fairopt import tuning
from fairopt.errors import InputError, StoppedError
from fairopt.formulation.formulate import Columns
from fairopt.formulation.model import Built, built_in, signature
from fairopt.maths.numbers import Floats, Numbers
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.rules.custom import CustomRule, read
from fairopt.rules.rows import Rows, Unknowns
from fairopt.rules.tally import Pick, Tally
from fairopt.solving.exact.model import ExactModel
from fairopt.solving.monitor import Limits, Monitor

READABLE = (pyo.Var, pyo.Constraint, pyo.Objective, pyo.Block, pyo.Expression, pyo.Suffix)
PASSIVE = (pyo.Param, pyo.Set, pyo.SetOf, pyo.RangeSet, pyo.BuildAction, pyo.BuildCheck)


class Extension:
    """`problem` is the model's problem, with the user's additions as further rules."""

    def __init__(self, model: Any) -> None:
        self._base = _built_from(model)
        self._x, self._levels = list(model.x.values()), list(model.level.values())
        _check_bounds(model)
        ours = {id(getattr(model, name)) for name in built_in(self._base)}
        variables = model.component_data_objects(pyo.Var)
        self._unknowns = _unknowns([v for v in variables if id(v.parent_component()) not in ours])
        self._added = {
            component.name: [constraint for constraint in component.values() if constraint.active]
            for component in model.component_objects(pyo.Constraint, active=True)
            if id(component) not in ours
        }
        families = [self._read([name]) for name in self._added]
        # Constraints that share variables stand or fall together, so they make one rule.
        linked = [rows.name for rows in families if rows.link]
        families = [rows for rows in families if not rows.link]
        self._linked: Rows | None = None
        if linked:
            self._linked = self._read(linked)
            families.append(self._linked)
        rules = [CustomRule(rows.name, (), rows, self._witness) for rows in families]
        lower, upper = np.array([(v.value,) * 2 if v.fixed else v.bounds for v in self._x], float).T
        if not (np.isin([lower, upper], (0, 1)).all() and all(v.is_integer() for v in self._x)):
            raise InputError("model.x must stay binary, and a fixed x needs the value 0 or 1")
        base, person = self._base, self._base.choices.person
        if base.offer is None and not base.promised[person[upper < 1]].any():
            self.problem = base.replace(
                constraints=[*base.constraints, *rules],
                include=[*base.include, *base.ids[person[lower > 0]]],
                exclude=[*base.exclude, *base.ids[person[upper < 1]]],
            )
            return
        # An x is then one offer, or `exclude` would loosen a limit, so the bounds make a rule.
        for name, fixed, value in (("x fixed at 1", lower > 0, 1), ("x fixed at 0", upper < 1, 0)):
            if number := int(fixed.sum()):
                terms = [(1, Tally.total(len(fixed), Numbers(1.0 * fixed)))]
                rules.append(
                    CustomRule(name, (), Rows(name, terms, value * number, value * number))
                )
        self.problem = base.replace(constraints=[*base.constraints, *rules])

    def _read(self, names: list[str]) -> Rows:
        relations = [constraint.expr for name in names for constraint in self._added[name]]
        return read(", ".join(names), relations, self._x, self._unknowns)

    def _witness(self, pick: Pick) -> Floats | None:
        """Values of the user's own variables under which a selection meets their constraints."""
        assert self._linked
        columns, monitor = (
            Columns.one_each(np.arange(0), pick),
            Monitor(self._base.program, Limits()),
        )
        model = ExactModel([self._linked], columns, monitor)
        return model.unknowns[self._unknowns] if model.maximize(np.zeros(0)) else None

    def load(self, result: Result) -> Result:
        for variable, selected in zip(self._x, result.selection.tolist()):
            variable.set_value(int(selected))
        for variable, level in zip(self._levels, _levels(self._base, result.pick), strict=True):
            variable.set_value(level, skip_validation=True)
        own = self._unknowns
        values = self._witness(result.pick) if self._linked else np.clip(0, own.lower, own.upper)
        if values is not None:
            values = np.where(own.integer, np.rint(values), values) + 0.0
            for variable, value in zip(own.variables, values.tolist()):
                if not variable.fixed:
                    variable.set_value(value, skip_validation=True)
        for constraint in chain.from_iterable(self._added.values()):
            if not _holds(constraint):
                raise StoppedError(
                    f"HiGHS cannot keep to {constraint.name}; give your variables units that "
                    "bring its coefficients closer together."
                )
        return result


def _levels(problem: Problem, pick: Pick) -> Iterator[float]:
    """For each variable of `model.level`, in order, a value that suits a selection."""
    for rule in problem.rules:
        for least, most in filter(None, (band.levels(pick) for band in rule.bands)):
            yield (max(float(least), 0) + min(float(most), 1)) / 2
        if isinstance(rule, CustomRule) and rule.family.link and rule.witness:
            own = rule.witness(pick)  # the variables of a model that was solved earlier
            yield from () if own is None else own.tolist()


def _holds(constraint: Any) -> bool:
    """Whether the variables' values meet it, to a small share of the terms that they add up."""
    lower, body, upper = constraint.to_bounded_expression(True)
    repn = generate_standard_repn(body, quadratic=False)
    terms = [repn.constant, *(w * v.value for w, v in zip(repn.linear_coefs, repn.linear_vars))]
    size = sum(map(abs, terms)) + min(map(abs, repn.linear_coefs), default=0)
    slack = tuning.USER_FEASIBILITY * size
    value = math.fsum(terms)
    return (lower is None or value >= lower - slack) and (upper is None or value <= upper + slack)


def _check_bounds(model: Any) -> None:
    for variable in model.component_data_objects(pyo.Var):
        ends = variable.lb, variable.value if variable.fixed else None, variable.ub
        if (given := [end for end in ends if end is not None]) != sorted(given):
            fixed = (
                f"is fixed at {variable.value}, outside" if variable.fixed else "has no value in"
            )
            raise InputError(f"{variable.name} {fixed} its bounds {variable.bounds}")


def _built_from(model: Any) -> Problem:
    built = getattr(model, "built", None)
    if not isinstance(built, Built):
        raise InputError("solve takes a Problem, or a model that build_model made")
    own = built_in(built.problem)
    if (
        not all(isinstance(getattr(model, name, None), kind) for name, kind in own.items())
        or signature(model, built.problem) != built.signature
    ):
        raise InputError(
            "the model's objective or one of its own constraints was changed, and solve takes only "
            f"additions, under other names than {', '.join(own)}; change the rest with "
            "problem.replace(...) and build the model again"
        )
    for component in model.component_objects(active=True):
        if component.ctype not in READABLE + PASSIVE:
            raise InputError(f"{component.name}: state it as linear constraints")
    return built.problem


def _unknowns(variables: list[Any]) -> Unknowns:
    for variable in variables:
        if not (variable.is_integer() or variable.is_continuous()):
            raise InputError(f"{variable.name} must be binary, integer or continuous")
    lower = np.array([-math.inf if v.lb is None else v.lb for v in variables], float)
    upper = np.array([math.inf if v.ub is None else v.ub for v in variables], float)
    integer = np.array([v.is_integer() for v in variables], bool)
    lower, upper = np.where(integer, [np.ceil(lower), np.floor(upper)], [lower, upper])
    return Unknowns("own", lower, upper, integer, variables)
