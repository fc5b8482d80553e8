"""Draw a list from a saved lottery, by a public seed. docs/chances.md states the method."""

import hashlib
import json
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from fairopt.errors import InputError
from fairopt.files.saved import saved_selection
from fairopt.inputs.tickets import tickets_of
from fairopt.maths.numbers import Mask
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result

URN = "on_every_list", "lists", "alike"  # all that a draw depends on


@dataclass(frozen=True, eq=False, repr=False)
class Draw(Result):
    """A list that `draw_seed` drew from the saved `lottery`."""

    lottery: dict[str, Any] = field(default_factory=dict)
    draw_seed: str = ""

    def headline(self) -> str:
        return (
            f"Drawn with the seed {self.draw_seed!r} from the lottery "
            f"{fingerprint(self.lottery)}: {len(self.people):,} of {len(self.mask):,} selected."
        )

    def facts(self) -> dict[str, Any]:
        figures = self.fields("gain", "equivalent_utility", "by_group", "checks")
        return self._list() | figures | self.fields("draw_seed", "lottery")


def fingerprint(saved: dict[str, Any]) -> str:
    """What to publish before the seed is known."""
    text = json.dumps([saved[key] for key in URN], sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def outcomes(saved: dict[str, Any], number: int) -> dict[str, str | None]:
    """The ids on one of the lists, each with its offer if there are offers."""
    parts = saved["on_every_list"], saved["lists"][number]["others"]
    return {i: part[i] if isinstance(part, dict) else None for part in parts for i in part}


def selection(problem: Problem, chosen: dict[str, str | None]) -> Mask:
    offers = {i: offer for i, offer in chosen.items() if offer is not None}
    return saved_selection(problem, {"selected": list(chosen), "offers": offers})


def draw(problem: Problem, saved: dict[str, Any], seed: int | str) -> Draw:
    if not isinstance(seed, int | str) or not (seed := str(seed).strip()):
        raise InputError("the seed of a draw must be a whole number or some text")
    ends, point = (
        list(accumulate(entry["chance"] for entry in saved["lists"])),
        tickets_of([seed])[0],
    )
    chosen = outcomes(saved, sum(end <= point for end in ends[:-1]))
    for ids in saved["alike"]:
        by_ticket = [ids[k] for k in tickets_of(f"{seed}:{i}" for i in ids).argsort(kind="stable")]
        chosen |= {new: chosen.pop(old) for old, new in zip(ids, by_ticket) if old in chosen}
    return Draw(problem, selection(problem, chosen), "drawn", lottery=saved, draw_seed=seed)
