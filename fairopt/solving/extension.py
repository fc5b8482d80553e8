"""Read what a user added to a model from `build_model`, and write the answer back into it."""

import math
from typing import Any

import numpy as np
import pyomo.core as pyo

from fairopt.errors import InputError
from fairopt.formulation.model import Built, fingerprint
from fairopt.formulation.program import Columns
from fairopt.maths.numbers import Floats
from fairopt.problem.custom import CustomRule, read
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.problem.rows import Pick, Rows, Unknowns
from fairopt.solving.core import Core
from fairopt.solving.watch import Watch

READABLE = (pyo.Var, pyo.Constraint, pyo.Objective, pyo.Block, pyo.Expression, pyo.Suffix)
PASSIVE = (pyo.Param, pyo.Set, pyo.SetOf, pyo.RangeSet, pyo.BuildAction, pyo.BuildCheck)


class Extension:
    """`problem` is the model's problem, with the user's additions as further rules."""

    def __init__(self, model: Any) -> None:
        self._base = _built_from(model)
        self._x = list(model.x.values())
        ours = {
            id(component)
            for component in (model.x, model.count, model.level, model.rule, model.counting)
        }
        variables = model.component_data_objects(pyo.Var)
        self._unknowns = _unknowns([v for v in variables if id(v.parent_component()) not in ours])
        families = [
            read(
                component.name,
                [c.expr for c in component.values() if c.active],
                self._x,
                self._unknowns,
            )
            for component in model.component_objects(pyo.Constraint, active=True)
            if id(component) not in ours
        ]
        # Constraints that share variables stand or fall together, so they make one rule.
        linked = [rows.name for rows in families if rows.link]
        families = [rows for rows in families if not rows.link]
        self._linked: Rows | None = None
        if linked:
            relations = [
                c.expr for n in linked for c in model.find_component(n).values() if c.active
            ]
            self._linked = read(", ".join(linked), relations, self._x, self._unknowns)
            families.append(self._linked)
        rules = [CustomRule(rows.name, (), rows, self._witness) for rows in families]
        lower, upper = np.array([(v.value,) * 2 if v.fixed else v.bounds for v in self._x], float).T
        if not (np.isin([lower, upper], (0, 1)).all() and all(v.is_integer() for v in self._x)):
            raise InputError("model.x must stay binary, and a fixed x needs the value 0 or 1")
        base = self._base
        self.problem = base.replace(
            constraints=[*base.constraints, *rules],
            include=[*base.include, *base.ids[lower > 0]],
            exclude=[*base.exclude, *base.ids[upper < 1]],
        )

    def _witness(self, pick: Pick) -> Floats | None:
        """Values of the user's own variables under which a selection meets their constraints."""
        assert self._linked
        core = Core([self._linked], Columns.one_each(np.arange(0), pick), Watch(self._base))
        return core.unknowns[self._unknowns] if core.maximize(np.zeros(0)) else None

    def load(self, result: Result) -> Result:
        for variable, selected in zip(self._x, result.mask.tolist()):
            variable.set_value(int(selected))
        if self._linked and (values := self._witness(result.pick)) is not None:
            values = np.where(self._unknowns.integer, np.rint(values), values) + 0.0
            for variable, value in zip(self._unknowns.variables, values.tolist()):
                if not variable.fixed:
                    variable.set_value(value, skip_validation=True)
        return result


def _built_from(model: Any) -> Problem:
    built = getattr(model, "built", None)
    if not isinstance(built, Built):
        raise InputError("solve takes a Problem, or a model that build_model made")
    if (
        not all(hasattr(model, n) for n in ("gain", "rule", "counting"))
        or fingerprint(model) != built.fingerprint
    ):
        raise InputError(
            "the model's objective or one of its own constraints was changed, and solve takes only "
            "additions; change the rest with problem.replace(...) and build the model again"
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
    return Unknowns(lower, upper, np.array([v.is_integer() for v in variables], bool), variables)
