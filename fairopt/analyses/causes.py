"""What decided each person's outcome: the lottery, a rule, or merit."""

from dataclasses import dataclass
from functools import cached_property

from fairopt.maths.numbers import Mask
from fairopt.problem.result import Result, ranked
from fairopt.rules.places import Pins
from fairopt.rules.rule import Rule
from fairopt.solving.solve import optimum


@dataclass(frozen=True, eq=False)
class Causes:
    """It takes one solve for each rule, however many people are asked about."""

    result: Result

    @cached_property
    def droppable(self) -> list[Rule]:
        """Every rule but the number of places, and `exclude`: the excluded do not compete."""
        return [
            rule
            for rule in self.result.problem.side_rules
            if not isinstance(rule, Pins) or rule.selected
        ]

    @cached_property
    def changed_by(self) -> dict[str, Mask]:
        """For each rule, whose outcome changes when it alone is dropped."""
        problem, mask, changed = self.result.problem, self.result.mask, {}
        for rule in self.droppable:
            other = optimum(problem.without(rule))
            # Within the gap, another solve may give another list though the rule is no obstacle.
            if not rule.check(other.pick).met and problem.objective.compare(other.mask, mask) >= 0:
                changed[rule.name] = other.mask != mask
        return changed

    @cached_property
    def against_ranking(self) -> Mask:
        problem = self.result.problem
        return ranked(problem, problem.competing) != self.result.mask

    def of(self, person: int) -> tuple[str, list[str]]:
        """What decided, and the rules that did, each alone. None are listed if all did together."""
        if person in self.result.problem.pins(False):
            return "rule", ["exclude"]
        if person in self.result.tied:
            return "lottery", []
        rules = [name for name, changed in self.changed_by.items() if changed[person]]
        return "rule" if rules or self.against_ranking[person] else "merit", rules
