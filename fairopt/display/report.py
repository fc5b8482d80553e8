"""One offline, printable HTML file that tells a board what was decided, and at what price."""

import base64
import datetime
import io
import json
import math
import os
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from fairopt.analyses.audits.audit import audit
from fairopt.analyses.audits.stability import Stability
from fairopt.analyses.batch import POINT_SECONDS, spread
from fairopt.analyses.lotteries.draw import Draw
from fairopt.analyses.lotteries.lottery import Lottery
from fairopt.analyses.next_round import Kept
from fairopt.analyses.prices.frontier import frontier
from fairopt.analyses.prices.implied import implied_alpha
from fairopt.analyses.prices.path import alpha_path
from fairopt.analyses.prices.price import Price, price_of
from fairopt.analyses.rounds.in_force import in_force, rounds_up_to
from fairopt.display import words
from fairopt.display.disclosure import Disclosure
from fairopt.display.plots import HEADLINE_RATES, Chances, Firmness, Marks, figure
from fairopt.display.tables import amount, columns_of, share
from fairopt.errors import InputError, OutOfTime
from fairopt.files.disk import check_output, replacing
from fairopt.problem.problem import Problem
from fairopt.problem.record import record
from fairopt.problem.result import Result
from fairopt.solving.memory import remembering
from fairopt.solving.progress import ProgressOption
from fairopt.solving.solve import proven
from fairopt.summary import cell, count, plain, spaced, visible


@remembering()
def report(
    problem: Problem | Result | Stability | Lottery,
    path: str | os.PathLike,
    *,
    names: bool = False,
    title: str | None = None,
    keep: Kept | None = None,
    time_limit: float | None = POINT_SECONDS,
    executor: Executor | None = None,
    progress: ProgressOption = None,
) -> Path:
    """Write the report on `solve(problem)`, on a Result, or on the saved `keep`, to `path`.

    A `Stability` adds its section to the report on its list, and a `Lottery` has its own report.
    It names people only with `names`. `time_limit` applies to each solve.
    """
    path, stability = Path(path), problem if isinstance(problem, Stability) else None
    subject = problem.result if isinstance(problem, Stability) else problem
    given = subject if isinstance(subject, Problem) else subject.problem
    check_output(path, (".html", ".htm"), given.table.files)
    shared = {"executor": executor, "progress": progress, "time_limit": time_limit}
    facts: dict[str, Any]
    page, facts = "lottery.html", {"lottery": subject}
    result = subject.best if isinstance(subject, Lottery) else in_force(subject, keep, time_limit)
    disclosure = Disclosure(result.problem, names)
    if isinstance(result, Draw):
        page, facts = "draw.html", _of_a_draw(result, names, time_limit)
    elif not isinstance(subject, Lottery):
        page, facts = "report.html", _of_a_list(result, disclosure, shared)
    facts |= {"problem": result.problem, "result": result, "disclosure": disclosure}
    file, today = _instance(given), datetime.date.today()
    title = title or "Selection report" + (f": {spaced(Path(file).stem)}" if file else "")
    facts |= {"title": title, "date": today, "file": file, "names": names, "stability": stability}
    draws = [round.record for round in result.earlier if "lottery" in round.record]
    facts["draws"] = draws + ([result.record] if isinstance(result, Draw) else [])
    # The codes of a lottery come from the seed, which may therefore be a secret.
    secret = "seed" in result.problem.settings.keys_given() and (page != "report.html" or draws)
    facts["seed"] = "private" if secret else result.problem.seed
    recorded = _record(result.problem, names, facts["seed"])
    text = _template(page, given).render(facts, record=recorded)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
    return path


def _of_a_list(result: Result, disclosure: Disclosure, shared: dict[str, Any]) -> dict[str, Any]:
    problem, seconds = result.problem, shared["time_limit"]
    facts: dict[str, Any] = {"audit": disclosure.audit(audit(problem, result))}
    without = [problem.without(rule) for rule in problem.side_rules]
    solving = partial(proven, time_limit=seconds)
    optima = spread(solving, without, shared["executor"], shared["progress"])
    facts["rules"] = words.rules(result, optima, disclosure)
    first = facts["first"] = _first_round(result, seconds) if result.earlier else None
    hidden = any(map(disclosure.hides, problem.parity_rules))
    if problem.parity:
        price = facts["price"] = _price(result, seconds)
        if first and first.status == "optimal" and first.problem.parity:
            facts["first_price"] = _price(first, seconds)
        if not hidden:
            facts["frontier"] = frontier(problem, price.dearest.name, points=12, **shared)
    with suppress(InputError):  # without positive utilities there is no path, as the report says
        free = problem.without(*problem.parity_rules)
        varied = free if hidden else problem
        facts["path"] = alpha_path(varied, max_alpha=_reach(problem), points=16, **shared)
        if varied.parity and not free.side_rules:
            facts["implied"] = implied_alpha(problem)
    return facts


def _of_a_draw(draw: Draw, names: bool, seconds: float | None) -> dict[str, Any]:
    first = _first_round(draw, seconds)
    draw = first if isinstance(first, Draw) else draw
    return {"chances": Chances(draw, draw.urn, Disclosure(draw.problem, names).shown)}


def _first_round(result: Result, seconds: float | None) -> Result | None:
    first = rounds_up_to(result, time_limit=seconds)[0]
    return None if first.earlier else first


def _price(result: Result, seconds: float | None) -> Price:
    price = price_of(result, time_limit=seconds)
    if "stopped" in (price.status, *price.by_rule.status):
        raise OutOfTime("Stopped: the price of parity was not proven in time.")
    return price


def _reach(problem: Problem) -> float:
    return max(3, problem.alpha) if math.isfinite(problem.alpha) else 10


def _record(problem: Problem, names: bool, seed: int | str) -> dict[str, Any]:
    saved = plain(record(problem))
    settings = saved["settings"]
    if "seed" in settings:
        settings["seed"] = seed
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


def _image(result: Any) -> str:
    drawing = io.BytesIO()
    figure(result).savefig(drawing, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(drawing.getvalue()).decode()


def _template(name: str, problem: Problem) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fairopt", "display"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell, "people": count, "share": share, "visible": visible}
    called = problem.table.words
    environment.filters |= {"columns": partial(columns_of, words=called, ids=problem.ids.name)}
    environment.filters |= {"called": called.column, "image": _image, "whole": "{:,}".format}
    environment.filters |= {"spaced": spaced, "amount": amount}
    environment.globals |= {"headline_rates": HEADLINE_RATES, "words": words, "spaced": spaced}
    environment.globals |= {"marks": Marks, "chances_of": Chances, "firmness": Firmness}
    return environment.get_template(name)
