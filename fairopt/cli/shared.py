"""What the commands have in common: options, output and exit codes."""

import functools
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import fairopt
from fairopt.errors import InfeasibleError, InputError, StoppedError
lazy from fairopt.display.plots import save
lazy from fairopt.display.terminal import show
lazy from fairopt.files.disk import check_output
lazy from fairopt.summary import Summary, plain, visible

FAILED, BAD_INPUT, INFEASIBLE, STOPPED, MISHAP = 1, 2, 3, 4, 5
PLOTS = ".png", ".svg", ".pdf"
PAGES = ".html", ".htm"
TABLES = ".csv", ".tsv", ".xlsx"

Instance = Annotated[Path, typer.Argument(metavar="INSTANCE", help="The instance's YAML file.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Alpha = Annotated[str | None, typer.Option(help="In place of the instance's: 0 to inf.")]
Select = Annotated[str | None, typer.Option(help="In place of the instance's: 250, or 25%.")]
Out = Annotated[Path | None, typer.Option(help="Write a table to this .csv, .tsv or .xlsx file.")]
Plot = Annotated[Path | None, typer.Option(help="Draw it in this .png, .svg or .pdf file.")]
Keep = Annotated[Path | None, typer.Option(help="A saved result: the round to speak of.")]
Withdraw = Annotated[
    list[str] | None, typer.Option(metavar="ID...", help="With --keep: who gives up a place.")
]
Moves = Annotated[bool, typer.Option(help="With --keep: whether holders may get a better offer.")]
Earlier = Annotated[
    list[str] | None,
    typer.Option(metavar="INSTANCE...", help="The instances that earlier rounds had, if others."),
]
More = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="MORE")]
Seconds = Annotated[float | None, typer.Option(min=0, help="The most seconds for one solve.")]
SecondsInAll = Annotated[float | None, typer.Option(min=0, help="The most seconds in all.")]
StandardError = Annotated[
    str | None, typer.Option("--se", help="The benefits' standard error: a column, or a number.")
]
Samples = Annotated[Path | None, typer.Option(help="A table: the ids, and a column a sample.")]
Draws = Annotated[int, typer.Option(help="With --se: how many samples.")]


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Turn errors into a message and an exit code, and keep the help's example on its own line."""

    @functools.wraps(function)
    def run(**options: Any) -> None:
        try:
            try:
                _explaining_errors(function, options)
            finally:
                sys.stdout.flush()
        except (OSError, MemoryError) as error:
            _give_up(getattr(error, "strerror", None) or "out of memory")

    run.__doc__ = (function.__doc__ or "").replace("Example:", "\b\n    Example:")
    return run


def _explaining_errors(function: Callable[..., None], options: dict[str, Any]) -> None:
    facts: dict[str, Any] = {}
    try:
        return function(**options)
    except InputError as error:
        message, code = f"Error: {error}", BAD_INPUT
    except InfeasibleError as error:
        message, code = str(error), INFEASIBLE
        facts = {"status": "infeasible"} | vars(error)
        if options.get("keep") and {"include", "exclude"} & set(error.conflict):
            message += "\nHere include has those who keep a place, and exclude those who withdrew."
    except (StoppedError, KeyboardInterrupt) as error:
        message, code = str(error) or "Stopped.", STOPPED
        facts = {"status": "stopped", "selected": None, "message": message}
    if facts and options["as_json"]:
        print_json(facts)
    warn(message)
    raise typer.Exit(code)


def _give_up(cause: str) -> None:
    """End with one line. Python would try to write what is left of stdout again as it exits."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with suppress(OSError):
        print(f"Error: could not finish: {cause}", file=sys.stderr)
    raise typer.Exit(MISHAP)


def warn(message: str) -> None:
    print(*map(visible, message.split("\n")), sep="\n", file=sys.stderr)


def print_json(facts: dict[str, Any]) -> None:
    print(json.dumps(plain(facts), indent=2, allow_nan=False))


def load(
    path: Path,
    outputs: Mapping[tuple[str, ...], Path | None] = {},
    also: Iterable[Path | None] = (),
    **changes: Any,
) -> Any:
    """The problem, once it is clear that the `outputs` can be written and replace no input."""
    problem = fairopt.load(
        path, **{key: value for key, value in changes.items() if value is not None}
    )
    for suffixes, output in outputs.items():
        if output:
            check_output(output, suffixes, [*problem.table.files, *filter(None, also)])
    return problem


def several(given: list[str] | None, more: list[str] | None) -> list[str]:
    """The values of an option that takes many. Those after its first arrive as arguments."""
    if more and not given:
        raise InputError(f"unexpected argument {more[0]!r}")
    return [*(given or ()), *(more or ())]


def errors(problem: Any, se: str | None, samples: Path | None) -> dict[str, Any]:
    """The keywords of `stability`, from their options."""
    given: Any = se
    if se is not None and not problem.table.has(se):
        with suppress(ValueError):
            given = float(se)
    table = samples and fairopt.read_table(samples, columns=[problem.ids.name])
    return {"se": given, "samples": table}


def draw(result: Any, plot: Path | None) -> None:
    if plot:
        save(result, plot)


def present(
    as_json: bool,
    main: Any,
    *,
    first: Mapping[str, Any] = {},
    more: Mapping[str, Any] = {},
    status: str = "",
) -> None:
    """Print a result between others, or between plain facts; exit with 4 if it was stopped."""
    if as_json:
        print_json({**main.facts(), **first, **more})
    else:
        values = [*first.values(), main, *more.values()]
        results = [item for value in values for item in (value if type(value) is list else [value])]
        show(part for result in results if isinstance(result, Summary) for part in result.parts())
    if status == "stopped":
        raise typer.Exit(STOPPED)


def wrote(path: Path, as_json: bool, hint: str = "") -> None:
    print_json({"wrote": path}) if as_json else print(visible(f"Wrote {path}. {hint}".strip()))
