"""Choose m of n candidates by alpha-fair welfare, under parity rules, and defend the choice.

Each name is imported on first use, so that a program pays only for what it calls.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "errors": "InputError InfeasibleError StoppedError",
    "problem.problem": "Problem",
    "problem.parity": "Parity",
    "problem.limit": "Limit",
    "problem.result": "Result greedy",
    "files.instance": "load",
    "files.tables": "read_table",
    "formulation.model": "build_model",
    "solving.solve": "solve",
    "analyses.compare": "compare",
    "analyses.price": "price_of_parity",
    "analyses.audit": "audit",
    "analyses.explain": "explain",
    "analyses.verify": "verify",
    "analyses.refill": "refill",
    "analyses.path": "alpha_path",
    "analyses.implied": "implied_alpha",
    "analyses.frontier": "frontier",
    "analyses.two_groups": "TwoGroups",
    "display.plots": "plot",
    "display.report": "report",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'fairopt' has no attribute {name!r}")
    return getattr(import_module(f"fairopt.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
