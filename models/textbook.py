"""Alpha-fair selection as a textbook states it. It imports nothing from fairopt.

It is the baseline of the tests and the benchmarks. It is right where the differentials are near 1
and close together; README.md says where it goes wrong.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pyomo.environ as pyo


def differentials(benefit: np.ndarray, base: np.ndarray, alpha: float) -> np.ndarray:
    """Δᵢ: what selecting person i adds to welfare."""
    if alpha == 1:
        return np.log(benefit + base) - np.log(base)
    return ((benefit + base) ** (1 - alpha) - base ** (1 - alpha)) / (1 - alpha)


def textbook_model(
    differential: Sequence[float],
    places: tuple[int, int],
    parity: Sequence[tuple[Sequence[Sequence[int]], float]] = (),
    limits: Sequence[tuple[Iterable[int], Iterable[float], float]] = (),
) -> pyo.ConcreteModel:
    """A parity rule is (groups of people, tolerance); a limit is (people, their weights, most)."""
    model = pyo.ConcreteModel("alpha-fair selection")
    model.people = pyo.RangeSet(0, len(differential) - 1, doc="i")
    model.bands = pyo.Set(initialize=range(len(parity)), doc="r")
    model.groups = pyo.Set(
        initialize=[(r, g) for r in model.bands for g in range(len(parity[r][0]))], dimen=2
    )
    model.x = pyo.Var(model.people, domain=pyo.Binary, doc="xᵢ")
    model.level = pyo.Var(model.bands, bounds=(0, 1), doc="Lᵣ")

    @model.Objective(sense=pyo.maximize)
    def gain(m: pyo.Model) -> pyo.Expression:
        return pyo.quicksum(float(differential[i]) * m.x[i] for i in m.people)

    @model.Constraint()
    def select(m: pyo.Model) -> pyo.Expression:
        return pyo.inequality(places[0], pyo.quicksum(m.x.values()), places[1])

    @model.Constraint(model.groups)
    def band(m: pyo.Model, r: int, g: int) -> pyo.Expression:
        members, tolerance = parity[r][0][g], parity[r][1]
        above_level = pyo.quicksum(m.x[i] for i in members) - len(members) * m.level[r]
        return pyo.inequality(0, above_level, tolerance * len(members))

    @model.Constraint(range(len(limits)))
    def limit(m: pyo.Model, k: int) -> pyo.Expression:
        people, weights, most = limits[k]
        return pyo.quicksum(float(w) * m.x[i] for i, w in zip(people, weights)) <= most

    return model


def solve(model: pyo.ConcreteModel, gap: float = 0) -> list[int]:
    """The people selected."""
    pyo.SolverFactory("highs").solve(model, options={"mip_rel_gap": gap, "mip_abs_gap": 0})
    return [i for i in model.people if model.x[i].value > 0.5]


if __name__ == "__main__":
    benefits = np.array([1.5, 1.4, 1.3, 1.2, 1.1, 1, 0.9, 0.8, 0.7, 0.6, 1, 0.8, 0.6, 0.4, 0.2])
    bases = np.array([2.0] * 10 + [1.0] * 5)
    exact_parity = [range(10), range(10, 15)], 0
    print(solve(textbook_model(differentials(benefits, bases, 2), (9, 9), [exact_parity])))
