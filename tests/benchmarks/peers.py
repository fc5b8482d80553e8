"""The textbook model in three general solvers. Each runs in a process of its own, as OR-Tools and
highspy clash: `peers.py SOLVER FAMILY N` says "ready", then prints its seconds and the rows chosen.
"""

import json
import math
import sys
import time
from fractions import Fraction
from itertools import permutations

import numpy as np
import pyomo.environ as pyo
import textbook
from families import budget, instance

GAP = 1e-6


def differentials(frame, keys):
    """Scaled so that the largest is 100, since tiny ones mislead any solver."""
    delta = textbook.differentials(frame.benefit.to_numpy(), frame.base.to_numpy(), keys["alpha"])
    return delta if keys["alpha"] == 0 else 100 * delta / abs(delta).max()


def limits(frame, keys):
    """(rows of the table, their weights, least, most)."""
    select, everyone = keys["select"], np.ones(len(frame))
    places = (select["min"], select["max"]) if isinstance(select, dict) else (select, select)
    yield np.arange(len(frame)), everyone, *places
    rules = [budget(frame) if callable(rule) else rule for rule in keys.get("constraints", [])]
    for rule in rules + [{"per": "id", "max": 1}] * ("offer" in keys):
        weight = frame[rule["sum"]].to_numpy() if "sum" in rule else everyone
        least, most = rule.get("min", -math.inf), rule.get("max", math.inf)
        for column, wanted in rule.get("where", {}).items():
            inside = (
                frame[column] <= wanted["max"]
                if isinstance(wanted, dict)
                else frame[column] == wanted
            )
            weight = weight * inside.to_numpy()
        if "mean" in rule:
            weight, least = frame[rule["mean"]].to_numpy() - least, 0
        elif isinstance(least, str):
            weight, least = weight - float(least[:-1]) / 100, 0
        by = rule.get("per") or rule.get("within")
        parts = frame.groupby(by).indices if by else {0: np.arange(len(frame))}
        for part, rows in parts.items():
            if len(rows) > 1 or most != 1:
                ends = (end[part] if isinstance(end, dict) else end for end in (least, most))
                yield rows, weight[rows], *ends


def bands(frame, keys):
    """(rule, groups). A group is its rows, their weights, and its denominator if it is fixed."""
    once = ~frame.id.duplicated().to_numpy() if "offer" in keys else np.ones(len(frame), bool)
    for rule in keys["parity"]:
        q = frame.qualified.to_numpy(float)
        rates = {"demographic_parity": [q * 0 + 1], "equalized_odds": [q, 1 - q]}
        moves, groups = (
            rule["metric"] == "predictive_parity",
            frame.groupby(rule.get("by", "group")),
        )
        for w in rates.get(rule["metric"], [q]):
            parts = [(rows, w[rows], w[rows] @ once[rows]) for rows in groups.indices.values()]
            yield rule, [(rows, w, None if moves else d) for rows, w, d in parts if moves or d]


def total(add, x, rows, weights):
    return add(w * x[i] for i, w in zip(rows.tolist(), weights.tolist()) if w)


def in_band(rule, above, below, level):
    if "ratio" in rule:
        return above >= rule["ratio"] * below * level, above <= below * level
    return above >= below * level, above <= below * (level + rule["tolerance"])


def highs(frame, keys):
    model = pyo.ConcreteModel()
    model.x = x = pyo.Var(range(len(frame)), domain=pyo.Binary)
    model.level, model.rows = pyo.VarList(bounds=(0, 1)), pyo.ConstraintList()
    gain = total(pyo.quicksum, x, np.arange(len(frame)), differentials(frame, keys))
    model.gain = pyo.Objective(expr=gain, sense=pyo.maximize)
    for rows, weights, least, most in limits(frame, keys):
        model.rows.add((least, total(pyo.quicksum, x, rows, weights), most))
    for rule, groups in bands(frame, keys):
        level = model.level.add()
        for rows, weights, below in groups:
            for row in in_band(rule, total(pyo.quicksum, x, rows, weights), float(below), level):
                model.rows.add(row)
    pyo.SolverFactory("highs").solve(model, options={"mip_rel_gap": GAP, "mip_abs_gap": 0})
    return [i for i in x if x[i].value > 0.5]


