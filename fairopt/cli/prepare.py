"""Commands that prepare an instance, or hand it to other programs."""

from pathlib import Path
from typing import Annotated

import typer

from fairopt.cli.shared import Alpha, Instance, Json, Select, load, present, print_json, wrote
from fairopt.errors import InputError
lazy from fairopt.analyses.audits.overview import Overview
lazy from fairopt.files import instance, starter
lazy from fairopt.files.disk import check_output, replacing
lazy from fairopt.files.starter import draft
lazy from fairopt.files.tables import read_table
lazy from fairopt.formulation.export import export as write

NewFile = Annotated[Path | None, typer.Option(help="The .yaml file to write; it must not exist.")]


def _create(path: Path, text: str) -> None:
    check_output(path, (".yaml", ".yml"), ())
    if path.exists():
        raise InputError(f"{path} exists already; choose another name with --out")
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def example(out: NewFile = None, as_json: Json = False) -> None:
    """Write the talk's 15 people as an instance.

    Example:
      fairopt example --out talk.yaml
    """
    _create(out := out or Path("talk.yaml"), starter.example())
    wrote(out, as_json, f"Next: fairopt solve {out}")


def init(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A csv, tsv, xlsx or parquet file.")
    ],
    sheet: Annotated[str | None, typer.Option(help="The sheet, if there are several.")] = None,
    out: NewFile = None,
    as_json: Json = False,
) -> None:
    """Draft a commented instance from a table's columns.

    Example:
      fairopt init applicants.xlsx
    """
    candidates = read_table(table, sheet)
    out = out or table.with_suffix(".yaml")
    _create(out, draft(candidates, out.parent, sheet))
    wrote(out, as_json, f"Review its guesses, then: fairopt check {out}")


def check(
    instance: Instance, alpha: Alpha = None, select: Select = None, as_json: Json = False
) -> None:
    """Validate an instance and summarize it, without solving.

    Example:
      fairopt check applicants.yaml
    """
    present(as_json, Overview(load(instance, alpha=alpha, select=select)))


def schema(as_json: Json = False) -> None:
    """Print the JSON Schema of an instance, for editors.

    Example:
      fairopt schema > fairopt.schema.json
    """
    print_json(instance.schema())


def export(
    instance: Instance,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="An .lp or .mps file.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The same as FILE.")] = None,
    alpha: Alpha = None,
    select: Select = None,
    as_json: Json = False,
) -> None:
    """Write the model as LP or MPS, for other solvers.

    Example:
      fairopt export talk.yaml talk.mps
    """
    path = file or out or Path(instance.stem + ".lp")
    write(load(instance, {(".lp", ".mps"): path}, alpha=alpha, select=select), path)
    wrote(path, as_json)


COMMANDS = example, init, check, schema, export
