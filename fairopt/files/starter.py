"""A first instance: one drafted from a table's columns, or the talk's example."""

import datetime
import json
import os
import re
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from fairopt.errors import InputError, some
from fairopt.inputs.cells import fold
from fairopt.inputs.ids import ids_of
from fairopt.inputs.table import Table
from fairopt.inputs.where import among_others
from fairopt.summary import visible

HINTS = {
    "id": r"\bid\b|^(applicant|candidate|name|number)\b",
    "benefit": r"benefit|gain|uplift|effect|score|votes",
    "base": r"\bbase\b|income|earnings|wealth",
    "group": r"group|race|ethnic|gender|sex|region",
    "qualified": r"qualified|pass|success",
    "cost": r"cost|price|amount",
}


def example() -> str:
    return files(__package__).joinpath("talk.yaml").read_text("utf-8")


def _quoted(text: Any) -> str:
    text = str(text)
    plain = re.fullmatch(r"[A-Za-z_][\w./-]*", text, re.ASCII) and text != "null"
    return text if plain else visible(json.dumps(text, ensure_ascii=False))


def _formula_name(column: Any) -> str:
    name = str(column).replace(" ", "_")
    return (
        name
        if name.isidentifier()
        else f"column({visible(json.dumps(column, ensure_ascii=False))})"
    )


def draft(table: Table, folder: Path, sheet: str | None) -> str:
    """A commented instance for a table, to be saved in `folder`. Its choices are guesses."""
    numbers, ids, labels, chances = (
        _readable(table, reader)
        for reader in (table.numbers, partial(_distinct_ids, table), table.labels, table.chances)
    )
    groups = [name for name in labels if 1 < len(table.labels(name)) <= min(30, len(table) - 1)]

    def guess(role: str, columns: list[Any], *taken: Any) -> Any:
        fitting = [
            name for name in columns if name not in taken and re.search(HINTS[role], fold(name))
        ]
        return min(fitting, key=lambda name: fold(name) != role, default=None)

    key = guess("id", ids)
    numbers = [name for name in numbers if name != key]
    if not numbers:
        for name in table.frame.columns:  # a column that looks meant for it says best what is wrong
            if re.search(HINTS["benefit"], fold(name)):
                table.numbers(name)
        raise InputError(f"{table.source} has no column of numbers that could be the benefit")
    benefit = guess("benefit", numbers) or numbers[0]
    base, group = guess("base", numbers, benefit), guess("group", groups)
    worst = base and (table.numbers(base).values + table.numbers(benefit).values.clip(max=0)).min()
    cost = guess("cost", numbers, benefit, base)

    def line(key: str, value: Any, comment: str, options: Any = ()) -> str:
        choices = f" Columns: {some(list(map(_quoted, options)), 8)}" if options else ""
        setting = f"# {key}:" if value is None else f"{key}: {_quoted(value)}"
        return f"\n# {comment}{choices}\n{setting}"

    named = _formula_name(benefit)
    source = Path(os.path.relpath(table.files[0], folder)).as_posix()
    lines = [
        f"# A draft for {len(table):,} candidates. Every choice below is a guess: review each one,",
        "# then run `fairopt check` and `fairopt solve` on this file.",
        f"candidates: {_quoted(source)}",
        *([f"sheet: {_quoted(sheet)}"] if sheet else []),
        line("id", key, "What names a candidate; by default the row number.", ids),
        "\n# Awards of several sizes, of which each person gets one at most. Each key is a column.",
        "# offers:",
        f"#   full: {{award_cost: 12000, award_benefit: {_quoted(named)}}}",
        f"#   half: {{award_cost: 6000, award_benefit: {_quoted(f'{named} / 2')}}}",
        "# If an id has a row for each award already, name their column instead.",
        "# offer: award",
        "\n# Columns to compute, in order. Use them wherever a column is named.\n# columns:",
        f"#   merit: {named} / 100",
        *_dates(table),
        "\n# Who may be selected at all. An applicant who fails a requirement reads its name.",
        "# eligible:",
        f"#   - {{name: a benefit of 0 or more, test: {_quoted(f'{named} >= 0')}}}",
        f"#   - {{where: {{{_quoted(benefit)}: {{min: 0}}}}}}",
        *_answers(table, labels),
        line("benefit", benefit, "What selection adds to utility: higher must be better.", numbers),
        line(
            "base",
            base,
            "Utility without selection, in the same unit; needed above alpha 0.",
            numbers,
        ),
        "# base_offset: 0  # added to every base; from alpha 1 on, utilities must be above 0",
        "\n# Priority for the worse off: 0 is none, 1 is proportional, inf is worst off first.",
        f"alpha: {1 if base and worst > 0 else 0}",
        "\n# How many to select: 250, 25%, or {min: 0, max: 250}.\nselect: 25%",
        line("group", group, "The groups to report on; [a, b] crosses two columns.", groups),
        "# undeclared: [Prefer not to say]  # these labels, and blanks, are in no compared group",
        line(
            "qualified",
            guess("qualified", chances),
            "Yes/no or a probability, for measures that need it.",
            chances,
        ),
        "\n# No group's selection rate below 80% of the highest. A ratio suits any selection rate.",
        "# parity:\n#   - {metric: demographic_parity, ratio: 0.8}",
        "#   - {metric: demographic_parity, by: sex, ratio: 0.8, within: faculty}",
        "\n# constraints:",
        f"#   - {{name: budget, sum: {_quoted(cost or 'cost')}, max: 100000}}",
        f"#   - {{name: quota, per: {_quoted(group or 'region')}, min: 10%}}",
        "#   - {per: campus, max: {north: 140, south: 110}}",
        "#   - {where: {sex: female}, within: campus, min: 33%}",
        "#   - {name: renewals, where: {held_last_year: yes}, min: all}",
        "\n# A file with a row for each bound, and the columns feature, value, min and max.",
        "# quotas: quotas.csv",
        "\n# What letters, reports and plots call a column or a label.",
        f"# words: {{{_quoted(benefit)}: expected benefit}}",
    ]
    return "\n".join(lines) + "\n"


def _dates(table: Table) -> list[str]:
    """An age from the first column of dates, as an entry of `columns`."""
    for name in _readable(table, partial(_some_dates, table)):
        age = f"years({_formula_name(name)}, '{datetime.date.today()}')"
        order = "# dates: day-first  # or month-first, if the table leaves that open"
        return [f"#   years_since: {_quoted(age)}", order]
    return []


def _answers(table: Table, labels: list[Any]) -> list[str]:
    """A condition on the first column with cells that list answers which others give alone."""
    for name in labels:
        if (column := table.labels(name)).lists_answers:
            for text in column.text[:30]:
                if among_others(column, text, table).any():
                    return [f"#   - {{where: {{{_quoted(name)}: {{has: {_quoted(text)}}}}}}}"]
    return []


def _some_dates(table: Table, name: Any) -> None:
    start = table.take(np.arange(min(len(table), 20)))
    if start.has_number(name).any() or not start.has_dates(name):
        raise InputError("no dates")


def _distinct_ids(table: Table, name: Any) -> None:
    if not ids_of(table, name).is_unique:
        raise InputError("a repeated id")


def _readable(table: Table, reader: Any) -> list[Any]:
    names = []
    for name in table.frame.columns:
        with suppress(InputError):
            reader(name)
            names.append(name)
    return [name for name in names if name]
