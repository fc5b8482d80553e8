"""Choose m of n candidates by alpha-fair welfare, under parity rules, and defend the choice.

Each public name is imported on first use, so that a program pays only for what it calls.
"""

lazy from fairopt.analyses.audit import audit
lazy from fairopt.analyses.compare import compare
lazy from fairopt.analyses.explain import explain
lazy from fairopt.analyses.frontier import frontier
lazy from fairopt.analyses.implied import implied_alpha
lazy from fairopt.analyses.lotteries.find import lottery
lazy from fairopt.analyses.path import alpha_path
lazy from fairopt.analyses.policies import side_by_side
lazy from fairopt.analyses.price import price_of_parity
lazy from fairopt.analyses.reasons import reasons
lazy from fairopt.analyses.refill import refill
lazy from fairopt.analyses.stability import stability
lazy from fairopt.analyses.two_groups import TwoGroups
lazy from fairopt.analyses.verify import verify
lazy from fairopt.display.plots import plot
lazy from fairopt.display.report import report
lazy from fairopt.errors import InfeasibleError, InputError, StoppedError
lazy from fairopt.files.instance import load
lazy from fairopt.files.tables import read_table
lazy from fairopt.formulation.model import build_model
lazy from fairopt.problem.problem import Problem
lazy from fairopt.problem.result import Result, greedy
lazy from fairopt.rules.limit import Limit
lazy from fairopt.rules.parity import Parity
lazy from fairopt.solving.solve import solve

__all__ = [
    "InfeasibleError",
    "InputError",
    "Limit",
    "Parity",
    "Problem",
    "Result",
    "StoppedError",
    "TwoGroups",
    "alpha_path",
    "audit",
    "build_model",
    "compare",
    "explain",
    "frontier",
    "greedy",
    "implied_alpha",
    "load",
    "lottery",
    "plot",
    "price_of_parity",
    "read_table",
    "reasons",
    "refill",
    "report",
    "side_by_side",
    "solve",
    "stability",
    "verify",
]
