"""One offline, printable HTML file that tells a board what was decided, and at what price."""

import base64
import io
import json
import math
import os
from concurrent.futures import Executor
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from fairopt.analyses.audit import audit
from fairopt.analyses.batch import POINT_SECONDS, spread
from fairopt.analyses.frontier import frontier
from fairopt.analyses.implied import implied_alpha
from fairopt.analyses.path import alpha_path
from fairopt.analyses.price import Change, price_of
from fairopt.display.plots import HEADLINE_RATES, figure
from fairopt.errors import InputError
from fairopt.files.disk import check_output, replacing
from fairopt.maths.rates import RATES
from fairopt.problem.problem import Problem
from fairopt.problem.record import record
from fairopt.problem.result import Result
from fairopt.rules.limit import LimitRule
from fairopt.rules.parity import ParityRule
from fairopt.solving.progress import ProgressOption
from fairopt.solving.solve import optimum
from fairopt.summary import Titled, cell, count, plain, visible
from fairopt.tuning import GAP

MOST_ROWS = 60


def report(
    problem: Problem,
    path: str | os.PathLike,
    *,
    names: bool = False,
    time_limit: float | None = POINT_SECONDS,
    executor: Executor | None = None,
    progress: ProgressOption = None,
) -> Path:
    """Solve, analyse, and write the report to `path`. It names people only with `names`.

    `time_limit` applies to each point of its charts.
    """
    path = Path(path)
    shared: dict[str, Any] = {"executor": executor, "progress": progress, "time_limit": time_limit}
    check_output(path, (".html", ".htm"), problem.table.files)
    result = optimum(problem)
    facts: dict[str, Any] = {"problem": problem, "result": result, "audit": audit(problem, result)}
    without = [problem.without(rule) for rule in problem.side_rules]
    facts["rules"] = _rules(result, spread(optimum, without, executor, progress))
    if problem.parity:
        price = facts["price"] = price_of(result)
        dearest = price.by_rule.gain_lost.fillna(0).idxmax()
        facts["frontier"] = frontier(problem, dearest, points=12, **shared)
    with suppress(InputError):  # without positive utilities there is no path, as the report says
        free = problem.without(*problem.parity_rules)
        facts["path"] = alpha_path(problem, max_alpha=_reach(problem), points=16, **shared)
        if problem.parity and not free.side_rules:
            facts["implied"] = implied_alpha(problem)
    page = _template().render(
        facts, names=names, record=_record(problem, names), file=_instance(problem)
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return path


def _reach(problem: Problem) -> float:
    return max(3, problem.alpha) if math.isfinite(problem.alpha) else 10


def _rules(result: Result, without: list[Result]) -> pd.DataFrame:
    """A rule binds if the selection would be better without it."""
    problem, rows = result.problem, {}
    for rule, free in zip(problem.side_rules, without):
        check = rule.check(result.pick)
        change, asks, reached = Change(free, result), check.requires, cell(check.value)
        if isinstance(rule, ParityRule):
            asks, reached = _in_words(rule), _percent(check.value)
        elif isinstance(rule, LimitRule) and rule.limit.is_share:
            reached = _percent(check.value)
        within_gap = result.gap and change.share_of_gain <= GAP
        binds = problem.objective.compare(free.mask, result.mask) > 0 and not within_gap
        rows[rule.name] = asks, reached, binds, _cost(change) if binds else "nothing"
    columns = ["asks for", "reached", "binds", "cost"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("rule")


def _in_words(rule: ParityRule) -> str:
    parity = rule.parity
    rates = " and ".join(rate.name.replace("_", " ") for rate in rule.rates)
    other = "the overall one" if parity.against == "overall" else "any other's"
    bound = f"{float(100 * parity.bound):g}"
    if parity.ratio is None:
        return f"each group's {rates} within {bound} percentage points of {other}"
    return f"each group's {rates} and {other} in a ratio of at least {bound}%"


def _cost(change: Change) -> str:
    return (
        change.cost
        if math.isnan(change.share_of_gain)
        else f"{_percent(change.share_of_gain)} of the gain"
    )


def _percent(share: float) -> str:
    if math.isnan(share):
        return "undefined"
    return "under 0.01%" if 0 < share < 1e-4 else f"{share:.2%}" if share < 0.1 else f"{share:.1%}"


def _record(problem: Problem, names: bool) -> dict[str, Any]:
    saved = plain(record(problem))
    settings = saved["settings"]
    if not names:
        settings |= {
            key: count(len(settings[key])) for key in ("include", "exclude") if key in settings
        }
    saved["settings"] = "\n".join(
        f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in settings.items()
    )
    return saved


def _instance(problem: Problem) -> str | None:
    return next((f.name for f in problem.table.files if f.suffix in (".yaml", ".yml")), None)


def _table(frame: pd.DataFrame, shown: int = MOST_ROWS) -> Titled:
    rates = {name: frame[name].map(_percent) for name in frame if name in RATES}
    return Titled("", frame.assign(**rates), shown=shown)


def _image(result: Any) -> str:
    drawing = io.BytesIO()
    figure(result).savefig(drawing, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(drawing.getvalue()).decode()


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"cell": cell, "people": count, "percent": _percent, "visible": visible}
    environment.filters |= {"table": _table, "image": _image, "cost": _cost, "whole": "{:,}".format}
    environment.globals |= {
        "headline_rates": HEADLINE_RATES,
        "spaced": lambda name: name.replace("_", " "),
    }
    return environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