def highs_matrix(frame, keys):
    """The same model without Pyomo, where the rates have fixed denominators and a tolerance."""
    import highspy

    n, model = len(frame), highspy.Highs()
    for option, value in {"output_flag": False, "mip_rel_gap": GAP, "mip_abs_gap": 0.0}.items():
        model.setOptionValue(option, value)
    x = np.arange(n, dtype=np.int32)
    model.addVars(n, np.zeros(n), np.ones(n))
    model.changeColsIntegrality(n, x, np.ones(n, np.uint8))
    model.changeColsCost(n, x, -differentials(frame, keys).astype(float))
    for rows, weights, least, most in limits(frame, keys):
        model.addRow(least, most, len(rows), rows, weights)
    for level, (rule, groups) in enumerate(bands(frame, keys), n):
        model.addVar(0, 1)
        for rows, weights, below in groups:
            columns, weights = np.append(rows, level), np.append(weights, -below)
            model.addRow(0, below * rule["tolerance"], len(columns), columns, weights)
    model.run()
    return np.flatnonzero(np.array(model.getSolution().col_value[:n]) > 0.5).tolist()


def scip(frame, keys):
    from pyscipopt import Model, quicksum

    model = Model()
    model.hideOutput()
    model.setParam("limits/gap", GAP)
    x = [model.addVar(vtype="B", obj=d) for d in differentials(frame, keys).tolist()]
    model.setMaximize()
    for rows, weights, least, most in limits(frame, keys):
        model.addCons(max(least, -1e20) <= (total(quicksum, x, rows, weights) <= min(most, 1e20)))
    for rule, groups in bands(frame, keys):
        level = model.addVar(ub=1)
        for rows, weights, below in groups:
            if below is None:
                below = model.addVar(vtype="I", lb=1, ub=len(rows))
                model.addCons(below == quicksum(x[i] for i in rows))
            for row in in_band(rule, total(quicksum, x, rows, weights), below, level):
                model.addCons(row)
    model.optimize()
    solution = model.getBestSol()
    return [i for i, variable in enumerate(x) if solution[variable] > 0.5]


def cp_sat(frame, keys):
    """It takes only integers: differentials to nine digits, hundredths, and parity by pairs."""
    from ortools.sat.python import cp_model

    model, delta = cp_model.CpModel(), differentials(frame, keys)
    x = [model.new_bool_var("") for _ in delta]

    def whole(rows, weights):
        return cp_model.LinearExpr.weighted_sum(
            [x[i] for i in rows], np.rint(weights).astype(int).tolist()
        )

    model.maximize(whole(range(len(x)), delta * (1e7 if keys["alpha"] else 1)))
    for rows, weights, *ends in limits(frame, keys):
        model.add_linear_constraint(
            whole(rows, 100 * weights), *(round(np.clip(100 * e, -1e15, 1e15)) for e in ends)
        )
    for rule, groups in bands(frame, keys):
        unit = 100 if any((weights % 1).any() for _, weights, _ in groups) else 1
        sums = [(model.new_int_var(0, round(unit * d), ""), round(unit * d)) for *_, d in groups]
        for (count, _), (rows, weights, _) in zip(sums, groups):
            model.add(count == whole(rows, unit * weights))
        for (k, n), (j, m) in permutations(sums, 2):
            if "ratio" in rule:
                model.add(round(10 * rule["ratio"]) * m * k <= 10 * n * j)
            else:
                model.add(m * k - n * j <= int(Fraction(str(rule["tolerance"])) * n * m))
    solver = cp_model.CpSolver()
    solver.parameters.relative_gap_limit = GAP
    solver.solve(model)
    return [i for i, variable in enumerate(x) if solver.value(variable)]


PEERS = {
    "SCIP": (scip, "pyscipopt"),
    "HiGHS": (highs, "highspy"),
    "HiGHS on the matrix": (highs_matrix, "highspy"),
    "CP-SAT": (cp_sat, "ortools.sat.python.cp_model"),
}

if __name__ == "__main__":
    (solve, library), problem = PEERS[sys.argv[1]], instance(sys.argv[2], int(sys.argv[3]))
    __import__(library)
    print("ready", flush=True)
    start = time.perf_counter()
    selected = solve(*problem)
    print(json.dumps([time.perf_counter() - start, selected]))
