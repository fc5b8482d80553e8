"""The two ways to compare groups' rates, for rules and audits alike: their gap and their ratio."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, NamedTuple


class Edge(NamedTuple):
    """One side of a band of rates at the level L: slope · L + intercept."""

    slope: Fraction
    intercept: Fraction

    def at(self, level: Fraction) -> Fraction:
        return self.slope * level + self.intercept

    def level_for(self, rate: Fraction) -> Fraction:
        return (rate - self.intercept) / self.slope


LEVEL = Edge(Fraction(1), Fraction(0))


class Disparity(ABC):
    name: str
    key: str  # the setting that bounds it
    relation: str
    sign: int  # sign · disparity grows as rates part
    equal: int  # its value for equal rates
    loosest: float  # the bound that allows the most

    @abstractmethod
    def between(self, low: Any, high: Any) -> Any:
        """The disparity of a lower and a higher rate."""

    @abstractmethod
    def band(self, bound: Fraction, around: bool) -> tuple[Edge, Edge]:
        """The edges that keep rates within `bound` of each other, or else `around` L itself."""

    def worst(self, disparities: Any) -> Any:
        return max(disparities, key=lambda disparity: self.sign * disparity)

    def slack(self, disparity: Any, bound: Any) -> Any:
        return self.sign * (bound - disparity)


class Gap(Disparity):
    name, key, relation, sign, equal = "gap", "tolerance", "≤", 1, 0
    loosest = 1

    def between(self, low: Any, high: Any) -> Any:
        return high - low

    def band(self, bound: Fraction, around: bool) -> tuple[Edge, Edge]:
        return Edge(Fraction(1), -bound) if around else LEVEL, Edge(Fraction(1), bound)


class Ratio(Disparity):
    name, key, relation, sign, equal = "ratio", "ratio", "≥", -1, 1
    loosest = 1e-4  # its inverse is in the rows, and HiGHS cannot read a much larger one

    def between(self, low: Any, high: Any) -> Any:
        """Rates that are both zero are equal."""
        return low / high if high else high + 1

    def band(self, bound: Fraction, around: bool) -> tuple[Edge, Edge]:
        return Edge(bound, Fraction(0)), Edge(1 / bound, Fraction(0)) if around else LEVEL


GAP, RATIO = Gap(), Ratio()
