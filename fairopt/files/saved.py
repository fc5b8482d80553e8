"""Selections that were saved: the JSON of `fairopt solve`, or a file of ids."""

import json
import os
from pathlib import Path
from typing import Any

from fairopt.errors import InputError
from fairopt.files.disk import read_text
from fairopt.files.grid import MOST_BYTES
from fairopt.files.tables import read_table
from fairopt.problem.record import FORMAT

FIELDS = {"status": str, "selected": list, "settings": dict, "inputs_sha256": str, "versions": dict}


def read_result(source: str | os.PathLike | dict) -> dict[str, Any]:
    """A saved result from its file, or the same from `Result.to_dict()`."""
    saved, name = source, "the saved result"
    if not isinstance(source, dict):
        try:
            saved, name = json.loads(read_text(Path(source), MOST_BYTES)), str(source)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{source} is not the JSON of fairopt solve --json: {error}") from None
    if not isinstance(saved, dict) or "format" not in saved:
        raise InputError(f"{name} is not a result from fairopt solve --json")
    if saved["format"] != FORMAT:
        raise InputError(f"{name} has format {saved['format']!r:.20}; this fairopt reads {FORMAT}")
    if wrong := [key for key, kind in FIELDS.items() if not isinstance(saved.get(key), kind)]:
        raise InputError(f"{name} has no valid {', '.join(wrong)}")
    if not all(isinstance(i, str) for i in saved["selected"]):
        raise InputError(f"{name}: selected must list ids as strings")
    return saved


def read_ids(source: os.PathLike, header: Any) -> list[str]:
    """The ids in a saved result, in a table such as `--out` writes, or one on each line."""
    path = Path(source)
    if path.suffix.lower() == ".json":
        return read_result(path)["selected"]
    if path.suffix.lower() in ("", ".txt"):
        ids = [line.strip() for line in read_text(path, MOST_BYTES).splitlines() if line.strip()]
        return ids[ids[:1] == [str(header)] :]
    table = read_table(path, columns=[header, "selected"])
    if not table.has(header) and table.frame.shape[1] == 1:  # the first id was read as a header
        return [table.frame.columns[0], *table.ids(table.frame.columns[0]).astype(str)]
    ids = table.ids(header).astype(str)
    marks = [name for name in ("fairopt_selected", "selected") if table.has(name)]
    return list(ids[table.chances(marks[0]).values == 1] if marks else ids)
