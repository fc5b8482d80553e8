"""Paths, and seeded synthetic candidates."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

import fairopt
from fairopt.solving.monitor import Limits, Monitor
from fairopt.solving.presolve import presolve
from fairopt.solving.subproblem import Subproblem

ROOT = Path(__file__).parents[1]
INSTANCES = ROOT / "instances"
DATA = ROOT.parent / "shared" / "data"
TALK = INSTANCES / "talk.yaml"


def people(n, seed=0, groups=3, unit=1.0):
    """Groups differ in benefit and base, and costs rise with the benefit."""
    random = np.random.default_rng(seed)
    shares = np.linspace(3, 1, groups)
    group = random.choice(groups, n, p=shares / shares.sum())
    level, sex = group / max(groups - 1, 1), random.integers(2, size=n)
    benefit = random.uniform(0.2, 1.5, n) * (1 - 0.45 * level) * (1 + 0.2 * sex)
    chance = (0.25 + 0.45 * benefit - 0.15 * level + random.normal(0, 0.1, n)).clip(0.02, 0.98)
    return pd.DataFrame(
        {
            "benefit": unit * benefit,
            "base": unit * random.lognormal(0.7 - 0.4 * level, 0.4),
            "group": np.array([f"g{g:02}" for g in range(groups)])[group],
            "sex": np.array(["f", "m"])[sex],
            "chance": chance.round(2),
            "qualified": (random.random(n) < chance).astype(int),
            "cost": (1000 * benefit * random.uniform(0.6, 1.4, n)).round(2),
            "household": random.integers(max(int(n / 2.5), 1), size=n),
            "age": random.integers(18, 60, n),
        }
    )


def dp(tolerance, **keys):
    return fairopt.Parity("demographic_parity", tolerance=tolerance, **keys)


def captains(data):
    """The benefit is a proxy: the exam score."""
    frame = pd.read_csv(data / "ricci.csv").query("Position == 'Captain'")
    return frame.assign(benefit=frame.Combine)


def subproblem(problem, gap=0.0):
    """The root of a problem's search, for testing one part of the solver alone."""
    program = problem.program
    domain = presolve(program.rows, program.choices)
    return Subproblem(program, program.rows, domain, gap, True, Monitor(program, Limits()))


def selections(problem):
    """Every selection that meets the rules of a small problem, by the rules' own exact checks."""
    every = map(np.array, itertools.product([False, True], repeat=len(problem.program.choices)))
    sized = (x for x in every if problem.places.least <= x.sum() <= problem.places.most)
    return [x for x in sized if not problem.program.broken_rule(x)]
