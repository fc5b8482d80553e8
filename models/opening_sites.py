"""Variables of one's own: people are served only at an open site, and few sites can open.

xᵢ ≤ open_s for each person i at site s, and Σ open_s ≤ K.
"""

from pathlib import Path

import pyomo.environ as pyo

import fairopt

SITES, MOST_OPEN = 5, 3

problem = fairopt.load(Path(__file__).parents[1] / "instances" / "talk.yaml")
site = {person: row % SITES for row, person in enumerate(problem.ids)}  # synthetic

model = fairopt.build_model(problem)
model.sites = pyo.RangeSet(0, SITES - 1)
model.open = pyo.Var(model.sites, domain=pyo.Binary)
model.served = pyo.Constraint(model.candidates, rule=lambda m, i: m.x[i] <= m.open[site[i]])
model.few_sites = pyo.Constraint(expr=sum(model.open.values()) <= MOST_OPEN)

result = fairopt.solve(model)
opened = [s for s in model.sites if model.open[s].value]
print(result.headline(), "Open sites:", *opened)
