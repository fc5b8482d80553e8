"""A budget, added to the Pyomo model: Σ costᵢ·xᵢ ≤ B."""

from pathlib import Path

import pyomo.environ as pyo

import fairopt

BUDGET = 250_000

instance = Path(__file__).parents[1] / "instances" / "scholarships.yaml"
problem = fairopt.load(instance).replace(constraints=[])
cost = problem.candidates.set_index("applicant").cost

model = fairopt.build_model(problem)
model.budget = pyo.Constraint(expr=sum(cost[i] * model.x[i] for i in model.candidates) <= BUDGET)

result = fairopt.solve(model)
print(result.headline(), f"It spends {cost[result.selected].sum():,} of {BUDGET:,}.")
