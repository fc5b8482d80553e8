"""The `fairopt` command. A command imports what it needs when it runs, so that it starts fast."""

import gc
import io
import sys
import traceback
from typing import Annotated
lazy from importlib.metadata import version

import typer

from fairopt.cli import chance, decide, defend, prepare, study
from fairopt.cli.shared import MISHAP, command

app = typer.Typer(
    help="Choose m of n candidates by alpha-fair welfare, under parity rules, with a proof."
    "\n\n\b\nExample:\n  fairopt example && fairopt solve talk.yaml",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (prepare, decide, chance, defend, study):
    for function in group.COMMANDS:
        app.command()(command(function))


def _version(wanted: bool) -> None:
    if wanted:
        print("fairopt", version("fairopt"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal lacks is no error
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(100_000)  # imports and models make many objects, and little garbage
    try:
        app(prog_name="fairopt")
    except Exception:  # a fault in fairopt must not exit with 1, which means a failed check
        traceback.print_exc()
        sys.exit(MISHAP)
    finally:
        gc.freeze()  # or Python would search all those objects for garbage as it exits
