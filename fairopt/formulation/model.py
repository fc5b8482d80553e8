"""The whole model, for users to read, extend and export."""

import hashlib
import math
from typing import Any, NamedTuple

import numpy as np
import pyomo.core as pyo
from pyomo.core.expr import NPV_UnaryFunctionExpression

from fairopt.errors import InputError
from fairopt.formulation.program import Columns, formulate, linear
from fairopt.problem.problem import Problem


class Built(NamedTuple):
    """What a model held when it was built."""

    problem: Problem
    fingerprint: tuple

    def __deepcopy__(self, memo: dict) -> "Built":
        return self


def build_model(problem: Problem) -> pyo.ConcreteModel:
    """The problem as a plain Pyomo model with `model.x[id]`. `solve` takes it back, extended."""
    for rule in problem.parity_rules:
        if moving := [band.rate for band in rule.bands if band.rate.moves]:
            raise InputError(
                f"{rule.name} is not linear: the denominator of {moving[0].formula} depends on the "
                "selection. solve(problem) handles it exactly; give it your own constraints as "
                "functions in `constraints`"
            )
    everyone = Columns.one_each(np.arange(len(problem)))
    program = formulate(problem.rows(), everyone, problem.ids.tolist())
    model = program.model
    model.gain.expr = _gain(problem, program.x)
    for selected, name in ((True, "include"), (False, "exclude")):
        for person in problem.pins(selected).tolist():
            model.rule.add((name, person), program.x[person] == int(selected))
    model.built = Built(problem, fingerprint(model))
    return model


def _gain(problem: Problem, x: list[Any]) -> Any:
    """Σ Δ·x, in a unit that solvers can read. At α = inf, a factor that refuses to be read."""
    merit = problem.merit
    if merit.leximin:
        return NPV_UnaryFunctionExpression((0,), "leximin", _refuse) * pyo.quicksum(x)
    readable = math.log(0.1) < merit.unit < math.log(1e6)
    differential = merit.differential(unit=0 if readable else merit.unit - math.log(1e4))
    return linear(zip(differential.tolist(), x))


def _refuse(_: int) -> float:
    raise InputError(
        "leximin has no single objective that another solver could maximize; "
        "call fairopt.solve(model), or give a finite alpha"
    )


def fingerprint(model: Any) -> tuple:
    """A fingerprint of the parts that `solve` takes from the problem and not from the model."""
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    own = [*objectives, *model.rule.values(), *model.counting.values()]
    bounds = [
        variable.bounds + (variable.fixed,)
        for variable in [*model.count.values(), *model.level.values()]
    ]
    text = repr([(str(part.expr), part.active) for part in own])
    return hashlib.sha256(text.encode()).digest(), int(model.gain.sense), bounds
