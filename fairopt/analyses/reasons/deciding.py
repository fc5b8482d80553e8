"""The round that decided a person's outcome, which is the last one in which it changed."""

from collections.abc import Iterator
from itertools import pairwise
from typing import cast

import numpy as np
import pandas as pd

from fairopt.analyses.reasons.causes import Causes, CausesInAList
from fairopt.inputs.spellings import respelled
from fairopt.maths.numbers import Ints
from fairopt.problem.result import Result
lazy from fairopt.analyses.lotteries.draw import Draw
lazy from fairopt.analyses.reasons.in_a_draw import CausesInADraw

ON_THE_OPTIMUM = (
    "This speaks of the optimal list. For a saved list, a later round or a draw, add --keep RESULT."
)


def causes_of(result: Result) -> Causes:
    return (
        CausesInADraw(cast("Draw", result)) if result.status == "drawn" else CausesInAList(result)
    )


def deciding_rounds(rounds: list[Result]) -> Ints:
    """For everyone in the last of some rounds, the position of the one that decided for them."""
    everyone = rounds[-1].problem.roster.everyone
    deciding = np.zeros(len(everyone), np.intp)
    outcomes = (_outcomes(result, everyone) for result in rounds) if rounds[1:] else ()
    for number, (before, now) in enumerate(pairwise(outcomes), 1):
        deciding[before != now] = number
    return deciding


def _outcomes(result: Result, ids: pd.Index) -> np.ndarray:
    """As text, which is empty for those who had not applied."""
    roster, outcomes = result.problem.roster, result.standing.to_numpy(object, copy=True)
    if offers := roster.offers:
        names = ("for " + respelled(offers.text)).to_numpy(object)
        outcomes[roster.people[result.people]] = names[offers.codes[result.pick.choices]]
    return np.append(outcomes, "")[roster.search(ids)]


def on_lost_rounds(rounds: list[Result]) -> Iterator[str]:
    if lost := len(rounds[0].earlier):
        yield (
            f"Round {lost} could not be repeated from this instance, so the reasons start from "
            f"round {lost + 1}. To keep those that were given before, add --earlier INSTANCE."
        )
