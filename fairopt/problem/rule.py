"""What the solver and the checker ask of a rule, and the rules that name people or places."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairopt.errors import Key
from fairopt.maths.numbers import Ints, Mask
from fairopt.problem.rows import FEW, Pick, Rows, Tally, cells


class Check(NamedTuple):
    """How a selection fares under one rule. `met` is exact; `value` and `slack` are rounded."""

    rule: str
    requires: str
    value: float
    slack: float
    met: bool


@dataclass(frozen=True, eq=False)
class Rule(ABC):
    """A rule applied to the candidates. `key` is the path to the setting that states it."""

    name: str
    key: Key

    @abstractmethod
    def check(self, pick: Pick) -> Check: ...

    def rows(self) -> list[Rows]:
        return []

    def allows(self, pick: Pick, leaving: Ints, entering: Ints) -> Mask:
        """Which single swaps surely keep to the rule, which `pick` meets."""
        allowed = np.ones(len(leaving), bool)
        for rows in self.rows() if len(leaving) else ():
            if rows.link or rows.size > FEW and any(t.size < rows.size for _, t in rows.terms):
                return self.alike(leaving, entering)
            allowed &= rows.allow(pick, leaving, entering)
        return allowed

    def alike(self, one: Ints, other: Ints) -> Mask:
        """Which pairs of people the rule cannot tell apart."""
        people, member = np.unique(np.concatenate([one, other]), return_inverse=True)
        return np.equal(*cells(self.rows(), people)[member].reshape(2, -1))

    def notes(self) -> list[str]:
        """What a reader of the result must know about how the rule was applied."""
        return []


@dataclass(frozen=True, eq=False)
class Places(Rule):
    """Select between `least` and `most` of `candidates` people."""

    least: int
    most: int
    candidates: int

    @cached_property
    def _everyone(self) -> Tally:
        return Tally(np.zeros(self.candidates, np.int8), 1)

    def rows(self) -> list[Rows]:
        return [Rows(self.name, [(1, self._everyone)], self.least, self.most)]

    def check(self, pick: Pick) -> Check:
        number = len(pick.people)
        slack = min(number - self.least, self.most - number)
        span = f"{self.least:,}" + (f" to {self.most:,}" if self.most > self.least else "")
        return Check(self.name, f"{span} selected", number, slack, slack >= 0)


@dataclass(frozen=True, eq=False)
class Pins(Rule):
    """Select all of `people`, or none of them."""

    people: Ints
    selected: bool

    def check(self, pick: Pick) -> Check:
        number = int(np.isin(self.people, pick.people).sum())
        wrong = len(self.people) - number if self.selected else number
        requires = f"{'all' if self.selected else 'none'} of {len(self.people):,} named"
        return Check(self.name, requires, number, -wrong, not wrong)
