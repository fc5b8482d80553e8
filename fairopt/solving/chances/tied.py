"""At α = 0 a lottery can only share out the places that equally good lists give differently."""

from dataclasses import dataclass, replace

import numpy as np

from fairopt.maths.numbers import Floats, Mask, Numbers, straddling
from fairopt.problem.program import BinaryProgram
from fairopt.rules.places import Pins
from fairopt.rules.rows import Rows
from fairopt.rules.rule import Rule
from fairopt.rules.tally import Pick, Tally
from fairopt.solving.chances.kinds import Kinds


@dataclass(frozen=True, eq=False)
class AsGood(Rule):
    """The total benefit is at least that of the `best` list."""

    benefit: Tally
    best: Pick

    @property
    def requires(self) -> str:
        return "as much benefit as the best list"

    def state(self) -> list[Rows]:
        return [
            Rows(self.name, [(1, self.benefit)], self.best.exact(self.benefit, np.arange(1))[0])
        ]


def among_the_tied(
    program: BinaryProgram, benefit: Floats, kinds: Kinds, best: Mask, tied: Mask
) -> BinaryProgram:
    """The lists that are as good as the `best`, and select or drop only people who are `tied`."""
    choices = program.choices
    selected = choices.selected(best)
    free = (np.bincount(kinds.of, tied) > 0)[kinds.of] | straddling(kinds.of, selected)
    kept, dropped = selected & ~free, ~selected & ~free
    at_stake = choices.spread(~dropped if choices.several else free)
    total = Tally.total(len(choices), Numbers(benefit).only(at_stake))
    rules = (
        Pins("kept", (), np.flatnonzero(kept), True, choices.spread(kept)),
        Pins("dropped", (), np.flatnonzero(dropped), False, choices.spread(dropped)),
        AsGood("as good", (), total, Pick(np.flatnonzero(best))),
    )
    return replace(program, rules=(*program.rules, *rules))
