"""Commands for benefits that are too close, or too rough, to settle a list."""

from pathlib import Path
from typing import Annotated

import typer

import fairopt
from fairopt.cli.shared import (
    PLOTS,
    TABLES,
    Draws,
    Instance,
    Json,
    Keep,
    Out,
    Plot,
    Samples,
    Seconds,
    SecondsInAll,
    StandardError,
    draw,
    errors,
    load,
    present,
)
from fairopt.errors import InputError


def lottery(
    instance: Instance,
    seed: Annotated[str | None, typer.Option("--draw", metavar="SEED", help="Draw a list.")] = None,
    keep: Annotated[Path | None, typer.Option(help="With --draw: a saved lottery.")] = None,
    out: Out = None,
    plot: Plot = None,
    time_limit: SecondsInAll = None,
    as_json: Json = False,
) -> None:
    """Give everyone a fair chance, by a lottery over lists that each meet every rule.

    Example:
      fairopt lottery talk.yaml --json > lottery.json
      fairopt lottery talk.yaml --keep lottery.json --draw 2718 --out list.csv
    """
    from fairopt.analyses.lottery_replay import draw_from_saved
    from fairopt.files.output import write_result, write_table

    if keep and seed is None:
        raise InputError("--keep needs --draw SEED")
    problem, status = load(instance, {TABLES: out, PLOTS: plot}, [keep]), ""
    if keep and seed is not None:
        drawn = draw_from_saved(problem, keep, seed)
    else:
        found = fairopt.lottery(problem, time_limit=time_limit)
        if seed is None:
            if out:
                write_table(found.table.reset_index(allow_duplicates=True), out)
            draw(found, plot)
            return present(as_json, found, status=found.status)
        drawn, status = found.draw(seed), found.status
    if out:
        write_result(drawn, out)
    draw(drawn, plot)
    return present(as_json, drawn, status=status)


def stability(
    instance: Instance,
    se: StandardError = None,
    samples: Samples = None,
    draws: Draws = 200,
    seed: Annotated[int, typer.Option(help="Of the random errors.")] = 0,
    keep: Keep = None,
    out: Out = None,
    plot: Plot = None,
    time_limit: Seconds = 20,
    as_json: Json = False,
) -> None:
    """Say how firm the list is, if the benefits are estimates.

    Example:
      fairopt stability talk.yaml --se 0.1 --draws 50
    """
    from fairopt.files.output import write_table

    problem = load(instance, {TABLES: out, PLOTS: plot}, [keep, samples])
    found = fairopt.stability(
        problem,
        draws=draws,
        seed=seed,
        keep=keep,
        time_limit=time_limit,
        **errors(problem, se, samples),
    )
    if out:
        write_table(found.table.reset_index(allow_duplicates=True), out)
    draw(found, plot)
    present(as_json, found, status=found.status)


COMMANDS = lottery, stability
