"""The textbook model in three general solvers. Each runs in a process of its own, as OR-Tools and
highspy clash: `peers.py SOLVER FAMILY N` says "ready", then prints its seconds and its selection.
"""

import json
import sys
import time
from fractions import Fraction
from itertools import permutations

import numpy as np
import textbook
from families import budget, instance

GAP = 1e-6


def textbook_data(frame, keys):
    delta = textbook.differentials(frame.benefit.to_numpy(), frame.base.to_numpy(), keys["alpha"])
    select = keys["select"]
    places = (select["min"], select["max"]) if isinstance(select, dict) else (select, select)
    parity = []
    for rule in keys["parity"]:
        odds = rule["metric"] == "equalized_odds"
        for _, part in frame.groupby("qualified") if odds else [(None, frame)]:
            groups = part.groupby(rule.get("by", "group")).groups.values()
            parity.append(([members.tolist() for members in groups], rule["tolerance"]))
    limits = [row for rule in keys.get("constraints", []) for row in _limits(frame, rule)]
    return delta, places, parity, limits


def _limits(frame, rule):
    rule = budget(frame) if callable(rule) else rule
    if "sum" in rule:
        yield frame.index.tolist(), frame[rule["sum"]].tolist(), rule["max"]
    elif "per" in rule:
        for members in frame.groupby(rule["per"]).indices.values():
            yield members.tolist(), [1] * len(members), rule["max"]
    else:
        ((column, wanted),) = rule["where"].items()
        inside = (
            frame[column] <= wanted["max"] if isinstance(wanted, dict) else frame[column] == wanted
        )
        yield frame.index[inside].tolist(), [-1] * inside.sum(), -rule["min"]


def highs(frame, keys):
    return textbook.solve(textbook.textbook_model(*textbook_data(frame, keys)), GAP)


def scip(frame, keys):
    from pyscipopt import Model, quicksum

    delta, places, parity, limits = textbook_data(frame, keys)
    model = Model()
    model.hideOutput()
    model.setParam("limits/gap", GAP)
    x = [model.addVar(vtype="B", obj=d) for d in delta.tolist()]
    model.setMaximize()
    model.addCons(places[0] <= (quicksum(x) <= places[1]))
    bilinear = any(rule["metric"] == "predictive_parity" for rule in keys["parity"])
    for groups, tolerance in parity:
        level = model.addVar(ub=1)
        for members in groups:
            above, below = quicksum(x[i] for i in members), len(members)
            if bilinear:
                below = model.addVar(vtype="I", lb=1, ub=len(members))
                model.addCons(below == above)
                above = quicksum(x[i] for i in np.array(members)[frame.qualified[members] == 1])
            model.addCons(above >= below * level)
            model.addCons(above <= below * (level + tolerance))
    for members, weights, most in limits:
        model.addCons(quicksum(w * x[i] for i, w in zip(members, weights)) <= most)
    model.optimize()
    solution = model.getBestSol()
    return [i for i, variable in enumerate(x) if solution[variable] > 0.5]


def cp_sat(frame, keys):
    """It takes only integers: differentials to nine digits, cents, and parity between pairs."""
    from ortools.sat.python import cp_model

    delta, places, parity, limits = textbook_data(frame, keys)
    model, total = cp_model.CpModel(), cp_model.LinearExpr.weighted_sum
    x = [model.new_bool_var("") for _ in delta]
    model.maximize(total(x, np.rint(1e9 * delta / abs(delta).max()).astype(int).tolist()))
    model.add_linear_constraint(total(x, [1] * len(x)), *places)
    for groups, tolerance in parity:
        counts = [(model.new_int_var(0, len(members), ""), len(members)) for members in groups]
        for (count, size), members in zip(counts, groups):
            model.add(count == total([x[i] for i in members], [1] * size))
        for (k, n), (j, m) in permutations(counts, 2):
            model.add(m * k - n * j <= int(Fraction(str(tolerance)) * n * m))
    for members, weights, most in limits:
        cents = [round(100 * weight) for weight in weights]
        model.add(total([x[i] for i in members], cents) <= round(100 * most))
    solver = cp_model.CpSolver()
    solver.parameters.relative_gap_limit = GAP
    solver.solve(model)
    return [i for i, variable in enumerate(x) if solver.value(variable)]


PEERS = {
    "SCIP": (scip, "pyscipopt"),
    "HiGHS": (highs, "highspy"),
    "CP-SAT": (cp_sat, "ortools.sat.python.cp_model"),
}

if __name__ == "__main__":
    (solve, library), problem = PEERS[sys.argv[1]], instance(sys.argv[2], int(sys.argv[3]))
    __import__(library)
    print("ready", flush=True)
    start = time.perf_counter()
    selected = solve(*problem)
    print(json.dumps([time.perf_counter() - start, selected]))
