"""Commands that defend a decision."""

from pathlib import Path
from typing import Annotated

import typer

import fairopt
from fairopt.cli.shared import (
    FAILED,
    PAGES,
    PLOTS,
    STOPPED,
    TABLES,
    Alpha,
    Earlier,
    Instance,
    Json,
    Keep,
    More,
    Out,
    Plot,
    Samples,
    Seconds,
    SecondsInAll,
    Select,
    StandardError,
    draw,
    errors,
    load,
    present,
    several,
    warn,
    wrote,
)
from fairopt.errors import InputError
lazy from fairopt.files.outcomes import write_letters


def explain(
    instance: Instance,
    id: Annotated[str | None, typer.Argument(metavar="ID", help="The candidate.")] = None,
    more: More = None,
    everyone: Annotated[bool, typer.Option("--all", help="Give a reason for everyone.")] = False,
    out: Out = None,
    keep: Keep = None,
    earlier: Earlier = None,
    alpha: Alpha = None,
    select: Select = None,
    as_json: Json = False,
) -> None:
    """Say why one person is in or out, and what would change that; or give everyone's reason.

    Example:
      fairopt explain talk.yaml M7
      fairopt explain talk.yaml --all --out reasons.xlsx
    """
    if everyone and earlier and id:  # it is the second of those instances
        more, id = [id, *(more or ())], None
    if (id is None) != everyone or out and not everyone:
        raise InputError("give one ID, or --all; --out goes with --all")
    problem = load(instance, {TABLES: out}, [keep], alpha=alpha, select=select)
    instances = [load(Path(path), {TABLES: out}) for path in several(earlier, more)]
    if not everyone:
        return present(as_json, fairopt.explain(problem, id, keep, earlier=instances))
    found = fairopt.reasons(problem, keep, earlier=instances)
    if out:
        write_letters(found.result, found.table, out)
    return present(as_json, found)


def audit(
    instance: Instance,
    selection: Annotated[
        str | None,
        typer.Argument(
            metavar="SELECTION",
            help="A yes/no column, a file of ids or a saved result. Default: the optimum.",
        ),
    ] = None,
    selected: Annotated[str | None, typer.Option(help="The same as SELECTION.")] = None,
    by: Annotated[list[str] | None, typer.Option(help="A further column of groups.")] = None,
    keep: Keep = None,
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
    problem, name = (
        load(instance, {PLOTS: plot}, [keep], alpha=alpha, select=select),
        selection or selected,
    )
    chosen: Path | str | None = None
    if name is not None:
        is_file = Path(name).suffix or Path(name).exists()
        chosen = Path(name) if is_file and not problem.table.has(name) else name
    found = fairopt.audit(problem, chosen, by, keep)
    draw(found, plot)
    present(as_json, found)


def verify(
    instance: Instance,
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="The JSON of solve or lottery.")],
    more: More = None,
    earlier: Earlier = None,
    time_limit: SecondsInAll = None,
    as_json: Json = False,
) -> None:
    """Check a saved result from scratch. Exits with 1 if it is wrong, or 4 if it is unproven.

    Example:
      fairopt verify talk.yaml result.json
      fairopt verify june.yaml round2.json --earlier may.yaml
    """
    instances = [load(Path(path)) for path in several(earlier, more)]
    verification = fairopt.verify(
        load(instance), result, earlier=instances, time_limit=time_limit, overrides=True
    )
    present(as_json, verification)
    if not verification:
        raise typer.Exit(FAILED if verification.status == "wrong" else STOPPED)


def report(
    instance: Instance,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="Default: the instance's name, with .html."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The same as FILE.")] = None,
    time_limit: Seconds = 20,
    names: Annotated[bool, typer.Option("--names", help="List individuals by id.")] = False,
    lottery: Annotated[bool, typer.Option("--lottery", help="Present the lottery.")] = False,
    se: StandardError = None,
    samples: Samples = None,
    title: Annotated[str | None, typer.Option(help="Default: from the instance's name.")] = None,
    keep: Keep = None,
    alpha: Alpha = None,
    select: Select = None,
    as_json: Json = False,
) -> None:
    """Write one printable HTML file for a board.

    Example:
      fairopt report talk.yaml report.html
    """
    path = file or out or Path(instance.stem + ".html")
    subject = load(instance, {PAGES: path}, [keep, samples], alpha=alpha, select=select)
    if lottery and (keep or se or samples):
        raise InputError("--lottery goes with none of --keep, --se and --samples")
    if se or samples:
        subject = fairopt.stability(
            subject, keep=keep, time_limit=time_limit, **errors(subject, se, samples)
        )
    elif lottery:
        subject = fairopt.lottery(subject, time_limit=time_limit)
    fairopt.report(subject, path, names=names, title=title, keep=keep, time_limit=time_limit)
    wrote(path, as_json)
    if lottery and subject.status == "stopped":
        warn("The search for the lottery was stopped before a proof, as the report says.")
        raise typer.Exit(STOPPED)


COMMANDS = explain, audit, verify, report
