"""Draws from a public file by the words of docs/draws.md, and exact sums over all of them."""

import hashlib
import itertools
import json
from collections import Counter
from dataclasses import replace

import numpy as np

from fairopt.analyses.lotteries.hats import urn_of
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.chances.mixture import Mixture, matrix_of


def public_draw(path, seed):
    """The codes that are selected, and the waiting list of those who had a chance."""
    urn = json.loads(path.read_text())
    stream = hashlib.shake_256(seed.encode()).digest(8 + 32 * len(urn["chances"]))
    first, *rest = (int.from_bytes(stream[k : k + 8]) / 2**64 for k in range(0, len(stream), 8))
    ticket = {code: rest[4 * k : 4 * k + 4] for k, code in enumerate(urn["chances"])}
    ends = np.cumsum([x["chance"] for x in urn["lists"]])
    drawn = urn["lists"][min(np.searchsorted(ends, first, "right"), len(ends) - 1)]
    selected = [*urn["on_every_list"], *drawn["others"]]
    for hat in (urn["hats"][k] for k in drawn["hats"]):
        whole = sum(hat["weights"].values())
        holder, *rivals = sorted(hat["weights"], key=lambda code: ticket[code][0])
        held = hat["places"] * hat["weights"][holder]
        for rival in rivals:
            held += (share := hat["places"] * hat["weights"][rival])
            if held <= whole:
                holder = rival if ticket[rival][1] * held < share else holder
                continue
            if ticket[rival][1] * (2 * whole - held) < whole - share:
                holder, rival = rival, holder
            selected, held = [*selected, rival], held - whole
        selected.append(holder)
    heirs = {}
    for codes in urn["alike"]:
        heirs |= dict(zip(codes, sorted(codes, key=lambda code: ticket[code][2])))
    selected = {heirs.get(code, code) for code in selected}
    waiting = [code for code, chance in urn["chances"].items() if chance and code not in selected]
    return selected, sorted(waiting, key=lambda code: ticket[code][3] / urn["chances"][code])


def _outcomes_of_duels(shares):
    """The chance of each set of winners, for people who meet in this order."""
    (holder, held), *rivals = shares
    states = {(frozenset(), holder): 1.0}
    for rival, share in rivals:
        held, after = held + share, Counter()
        for (winners, holder), chance in states.items():
            if held <= 1 + 1e-12:
                after[winners, rival] += chance * share / held
                after[winners, holder] += chance * (1 - share / held)
            else:
                after[winners | {holder}, rival] += chance * (1 - share) / (2 - held)
                after[winners | {rival}, holder] += chance * (1 - (1 - share) / (2 - held))
        held, states = held - (held > 1 + 1e-12), after
    return [(winners | {holder}, chance) for (winners, holder), chance in states.items()]


def together(found):
    """For each two people, the exact chance that both are drawn. Hats must be small."""
    saved, ids = found.to_dict(), found.chances.index.astype(str)
    hats = []
    for hat in saved["hats"]:
        scale = hat["places"] / sum(hat["weights"].values())
        orders = list(itertools.permutations((i, w * scale) for i, w in hat["weights"].items()))
        chances = Counter()
        for winners, chance in itertools.chain(*map(_outcomes_of_duels, orders)):
            chances[winners] += chance / len(orders)
        sets, weights = (
            1.0 * np.array([ids.isin(s) for s in chances]),
            np.array([*chances.values()]),
        )
        mean = weights @ sets
        hats.append((mean, sets.T * weights @ sets - np.outer(mean, mean)))
    both = np.zeros((len(ids), len(ids)))
    for x in saved["lists"]:
        mean = ids.isin([*saved["on_every_list"], *x["others"]]) + sum(
            hats[k][0] for k in x["hats"]
        )
        both += x["chance"] * (np.outer(mean, mean) + sum(hats[k][1] for k in x["hats"]))
    for inside in map(ids.get_indexer, saved["alike"]):
        block, n = both[np.ix_(inside, inside)], len(inside)
        own, pair = block.trace() / n, (block.sum() - block.trace()) / (n * n - n)
        both[inside] = both[inside].mean(axis=0)
        both[:, inside] = both[:, inside].mean(axis=1)[:, None]
        both[np.ix_(inside, inside)] = pair + (own - pair) * np.eye(n)
    return both


def forged(found, lists, share=1):
    """The lottery, but for these lists of choices, which have a share of the weight."""
    roll, urn = found.urn.roll, found.urn
    honest = [roll.entry[selection] for selection in urn.examples()]
    plans = matrix_of([*honest, *(roll.entry[np.array(x)] for x in lists)], len(roll.entries))
    weights = np.append((1 - share) * urn.weights, np.full(len(lists), share / len(lists)))
    kinds = Kinds.of_problem(found.problem).in_order(roll.choices, roll.entries)
    mixture = Mixture(plans, weights).without_unused()
    return replace(found, urn=urn_of(roll, mixture, kinds))
