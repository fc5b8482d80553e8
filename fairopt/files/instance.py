"""Instance files: YAML whose keys are the keywords of `Problem`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from fairopt.errors import Fault, InputError, Key
from fairopt.files.document import Document
from fairopt.files.grid import MOST_COLUMNS
from fairopt.files.tables import read_rows, read_table
from fairopt.inputs.table import Table
from fairopt.problem.eligibility import Requirement
from fairopt.problem.mentions import columns_named
from fairopt.problem.problem import Problem
from fairopt.problem.quotas import QUOTA_COLUMNS, as_limits
from fairopt.problem.settings import Keys, Settings, salvage, showing_keys
from fairopt.problem.values import kinds_of_constraint


@showing_keys
def load(
    path: str | os.PathLike,
    *,
    candidates: str | list[dict[str, str]] | None = None,
    sheet: str | None = None,
    **keys: Unpack[Keys],
) -> Problem:
    """The problem in an instance file. Keywords take the place of the file's own values."""
    if Path(path).suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet"):
        raise InputError(f"{path} is a table, not an instance; fairopt init drafts one from it")
    document = Document(Path(path))
    file_keys = {"candidates": candidates, "sheet": sheet}
    changes = {key: value for key, value in file_keys.items() if value is not None} | keys
    given: dict[str, Any] = {k: v for k, v in document.data.items() if v is not None} | changes
    faults, problem = document.faults, None
    faults += [Fault("has no value", key) for key in document.blanks if _needs_value(key, changes)]
    source, sheet, table = given.pop("candidates", None), given.pop("sheet", None), None
    files = [document.path]
    with faults.at("quotas"):
        if isinstance(quotas := given.pop("quotas", None), str | os.PathLike):
            files.append(_path(document, quotas))
            quotas = read_rows(files[-1], None, set(QUOTA_COLUMNS))
        given["quotas"] = as_limits(quotas)
    with faults.at("candidates"):
        table = _candidates(document, source, sheet, columns_named(given))
    if table is None:
        salvage(given, faults)
    else:
        with faults.at():
            problem = Problem(replace(table, files=(*table.files, *files)), **given)
    if faults or problem is None:
        faults.sort(key=lambda fault: document.line(fault.key))
        raise InputError(
            *(f if f.key and f.key[0] in changes else document.placed(f) for f in faults)
        )
    return problem


def _needs_value(key: Key, changes: dict[str, Any]) -> bool:
    """A list may be left empty; an empty cell is for the table to report."""
    lists = "parity", "constraints", "include", "exclude"
    is_cell = key[0] == "candidates" or key[0] == "quotas" and len(key) > 1
    return not (is_cell or key[0] in changes or len(key) == 1 and key[0] in lists)


def _path(document: Document, name: str | os.PathLike) -> Path:
    if "\0" in str(name):
        raise InputError("that is not the name of a file")
    return document.path.parent / str(name).replace("\\", "/")


def _candidates(document: Document, source: Any, sheet: Any, columns: set[str]) -> Table:
    if not isinstance(sheet, str | None):
        raise InputError("sheet must be the name of a sheet")
    if isinstance(source, str):
        return read_table(_path(document, source), sheet, columns)
    if not isinstance(source, list):
        raise InputError("give the name of a csv, tsv, xlsx or parquet file, or a list of rows")
    for i, row in enumerate(source):
        if not isinstance(row, dict) or not all(isinstance(v, str | None) for v in row.values()):
            raise InputError(
                Fault("a row is keys with single values, such as {benefit: 1.5}", (i,))
            )
    if len({key for row in source for key in row}) > min(MOST_COLUMNS, 2e7 / (len(source) + 1)):
        raise InputError("the rows have too many different keys; each key is a column")
    frame = pd.DataFrame(source, range(len(source)), dtype="str").fillna("")
    return Table.numbered(frame, source="the list", lines=range(1, len(source) + 1))


def schema() -> dict[str, Any]:
    """The JSON Schema of an instance file, for editors."""
    schema = Settings.model_json_schema()
    entry = schema["properties"]["constraints"]
    if kinds := [kind.model_json_schema() for kind in kinds_of_constraint().values()]:
        entry["items"] = {"anyOf": [entry["items"], *kinds]}
    requirement = {"anyOf": [{"type": "string"}, Requirement.model_json_schema()]}
    schema["properties"]["eligible"]["items"] = requirement
    rows = {"type": ["string", "array"], "description": "A table's file, or a list of rows."}
    sheet = {"type": ["string", "integer"], "description": "The sheet, if a workbook has several."}
    return schema | {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "fairopt instance",
        "description": "Whom to select from, how many, and under which rules.",
        "properties": {"candidates": rows, "sheet": sheet} | schema["properties"],
        "required": ["candidates", *schema["required"]],
    }
