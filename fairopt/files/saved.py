"""Saved JSON, and the list in it as a selection of a problem."""

import json
import math
import os
from pathlib import Path
from typing import Any

import pandas as pd

from fairopt.errors import InputError
from fairopt.files.disk import read_text
from fairopt.files.grid import MOST_BYTES
from fairopt.maths.numbers import Mask
from fairopt.problem.problem import Problem

Saved = str | os.PathLike | dict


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
