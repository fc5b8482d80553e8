"""The interface of every rule: what the formulation, the solver and the checker ask of it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from fairopt import tuning
from fairopt.errors import Key
from fairopt.inputs.spec import Label, Spec
from fairopt.inputs.table import Table
from fairopt.maths.numbers import Ints, Mask
from fairopt.rules.band import Band
from fairopt.rules.rows import Rows, tallies
from fairopt.rules.tally import Pick, Tally, cells


class Check(NamedTuple):
    """How a selection fares under one rule. `met` is exact; `value` and `slack` are rounded."""

    rule: str
    requires: str
    value: float
    slack: float
    met: bool


@dataclass(frozen=True, eq=False)
class Rule(ABC):
    """A rule applied to the candidates. `key` is the path to the setting that states it.

    A selection meets the rule if and only if it meets all its `rows` and all its `bands`. A new
    kind of rule needs only `requires` and `state`.
    """

    name: str
    key: Key

    @property
    @abstractmethod
    def requires(self) -> str:
        """What the rule asks, in a few words."""

    @property
    def words(self) -> str:
        """The same as a clause for a board to read: no symbols."""
        return self.requires

    @property
    def has_own_name(self) -> bool:
        """Whether the name says more than `words` does."""
        return True

    @property
    def topic(self) -> str:
        """What an applicant is told that it is called. It gives no figure, and names nobody."""
        return f'the rule "{self.name}"'

    @abstractmethod
    def state(self) -> list[Rows]:
        """The rule's linear rows."""

    @cached_property
    def rows(self) -> tuple[Rows, ...]:
        return tuple(rows for rows in self.state() if rows.size)

    @property
    def bands(self) -> tuple[Band, ...]:
        """Ratios of sums that must lie close together, which rows state only in part."""
        return ()

    @property
    def tallies(self) -> list[Tally]:
        """All that the rule can see of a selection."""
        return [*tallies(self.rows), *(tally for band in self.bands for tally in band.tallies)]

    def check(self, pick: Pick) -> Check:
        """By default, the value and the slack are those of the row nearest to breaking."""
        checks = []
        for rows in self.rows:
            value, (lower, upper) = rows.activity(pick)[0], rows.bounds
            slack = np.minimum(value - lower, upper - value)
            worst, met = slack.argmin(), not len(rows.broken(pick))
            checks.append(Check(self.name, self.requires, value[worst], slack[worst], met))
        vacuous = Check(self.name, self.requires, math.nan, math.nan, True)
        return min(checks, key=lambda check: (check.met, check.slack), default=vacuous)

    def notes(self) -> list[str]:
        """What a reader of the result must know about how the rule was applied."""
        return []

    def allows(self, pick: Pick, leaving: Ints, entering: Ints) -> Mask:
        """Which single swaps surely keep to the rule, which `pick` meets."""
        if self.bands or any(rows.link or _dense(rows) for rows in self.rows):
            choices, member = np.unique(np.concatenate([leaving, entering]), return_inverse=True)
            return np.equal(*cells(self.tallies, choices)[member].reshape(2, -1))
        allowed = [rows.allow(pick, leaving, entering) for rows in self.rows]
        return np.logical_and.reduce([np.ones(len(leaving), bool), *allowed])


def _dense(rows: Rows) -> bool:
    """Whether every choice enters very many rows."""
    return rows.size > tuning.FEW_PARTS and any(tally.size < rows.size for _, tally in rows.terms)


class Constraint(Spec):
    """A kind of entry under `constraints`, as users write it. Its fields are the entry's keys.

    Every subclass in this package is found by itself: an entry is of the kind whose `keyword` is
    among its keys, and otherwise a `Limit`.
    """

    keyword: ClassVar[str | None] = None

    name: Label | None = Field(default=None, description="What results call the rule.")

    @abstractmethod
    def apply(self, key: Key, table: Table) -> Rule:
        """The rule for a table, which has a row for each choice. Bad input is an `InputError`."""
