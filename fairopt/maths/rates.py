"""The one table of rates, for constraining and for reporting.

Selected against qualified gives each group TP, FP, FN and TN. A rate is one sum of these over
another.
"""

from typing import Any, NamedTuple

import numpy as np

from fairopt.maths.numbers import Floats

EVERYONE = "TP+FP+FN+TN"


class Confusion(NamedTuple):
    """The four counts, as numbers or as arrays with an entry a group."""

    TP: Any
    FP: Any
    FN: Any
    TN: Any

    @classmethod
    def of(cls, people: Any, qualified: Any, selected: Any, both: Any) -> Confusion:
        return cls(both, selected - both, qualified - both, people - qualified - selected + both)

    def total(self, cells: str) -> Any:
        """A sum such as "TP+FN"."""
        return sum(getattr(self, name) for name in cells.split("+"))


def effect(cells: str) -> tuple[int, int]:
    """What selecting a qualified person adds to a sum, and what an unqualified one adds."""
    return ("TP" in cells) - ("FN" in cells), ("FP" in cells) - ("TN" in cells)


class Rate(NamedTuple):
    name: str
    numerator: str
    denominator: str

    @property
    def formula(self) -> str:
        sums = (f"({cells})" if "+" in cells else cells for cells in self[1:])
        return "/".join(sums).replace(f"({EVERYONE})", "N")

    def of(self, confusion: Confusion) -> Floats:
        """The rate in floats; NaN where the denominator is zero."""
        below = confusion.total(self.denominator)
        return confusion.total(self.numerator) / np.where(below > 1e-9, below, np.nan)

    @property
    def moves(self) -> bool:
        """Whether the denominator depends on the selection."""
        return any(effect(self.denominator))

    @property
    def needs_qualified(self) -> bool:
        return self.denominator != EVERYONE or len(set(effect(self.numerator))) > 1


RATES = {
    rate.name: rate
    for rate in [
        Rate("selection_rate", "TP+FP", EVERYONE),
        Rate("rejection_rate", "FN+TN", EVERYONE),
        Rate("accuracy", "TP+TN", EVERYONE),
        Rate("misclassification_rate", "FP+FN", EVERYONE),
        Rate("true_positive_share", "TP", EVERYONE),
        Rate("false_positive_share", "FP", EVERYONE),
        Rate("false_negative_share", "FN", EVERYONE),
        Rate("true_negative_share", "TN", EVERYONE),
        Rate("true_positive_rate", "TP", "TP+FN"),
        Rate("false_negative_rate", "FN", "TP+FN"),
        Rate("false_positive_rate", "FP", "FP+TN"),
        Rate("true_negative_rate", "TN", "FP+TN"),
        Rate("positive_predictive_value", "TP", "TP+FP"),
        Rate("false_discovery_rate", "FP", "TP+FP"),
        Rate("negative_predictive_value", "TN", "TN+FN"),
        Rate("false_omission_rate", "FN", "TN+FN"),
        Rate("true_positive_among_correct", "TP", "TP+TN"),
        Rate("true_negative_among_correct", "TN", "TP+TN"),
        Rate("false_positive_among_errors", "FP", "FP+FN"),
        Rate("false_negative_among_errors", "FN", "FP+FN"),
    ]
}

# Every name that a parity rule may use, with the rates that it compares.
METRICS: dict[str, list[Rate]] = {name: [rate] for name, rate in RATES.items()} | {
    name: [RATES[rate] for rate in rates]
    for name, *rates in [
        ("demographic_parity", "selection_rate"),
        ("statistical_parity", "selection_rate"),
        ("predictive_parity", "positive_predictive_value"),
        ("equalized_odds", "true_positive_rate", "false_positive_rate"),
        ("conditional_use_accuracy", "positive_predictive_value", "negative_predictive_value"),
    ]
}
