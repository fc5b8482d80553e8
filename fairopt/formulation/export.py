"""The whole model as an LP or MPS file, for other solvers."""

import re
from pathlib import Path
from typing import Any

import pyomo.environ  # noqa: F401 (it registers the writers)

from fairopt.errors import InputError
from fairopt.files.disk import replacing
from fairopt.formulation.model import build_model
from fairopt.problem.problem import Problem


def export(problem: Problem, path: Path) -> None:
    """The variable of the candidate in row k is x<k>_<id>, with odd characters as underscores."""
    if not problem.objective.additive:
        raise InputError("leximin has no single objective to export; give a finite alpha")
    model = build_model(problem)
    rows = dict(zip(map(id, model.x.values()), (problem.roster.rows + 1).tolist()))
    serials: dict[int, int] = {}

    def label(part: Any) -> str:
        if id(part) in rows:
            name = f"x{rows[id(part)]}_{part.index()}"
        else:
            serial = serials.setdefault(id(part), len(serials))
            name = f"{part.parent_component().name}{serial}_{part.index() or ''}"
        return re.sub(r"[^A-Za-z0-9]+", "_", name).rstrip("_")[:100]

    with replacing(path) as draft:
        model.write(str(draft), io_options={"labeler": label})
