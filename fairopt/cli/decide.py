"""Commands that make a decision."""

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
    More,
    Moves,
    Out,
    Plot,
    Seconds,
    Select,
    Withdraw,
    draw,
    load,
    present,
    several,
    warn,
)
from fairopt.errors import InputError, StoppedError
lazy from fairopt.analyses.prices.price import price_of
lazy from fairopt.analyses.rounds.refill import Refill
lazy from fairopt.files.decisions import overrides_in, read_decision
lazy from fairopt.files.outcomes import write_result
lazy from fairopt.files.output import write_table
lazy from fairopt.solving.solve import SolveOptions


def solve(
    instance: Instance,
    more_ids: More = None,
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
        Path | None, typer.Option(help="A saved list or draw, whose holders keep their places.")
    ] = None,
    withdraw: Withdraw = None,
    moves: Moves = True,
    as_json: Json = False,
) -> None:
    """Select the best list that meets the rules, and price parity.

    Example:
      fairopt solve talk.yaml --alpha 2 --out list.csv
      fairopt solve talk.yaml --json > result.json
      fairopt solve talk.yaml --keep result.json --withdraw M1 P1
    """
    withdrawn = several(withdraw, more_ids)
    if (withdrawn or not moves) and not keep or keep and greedy:
        raise InputError("--withdraw and --no-moves need --keep RESULT, which excludes --greedy")
    saved = read_decision(keep) if keep else {}
    changes = overrides_in(saved) | {
        key: value for key, value in (("alpha", alpha), ("select", select)) if value is not None
    }
    problem = load(instance, {TABLES: out, PLOTS: plot}, [keep], **changes)
    options: SolveOptions = {"time_limit": time_limit, "gap": gap}
    if keep:
        result = fairopt.refill(problem, keep, withdrawn, moves=moves, **options)
    else:
        result = fairopt.greedy(problem) if greedy else fairopt.solve(problem, **options)
    more: dict[str, Any] = {"overrides": list(changes)}
    status: str = result.status
    if problem.parity and status == "optimal":
        try:
            more["price_of_parity"] = price = price_of(result, **options)
            status = price.status
        except StoppedError as error:
            warn(f"The list is optimal, but the search for the price of parity {error.cause}.")
            status = "stopped"
    if out:
        write_result(result, out)
    draw(result, plot)
    first = {"refill": Refill.of(result)} if result.earlier else {}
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
    comparison = fairopt.compare(
        load(instance, {TABLES: out}, alpha=alpha, select=select), time_limit=time_limit
    )
    if out:
        write_result(comparison.with_rules, out, greedy=comparison.greedy.selection)
    present(as_json, comparison, status=comparison.status)
    if not comparison.match:
        raise typer.Exit(FAILED)


def side_by_side(
    instances: Annotated[
        list[Path], typer.Argument(metavar="INSTANCE", help="Two or more, over the same ids.")
    ],
    out: Out = None,
    plot: Plot = None,
    time_limit: Seconds = None,
    as_json: Json = False,
) -> None:
    """Set several policies next to each other.

    Example:
      fairopt side-by-side merit.yaml need.yaml --plot policies.png
    """
    stems = [path.stem for path in instances]
    names = [path.stem if stems.count(path.stem) == 1 else str(path) for path in instances]
    policies = {n: load(path, {TABLES: out, PLOTS: plot}) for n, path in zip(names, instances)}
    found = fairopt.side_by_side(policies, time_limit=time_limit)
    if out:
        write_table(found.table.reset_index(allow_duplicates=True), out)
    draw(found, plot)
    present(as_json, found, status=found.status)


COMMANDS = solve, compare, side_by_side
