"""Selections that were saved: the JSON of `fairopt solve`, or a file of ids."""

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairopt.errors import InputError
from fairopt.files.disk import read_text
from fairopt.files.grid import MOST_BYTES
from fairopt.files.tables import read_file
from fairopt.inputs.cells import fold
from fairopt.inputs.ids import ids_of
from fairopt.maths.numbers import Mask
from fairopt.problem.problem import Problem
from fairopt.problem.record import FORMAT
from fairopt.problem.result import STATUSES

Saved = str | os.PathLike | dict
FIELDS: dict[str, Any] = {
    "status": str,
    "selected": list,
    "settings": dict,
    "seed": int,
    "inputs_sha256": str,
    "versions": dict,
    "offers": dict | None,
    "overrides": list | None,
    "requested_gap": int | float | None,
}
OPTIONAL = "offers", "overrides"


def read_json(source: Saved) -> tuple[Any, str]:
    """What was saved, and what to call it. Its numbers fit in floats, and its text is Unicode."""
    name = "the saved result" if isinstance(source, dict) else str(source)
    try:
        text = (
            json.dumps(source, default=str)
            if isinstance(source, dict)
            else read_text(Path(source), MOST_BYTES)
        )
        saved = json.loads(text, parse_int=_whole_number)
        json.dumps(saved, ensure_ascii=False).encode()
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not the JSON of fairopt solve --json: {error}") from None
    return saved, name


def _whole_number(digits: str) -> int:
    if math.isinf(float(digits)):
        raise ValueError(f"it has a number of {len(digits):,} digits")
    return int(digits)


def read_result(source: Saved) -> dict[str, Any]:
    """A saved result from its file, or from `Result.to_dict()`, with the keys of today's format."""
    return as_result(*read_json(source))


def as_result(saved: Any, name: str) -> dict[str, Any]:
    if not isinstance(saved, dict) or "format" not in saved:
        raise InputError(f"{name} is not a result from fairopt solve --json")
    if saved["format"] == 1 and isinstance(settings := saved.get("settings"), dict):
        # Its seed was 0 by default, and it recorded neither its gap nor earlier rounds.
        saved = saved | {"seed": settings.get("seed", 0), "requested_gap": 1e-6, "rounds": []}
    saved = _checked(name, saved, rounds=list)
    rounds = enumerate(saved["rounds"], 1)
    return saved | {
        "rounds": [_checked(f"{name}, round {k},", r, withdrawn=list) for k, r in rounds]
    }


def _checked(name: str, saved: Any, **more: type) -> dict[str, Any]:
    found = saved.get("format") if isinstance(saved, dict) else None
    if found not in range(1, FORMAT + 1):
        raise InputError(f"{name} has format {found!r:.20}; this fairopt reads 1 to {FORMAT}")
    kinds = FIELDS | more
    if missing := [key for key in kinds if key not in saved and key not in OPTIONAL]:
        raise InputError(f"{name} has no {', '.join(missing)}")
    if saved["requested_gap"] == "inf":
        saved = saved | {"requested_gap": math.inf}
    if wrong := [key for key, kind in kinds.items() if not isinstance(saved.get(key), kind)]:
        raise InputError(f"{name} has no valid {', '.join(wrong)}")
    for key in ("selected", "withdrawn", "overrides"):
        if key in kinds and not all(isinstance(i, str) for i in saved.get(key) or ()):
            raise InputError(f"{name} must list {key} as strings")
    if saved["status"] not in STATUSES:
        raise InputError(f"{name} has the status {saved['status']!r:.20}, which no result has")
    if not (saved["requested_gap"] or 0) >= 0:
        raise InputError(f"{name} has no valid requested_gap")
    if missing := [key for key in ("select", "alpha") if key not in saved["settings"]]:
        raise InputError(f"{name} has no {', '.join(missing)} among its settings")
    return saved


def as_read_in(problem: Problem, format: int) -> Problem:
    """The problem with its table read as it was for a result of this format."""
    table = problem.roster.source
    if format == 1 and (table.files or not table.indexed):
        # It named rows without an id, and drew their tickets, by their numbers.
        table = table.indexed_by(pd.RangeIndex(1, len(table) + 1))
    return problem.replace(candidates=table.as_before_format_3()) if format < 3 else problem


def with_seed(problem: Problem, seed: int) -> Problem:
    """The problem with another seed for its lottery, unless it has one of its own."""
    if problem.settings.seed is None and problem.seed != seed:
        return problem.replace(seed=seed)
    return problem


def as_drawn(problem: Problem, first: dict[str, Any]) -> Problem:
    """The problem with the lottery of a saved first round, which is taken on trust."""
    return with_seed(as_read_in(problem, first["format"]), first["seed"])


def saved_selection(problem: Problem, saved: dict[str, Any]) -> Mask:
    """Ids must be spelled just as they are saved: other steps, such as a draw, match their text."""
    roster, ids, offers = problem.roster, saved.get("selected"), saved.get("offers") or {}
    if not isinstance(ids, list) or not all(isinstance(i, str) for i in ids):
        raise InputError("the saved result must list the selected as strings")
    people = roster.locate(ids)
    if len(odd := pd.Index(ids, dtype="str").difference(problem.ids[people].astype(str))):
        raise InputError(f"no candidate has the id {odd[0]!r}")
    if roster.offers is None:
        if offers:
            raise InputError("the saved result has offers, and the instance has none")
        return problem.selection(people)
    named = isinstance(offers, dict) and all(
        isinstance(o, str | int | float) for o in offers.values()
    )
    if not named or set(offers) != set(ids):
        raise InputError(
            "the saved result must give one offer to each of the selected, and no other"
        )
    return problem.selection(roster.locate_offers({i: str(offers[i]) for i in ids}))


def read_ids(source: os.PathLike, header: Any, offer: Any = None) -> list[str] | pd.Series:
    """The ids in a saved result, in a table such as `--out` writes, or one on each line.

    Where the file has the column `offer` too, a Series from each id to its offer.
    """
    path = Path(source)
    if path.suffix.lower() == ".json":
        saved = read_result(path)
        return pd.Series(saved["offers"]) if offer and saved.get("offers") else saved["selected"]
    if path.suffix.lower() in ("", ".txt"):
        ids = [line.strip() for line in read_text(path, MOST_BYTES).splitlines() if line.strip()]
        return ids[ids[:1] == [str(header)] :]
    try:
        table = read_file(path, None, {fold(header), "selected"})
    except InputError:
        table = read_file(path, None, None)  # a bare list of ids needs no header
        if table.frame.shape[1] > 1 or table.notes:
            raise
    if not table.has(header) and table.frame.shape[1] == 1:  # the first id was read as a header
        return [table.frame.columns[0], *ids_of(table, table.frame.columns[0]).astype(str)]
    offers = offer is not None and table.has(offer)
    ids = ids_of(table, header).astype(str)
    marks = [name for name in ("fairopt_selected", "selected") if table.has(name)]
    chosen = table.chances(marks[0]).values == 1 if marks else np.ones(len(ids), bool)
    if offers:
        return table.frame[table.header(offer)].set_axis(ids)[chosen]
    return list(ids[chosen])
