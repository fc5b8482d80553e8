"""Commands for benefits that are too close, or too rough, to settle a list."""

from pathlib import Path
from typing import Annotated, Any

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
    wrote,
)
from fairopt.errors import InputError, StoppedError
lazy from fairopt.analyses.lotteries import writing
lazy from fairopt.analyses.lotteries.draw import draw as draw_from
lazy from fairopt.analyses.rounds.draws import saved_urn
lazy from fairopt.files.output import write_people, write_result, write_table

NOT_SAVED = (
    "Stopped before a proof, so nothing was published: no later run would find this lottery again. "
    "Give it more time, or add --json and save it."
)


def lottery(
    instance: Instance,
    seed: Annotated[str | None, typer.Option("--draw", metavar="SEED", help="Draw a list.")] = None,
    keep: Annotated[
        Path | None, typer.Option(help="With --draw or --publish: a saved lottery.")
    ] = None,
    publish: Annotated[
        Path | None, typer.Option(help="Write the file for the public, which names nobody.")
    ] = None,
    out: Out = None,
    plot: Plot = None,
    time_limit: SecondsInAll = None,
    as_json: Json = False,
) -> None:
    """Give everyone a fair chance, by a lottery over lists that each meet every rule.

    Example:
      fairopt lottery talk.yaml --publish public.json --json > lottery.json
      fairopt lottery talk.yaml --keep lottery.json --draw 2718 --out list.csv
    """
    if keep and seed is None and (out or plot or not publish):
        raise InputError("--keep needs --draw SEED, or --publish FILE alone")
    problem, status = load(instance, {TABLES: out, PLOTS: plot, (".json",): publish}, [keep]), ""
    if keep:
        urn, saved = saved_urn(problem, keep)
        drawn = None if seed is None else draw_from(urn, seed, lambda: saved)
        fingerprint = publish and writing.publish(urn, saved["chances"], publish)
        if publish and not drawn:
            return wrote(publish, as_json, f"Its fingerprint is {fingerprint}.")
    else:
        found = fairopt.lottery(problem, time_limit=time_limit)
        drawn, status = None if seed is None else found.draw(seed), found.status
        if publish and status == "stopped" and not as_json:
            raise StoppedError(NOT_SAVED)
        if publish:
            found.publish(publish)
    if out and drawn:
        write_result(drawn, out)
    elif out:
        write_people(problem, found.shown.drop(columns=_own(problem), errors="ignore"), out)
    draw(drawn or found, plot)
    return present(as_json, drawn or found, status=status)


def _own(problem: Any) -> list[str]:
    """The columns of a lottery's table that only repeat the user's."""
    names = {"benefit": problem.benefit, "base": problem.base or "base"}
    return [name for name, column in names.items() if column == name and problem.table.has(name)]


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
