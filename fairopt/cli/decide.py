"""Commands that make a decision, and that defend it."""

from pathlib import Path
from typing import Annotated, Any

import typer

import fairopt
from fairopt.cli.shared import (
    FAILED,
    PLOTS,
    TABLES,
    Alpha,
    Instance,
    Json,
    Out,
    Plot,
    Seconds,
    Select,
    draw,
    load,
    present,
    warn,
)
from fairopt.errors import InputError, StoppedError


def solve(
    instance: Instance,
    more_ids: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    alpha: Alpha = None,
    select: Select = None,
    out: Out = None,
    plot: Plot = None,
    time_limit: Seconds = None,
    gap: Annotated[
        float, typer.Option(min=0, help="The share of the gain left unproven under weighted sums.")
    ] = 1e-6,
    greedy: Annotated[
        bool, typer.Option("--greedy", help="Rank only, and say which rules that breaks.")
    ] = False,
    keep: Annotated[
        Path | None, typer.Option(help="A saved result whose offers all stand.")
    ] = None,
    withdraw: Annotated[
        list[str] | None, typer.Option(metavar="ID...", help="With --keep: who gives up a place.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Select the best list that meets the rules, and price parity.

    Example:
      fairopt solve talk.yaml --alpha 2 --out list.csv
      fairopt solve talk.yaml --json > result.json
      fairopt solve talk.yaml --keep result.json --withdraw M1 P1
    """
    from fairopt.analyses.price import price_of
    from fairopt.analyses.refill import Refill
    from fairopt.files.output import write_result
    from fairopt.files.saved import read_result
    from fairopt.solving.solve import SolveOptions

    if more_ids and not withdraw:
        raise InputError(f"unexpected argument {more_ids[0]!r}; solve takes one instance")
    if withdraw and not keep or keep and greedy:
        raise InputError("--withdraw needs --keep RESULT, and neither goes with --greedy")
    saved = read_result(keep) if keep else {}
    kept = [key for key in ("alpha", "select") if key in (saved.get("overrides") or ())]
    changes = {key: saved["settings"].get(key) for key in kept}
    changes |= {
        key: value for key, value in (("alpha", alpha), ("select", select)) if value is not None
    }
    problem = load(instance, {TABLES: out, PLOTS: plot}, [keep], **changes)
    options: SolveOptions = {"time_limit": time_limit, "gap": gap}
    withdrawn = [*(withdraw or ()), *(more_ids or ())]
    if keep:
        result = fairopt.refill(problem, saved, withdrawn, **options)
    else:
        result = fairopt.greedy(problem) if greedy else fairopt.solve(problem, **options)
    more: dict[str, Any] = {"overrides": list(changes)}
    status: str = result.status
    if problem.parity and status == "optimal":
        try:
            more["price_of_parity"] = price = price_of(result, **options)
            status = price.status
        except StoppedError:
            warn("The list is optimal, but the price of parity was not found in time.")
            status = "stopped"
    if out:
        write_result(result, out)
    draw(result, plot)
    first = {"refill": Refill(result, result.earlier.facts()[-1])} if result.earlier else {}
    present(as_json, result, first=first, more=more, status=status)


def compare(
    instance: Instance,
    alpha: Alpha = None,
    select: Select = None,
    out: Out = None,
    time_limit: Seconds = None,
    as_json: Json = False,
) -> None:
    """Check greedy against the solver, then show what the rules change.

    Example:
      fairopt compare talk.yaml --alpha 2
    """
    from fairopt.files.output import write_result

    comparison = fairopt.compare(
        load(instance, {TABLES: out}, alpha=alpha, select=select), time_limit=time_limit
    )
    if out:
        write_result(comparison.with_rules, out, greedy=comparison.greedy.mask)
    present(as_json, comparison, status=comparison.status)
    if not comparison.match:
        raise typer.Exit(FAILED)


def audit(
    instance: Instance,
    selection: Annotated[
        str | None,
        typer.Argument(
            metavar="[SELECTION]",
            help="A yes/no column, a file of ids or a saved result. Default: the optimum.",
        ),
    ] = None,
    selected: Annotated[str | None, typer.Option(help="The same as SELECTION.")] = None,
    by: Annotated[list[str] | None, typer.Option(help="A further column of groups.")] = None,
    alpha: Alpha = None,
    select: Select = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Give every rate of a selection by group, the rules broken and the welfare forgone.

    Example:
      fairopt audit talk.yaml
      fairopt audit applicants.yaml admitted_last_year --by sex
    """
    problem, name = load(instance, {PLOTS: plot}, alpha=alpha, select=select), selection or selected
    if name is None:
        chosen: Any = fairopt.solve(problem)
    else:
        is_file = Path(name).suffix or Path(name).exists()
        chosen = Path(name) if is_file and not problem.table.has(name) else name
    found = fairopt.audit(problem, chosen, by)
    draw(found, plot)
    present(as_json, found)


def explain(
    instance: Instance,
    id: Annotated[str, typer.Argument(metavar="ID", help="The candidate.")],
    alpha: Alpha = None,
    select: Select = None,
    as_json: Json = False,
) -> None:
    """Say why one person is in or out, and what would change that.

    Example:
      fairopt explain talk.yaml M7
    """
    present(as_json, fairopt.explain(load(instance, alpha=alpha, select=select), id))


def verify(
    instance: Instance,
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="From fairopt solve --json.")],
    time_limit: Annotated[
        float | None, typer.Option(min=0, help="The most seconds in all.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check a saved result from scratch. Exits with 1 if it fails, or 4 if time runs out.

    Example:
      fairopt verify talk.yaml result.json
    """
    verification = fairopt.verify(load(instance), result, time_limit=time_limit, overrides=True)
    present(as_json, verification, status="stopped" if verification.stopped else "")
    if not verification:
        raise typer.Exit(FAILED)


COMMANDS = solve, compare, audit, explain, verify
