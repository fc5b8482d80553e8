"""The whole model, for users to read, extend and export."""

import hashlib
import math
from typing import Any, NamedTuple

import numpy as np
import pyomo.core as pyo
from pyomo.core.expr import NPV_UnaryFunctionExpression

from fairopt.errors import InputError
from fairopt.formulation.formulate import Columns, formulate, linear
from fairopt.maths.objective import Objective
from fairopt.problem.problem import Problem

READABLE, RESCALED = (0.1, 1e6), 1e4  # a largest Δ outside this range is rescaled to that size


class Built(NamedTuple):
    """What a model held when it was built."""

    problem: Problem
    signature: bytes

    def __deepcopy__(self, memo: dict) -> Built:
        return self


def build_model(problem: Problem) -> pyo.ConcreteModel:
    """The problem as a plain Pyomo model with `x[id]`, or `x[id, offer]`. `solve` takes it back."""
    program = problem.program
    if moving := [band for band in program.bands if not band.linear]:
        raise InputError(
            f"{moving[0].name} is not linear: the denominator of {moving[0].rate.formula} depends "
            "on the selection. solve(problem) handles it exactly; give it your own constraints as "
            "functions in `constraints`"
        )
    everyone = Columns.one_each(np.arange(len(program.choices)))
    stated = formulate(program.rows, everyone, problem.roster.index.tolist())
    stated.model.gain.expr = _gain(program.objective, stated.x)
    stated.model.built = Built(problem, signature(stated.model, problem))
    return stated.model


def built_in(problem: Problem) -> dict[str, type]:
    """The components that `build_model` makes."""
    rows = ["places", "parity", "limits", *["one_offer"] * problem.choices.several]
    return {"x": pyo.Var, "level": pyo.Var, "gain": pyo.Objective} | dict.fromkeys(
        rows, pyo.Constraint
    )


def _gain(objective: Objective, x: list[Any]) -> Any:
    """Σ Δ·x, in a unit that solvers can read. For leximin, a factor that refuses to be read."""
    if not objective.additive:
        return NPV_UnaryFunctionExpression((0,), "leximin", _refuse) * pyo.quicksum(x)
    readable = math.log(READABLE[0]) < objective.log_unit < math.log(READABLE[1])
    log_unit = 0 if readable else objective.log_unit - math.log(RESCALED)
    return linear(zip(objective.values(log_unit=log_unit).tolist(), x))


def _refuse(_: int) -> float:
    raise InputError(
        "leximin has no single objective that another solver could maximize; "
        "call fairopt.solve(model), or give a finite alpha"
    )


def signature(model: Any, problem: Problem) -> bytes:
    """A hash of the parts that `solve` takes from the problem and not from the model."""
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    names = [name for name, kind in built_in(problem).items() if kind is pyo.Constraint]
    rows = [row for name in names for row in getattr(model, name).values()]
    parts = [(str(part.expr), part.active) for part in objectives + rows]
    levels = [(level.bounds, level.fixed) for level in model.level.values()]
    return hashlib.sha256(repr((parts, levels, int(model.gain.sense))).encode()).digest()
