"""Choose m of n candidates by alpha-fair welfare, under parity rules, and defend the choice.

Each public name is imported on first use, so that a program pays only for what it calls.
"""

lazy from fairopt.analyses.audits.audit import audit
lazy from fairopt.analyses.audits.compare import compare
lazy from fairopt.analyses.audits.stability import stability
lazy from fairopt.analyses.lotteries.find import lottery
lazy from fairopt.analyses.prices.frontier import frontier
lazy from fairopt.analyses.prices.implied import implied_alpha
lazy from fairopt.analyses.prices.path import alpha_path
lazy from fairopt.analyses.prices.policies import side_by_side
lazy from fairopt.analyses.prices.price import price_of_parity
lazy from fairopt.analyses.reasons.explain import explain
lazy from fairopt.analyses.reasons.letters import reasons
lazy from fairopt.analyses.rounds.refill import refill
lazy from fairopt.analyses.rounds.verify import verify
lazy from fairopt.analyses.theory.two_groups import TwoGroups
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
