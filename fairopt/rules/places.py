"""The rules that `select`, `include` and `exclude` make."""

from dataclasses import dataclass

from fairopt.maths.numbers import Ints, Numbers, marking
from fairopt.rules.rows import Rows
from fairopt.rules.rule import Rule
from fairopt.rules.tally import Tally


@dataclass(frozen=True, eq=False)
class Places(Rule):
    """least ≤ Σ xᵢ ≤ most."""

    least: int
    most: int
    choices: int

    @property
    def requires(self) -> str:
        return f"{self.least:,}" + f" to {self.most:,}" * (self.most > self.least) + " selected"

    def state(self) -> list[Rows]:
        everyone = [(1, Tally.total(self.choices))]
        return [Rows(self.name, everyone, self.least, self.most, component="places")]


@dataclass(frozen=True, eq=False)
class Pins(Rule):
    """Select all of the `named`, or none of them."""

    named: Ints
    selected: bool
    choices: int

    @property
    def requires(self) -> str:
        return f"{'all' if self.selected else 'none'} of {len(self.named):,} named"

    def state(self) -> list[Rows]:
        named = Tally.total(self.choices, Numbers(1.0 * marking(self.named, self.choices)))
        number = len(self.named) * self.selected
        return [Rows(self.name, [(1, named)], number, number)]
