"""From the search's plans to an urn, which leaves as much as it can to the draw.

No rule tells the people of a cell apart. So all the plans that give a cell the same number of
places can share one hat, in which each person has their average chance under those plans.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fairopt import tuning
from fairopt.analyses.lotteries.roll import Roll
from fairopt.analyses.lotteries.urn import SURE, Urn
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.chances.mixture import Mixture, matrix_of, members

CERTAIN = 10**9  # the weight in a hat that would make a place certain


def urn_of(roll: Roll, mixture: Mixture, kinds: Kinds) -> Urn:
    """The mixture and the kinds have a column for each entry of the roll."""
    sure, sharing = _sure_and_sharing(mixture.plans, kinds.twin)
    plans, in_hat = mixture.plans[:, sharing].toarray(), np.zeros(len(sharing), bool)
    hats: list[tuple[Ints, Floats, int]] = []
    uses: list[list[int]] = [[] for _ in plans]
    if roll.entries.several:  # a person's offers lie in several cells, so there are no hats
        listed = plans > 0.5
    else:
        twin = pd.factorize(kinds.twin[sharing])[0]
        places, turn = (plans @ members(twin).T)[:, twin], pd.Series(twin).groupby(twin).cumcount()
        listed, plans = turn.to_numpy() < np.rint(places), places / np.bincount(twin)[twin]
        for cell in _cells_of_several_kinds(kinds.cell[sharing], twin):
            in_hat[cell], counts = True, np.rint(plans[:, cell].sum(axis=1))
            for count in np.unique(counts):
                which = np.flatnonzero(counts == count)
                chances = np.average(plans[np.ix_(which, cell)], 0, mixture.weights[which])
                listed[np.ix_(which, cell)] = certain = chances > 1 - SURE
                if left := int(count - certain.sum()):
                    inside = ~certain & (chances > tuning.NO_CHANCE**2)
                    for number in which:
                        uses[number].append(len(hats))
                    hats.append((sharing[cell[inside]], np.ceil(CERTAIN * chances[inside]), left))
    distinct = pd.Series([(x.tobytes(), *h) for x, h in zip(listed, uses)]).factorize()[0]
    kept = np.unique(distinct, return_index=True)[1]
    shuffled = np.isin(kinds.of, kinds.of[roll.entries.person[sharing[~in_hat]]])
    size = len(roll.entries)
    return Urn(
        roll,
        lists=matrix_of([np.append(sure, sharing[listed[k]]) for k in kept], size),
        weights=np.bincount(distinct, mixture.weights).clip(0, 1),
        hats=matrix_of([hat[0] for hat in hats], size, [hat[1] for hat in hats]),
        places=np.array([hat[2] for hat in hats], int),
        uses=matrix_of([uses[k] for k in kept], len(hats)),
        alike=pd.factorize(np.where(shuffled, kinds.of, -1 - np.arange(len(roll))))[0],
    )


def _sure_and_sharing(plans: Any, twin: Ints) -> tuple[Ints, Ints]:
    """The entries that every plan gives to all their twins, and the others that any plan gives."""
    places, sizes = sparse.coo_array(plans @ members(twin).T), np.bincount(twin)
    full: Mask = places.data > sizes[places.col] - tuning.NO_CHANCE**2
    sure = np.bincount(places.col[full], minlength=len(sizes)) == plans.shape[0]
    given = np.bincount(places.col, minlength=len(sizes)) > 0
    return np.flatnonzero(sure[twin]), np.flatnonzero((given & ~sure)[twin])


def _cells_of_several_kinds(cell: Ints, kind: Ints) -> list[Ints]:
    """The positions of each, in the order of their first."""
    cell = pd.factorize(cell)[0]
    kinds = np.bincount(cell[np.unique(kind, return_index=True)[1]])
    found = np.split(np.argsort(cell, kind="stable"), np.bincount(cell).cumsum()[:-1])
    return [found[c] for c in np.flatnonzero(kinds > 1)]
