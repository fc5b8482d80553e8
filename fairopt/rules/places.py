"""The rules that `select`, `include` and `exclude` make, and the rows of `offer`."""

from dataclasses import dataclass

from fairopt.inputs.labels import Labels
from fairopt.maths.numbers import Ints, Mask, Numbers
from fairopt.rules.rows import Rows
from fairopt.rules.rule import Rule
from fairopt.rules.tally import Tally
from fairopt.summary import count


@dataclass(frozen=True, eq=False)
class Places(Rule):
    """least ≤ Σ xᵢ ≤ most."""

    least: int
    most: int
    choices: int

    @property
    def requires(self) -> str:
        return f"{self.least:,}" + f" to {self.most:,}" * (self.most > self.least) + " selected"

    @property
    def words(self) -> str:
        if self.least == self.most:
            return (
                f"there {'is 1 place' if self.most == 1 else f'are {self.most:,} places'} to fill"
            )
        return f"{f'from {self.least:,}' if self.least else 'up'} to {self.most:,} may be selected"

    def state(self) -> list[Rows]:
        everyone = [(1, Tally.total(self.choices))]
        return [Rows(self.name, everyone, self.least, self.most, component="places")]


@dataclass(frozen=True, eq=False)
class Pins(Rule):
    """Select all of the `named` people, or none of them. `meant` marks the choices that count."""

    named: Ints
    selected: bool
    meant: Mask

    @property
    def requires(self) -> str:
        return f"{'all' if self.selected else 'none'} of {len(self.named):,} named"

    @property
    def words(self) -> str:
        fate = "a place is kept for" if self.selected else "no place goes to"
        return f"{fate} {count(len(self.named), 'named person', 'named people')}"

    @property
    def has_own_name(self) -> bool:
        return False

    @property
    def topic(self) -> str:
        return "the places that were already promised"

    def state(self) -> list[Rows]:
        meant, number = (
            Tally.total(len(self.meant), Numbers(1.0 * self.meant)),
            len(self.named) * self.selected,
        )
        return [Rows(self.name, [(1, meant)], number, number)]


def one_offer(people: Labels) -> Rows:
    """Σₖ xᵢₖ ≤ 1 for each person i. It is part of what a choice is, and no rule to be dropped."""
    theirs = Tally(people.codes, len(people))
    return Rows("one offer a person", [(1, theirs)], upper=1, labels=people, component="one_offer")
