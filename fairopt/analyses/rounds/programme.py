"""A saved programme, and the problem that each of its rounds had."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from fairopt.analyses.next_round import Rounds, after, keeping
from fairopt.analyses.rounds.sameness import settings_of
from fairopt.errors import InputError
from fairopt.files.decisions import PINS, overrides_in
from fairopt.files.saved import as_read_in, with_seed
from fairopt.problem.problem import Problem
from fairopt.problem.record import Record
from fairopt.problem.result import Round
from fairopt.problem.roster import as_index


@dataclass(frozen=True, eq=False)
class Programme:
    """Rounds are numbered from 0. A round's pins come from the instance and the rounds before."""

    saved: Record

    @property
    def records(self) -> list[Record]:
        return [*self.saved["rounds"], self.saved]

    @cached_property
    def earlier(self) -> Rounds:
        return tuple(map(Round.read, self.saved["rounds"]))

    @property
    def last(self) -> int:
        return len(self.earlier)

    def unpinned(self, number: int, instance: Problem, overrides: Collection[str]) -> Problem:
        """The instance as the first round's release read it, with that round's seed."""
        first, theirs = self.records[0], self.records[number]["settings"]
        problem = as_read_in(instance, first["format"])
        if number or first["format"] == 1:
            problem = with_seed(problem, first["seed"] if number else 0)
        ours = settings_of(problem) if overrides else {}
        changes = {key: theirs[key] for key in overrides if theirs[key] != ours[key]}
        return problem.replace(**changes) if changes else problem

    def problem(self, number: int, instance: Problem, overrides: Collection[str]) -> Problem:
        problem, record = self.unpinned(number, instance, overrides), self.records[number]
        if number:
            # In format 2, whoever had once been excluded stayed out.
            before = self.records[number - 1]["settings"] if record["format"] == 2 else {}
            return after(self.earlier[:number], problem, before.get("exclude", ()))
        if is_an_old_refill(record):
            include, exclude = (as_index(record["settings"].get(key, ())) for key in PINS)
            return keeping(problem, pd.Series(None, include, object), [exclude], moves=False)
        return problem

    def current(self, instance: Problem) -> Problem:
        """That of the last round, with the first round's seed taken on trust."""
        first = self.records[0]
        instance = with_seed(as_read_in(instance, first["format"]), first["seed"])
        return self.problem(self.last, instance, overrides_in(self.saved))


def is_an_old_refill(record: Record) -> bool:
    """Format 1 kept no earlier rounds, but only the pins that came from them."""
    return record["format"] == 1 and set(PINS) <= set(record.get("overrides") or ())


def own_pins(records: list[Record]) -> list[dict[str, Any] | None]:
    """Those of each round's instance, or None where an old format did not keep them apart."""
    first, settings = records[0], records[0]["settings"]
    pins = None if is_an_old_refill(first) else {k: settings[k] for k in PINS if k in settings}
    return [pins, *(record["pins"] for record in records[:-1])]


def as_instances(earlier: Any) -> list[Problem]:
    """One problem or several."""
    instances = list(earlier) if isinstance(earlier, list | tuple) else [earlier]
    if not all(isinstance(instance, Problem) for instance in instances):
        raise InputError("earlier takes problems; read an instance file with fairopt.load")
    return instances
