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
    More,
    Moves,
    Out,
    Plot,
    Samples,
    Seconds,
    SecondsInAll,
    StandardError,
    Withdraw,
    draw,
    errors,
    load,
    present,
    several,
    wrote,
)
from fairopt.errors import InputError, StoppedError
lazy from fairopt.analyses.lotteries import writing
lazy from fairopt.analyses.lotteries.draw import draw as draw_from
lazy from fairopt.analyses.rounds.draw_check import saved_urn
lazy from fairopt.analyses.rounds.programme import Programme
lazy from fairopt.analyses.rounds.refill import Refill
lazy from fairopt.files.decisions import overrides_in, read_record
lazy from fairopt.files.outcomes import write_people, write_result
lazy from fairopt.files.output import write_table

NOT_SAVED = (
    "Stopped before a proof, so nothing was published: no later run would find this lottery again. "
    "Give it more time, or add --json and save it."
)


def lottery(
    instance: Instance,
    more_ids: More = None,
    seed: Annotated[str | None, typer.Option("--draw", metavar="SEED", help="Draw a list.")] = None,
    keep: Annotated[
        Path | None,
        typer.Option(help="A saved lottery to draw from, or a draw or list to go on from."),
    ] = None,
    withdraw: Withdraw = None,
    moves: Moves = True,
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
      fairopt lottery talk.yaml --keep lottery.json --draw 2718 --json > draw.json
      fairopt lottery talk.yaml --keep draw.json --withdraw M1 --draw 3141 --out list.csv
    """
    withdrawn, saved = several(withdraw, more_ids), read_record(keep) if keep else {}
    if (withdrawn or not moves) and "selected" not in saved:
        raise InputError("--withdraw and --no-moves need --keep with a saved draw or list")
    undrawn, changes = bool(keep) and "selected" not in saved, overrides_in(saved)
    if undrawn and seed is None and (out or plot or not publish):
        raise InputError("--keep with a saved lottery needs --draw SEED, or --publish FILE alone")
    outputs = {TABLES: out, PLOTS: plot, (".json",): publish}
    problem, status = load(instance, outputs, [keep], **changes), ""
    if undrawn:
        programme, fixed = Programme(saved), saved["lottery"]
        urn = saved_urn(programme.current(problem), fixed)
        drawn = None if seed is None else draw_from(urn, seed, lambda: fixed, programme.earlier)
        fingerprint = publish and writing.publish(urn, fixed["chances"], publish)
        if publish and not drawn:
            return wrote(publish, as_json, f"Its fingerprint is {fingerprint}.")
    else:
        found = fairopt.lottery(
            problem, keep=keep, withdraw=withdrawn, moves=moves, time_limit=time_limit
        )
        drawn, status = None if seed is None else found.draw(seed), found.status
        if publish and status == "stopped" and not as_json:
            raise StoppedError(NOT_SAVED)
        if publish:
            found.publish(publish)
    if out and drawn:
        write_result(drawn, out)
    elif out:
        write_people(found.problem, found.shown.drop(columns=_own(problem), errors="ignore"), out)
    draw(drawn or found, plot)
    first = {"refill": Refill.of(drawn)} if drawn and drawn.earlier else {}
    more = {"overrides": list(changes)} if changes else {}
    return present(as_json, drawn or found, first=first, more=more, status=status)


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
