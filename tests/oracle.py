"""Answers by enumeration in exact arithmetic. Nothing here comes from fairopt."""

import itertools
import math
from fractions import Fraction
from functools import cache, lru_cache
from types import SimpleNamespace

import mpmath

mp = mpmath.mp.clone()
mp.dps = 400

ALPHAS = [0, 0.7, 1 - 1e-16, 1, 2, 5, 20, 50, math.inf]

RATES = {
    "selection_rate": lambda tp, fp, fn, tn: (tp + fp, tp + fp + fn + tn),
    "rejection_rate": lambda tp, fp, fn, tn: (fn + tn, tp + fp + fn + tn),
    "accuracy": lambda tp, fp, fn, tn: (tp + tn, tp + fp + fn + tn),
    "misclassification_rate": lambda tp, fp, fn, tn: (fp + fn, tp + fp + fn + tn),
    "true_positive_share": lambda tp, fp, fn, tn: (tp, tp + fp + fn + tn),
    "false_positive_share": lambda tp, fp, fn, tn: (fp, tp + fp + fn + tn),
    "false_negative_share": lambda tp, fp, fn, tn: (fn, tp + fp + fn + tn),
    "true_negative_share": lambda tp, fp, fn, tn: (tn, tp + fp + fn + tn),
    "true_positive_rate": lambda tp, fp, fn, tn: (tp, tp + fn),
    "false_negative_rate": lambda tp, fp, fn, tn: (fn, tp + fn),
    "false_positive_rate": lambda tp, fp, fn, tn: (fp, fp + tn),
    "true_negative_rate": lambda tp, fp, fn, tn: (tn, fp + tn),
    "positive_predictive_value": lambda tp, fp, fn, tn: (tp, tp + fp),
    "false_discovery_rate": lambda tp, fp, fn, tn: (fp, tp + fp),
    "negative_predictive_value": lambda tp, fp, fn, tn: (tn, tn + fn),
    "false_omission_rate": lambda tp, fp, fn, tn: (fn, tn + fn),
    "true_positive_among_correct": lambda tp, fp, fn, tn: (tp, tp + tn),
    "true_negative_among_correct": lambda tp, fp, fn, tn: (tn, tp + tn),
    "false_positive_among_errors": lambda tp, fp, fn, tn: (fp, fp + fn),
    "false_negative_among_errors": lambda tp, fp, fn, tn: (fn, fp + fn),
}
PAIRS = {
    "equalized_odds": ["true_positive_rate", "false_positive_rate"],
    "conditional_use_accuracy": ["positive_predictive_value", "negative_predictive_value"],
}
ALIASES = {
    "demographic_parity": ["selection_rate"],
    "predictive_parity": ["positive_predictive_value"],
}


@lru_cache(maxsize=None, typed=True)
def exact(number):
    return Fraction(str(number))


@cache
def worth(utility, alpha):
    u, t = mp.mpf(utility.numerator) / utility.denominator, 1 - mp.mpf(str(alpha))
    return u if alpha == 0 else mp.log(u) if alpha == 1 else u**t / t


def welfare(frame, chosen, alpha):
    """Something that rises with welfare. `chosen` is a set of row positions."""
    pairs = zip(frame.benefit.tolist(), frame.base.tolist())
    utility = sorted(exact(b) + exact(a) * (i in chosen) for i, (a, b) in enumerate(pairs))
    return utility if alpha == math.inf else mp.fsum(worth(u, alpha) for u in utility)


def same(one, other):
    return (
        one == other if isinstance(one, list) else abs(one - other) <= abs(one) * mp.mpf("1e-380")
    )


def parity(frame, metric, by="group", tolerance=None, ratio=None, against="groups"):
    """A test of whether a set of row positions meets a parity rule."""
    qualified = [exact(q) for q in frame.qualified.tolist()]
    groups = [list(rows) for rows in frame.groupby(by).indices.values()]
    names = (PAIRS | ALIASES).get(metric, [metric])

    def sums(name, rows, chosen):
        tp, fn = (sum(qualified[i] for i in rows if (i in chosen) == s) for s in (True, False))
        selected = len(chosen.intersection(rows))
        return RATES[name](tp, selected - tp, fn, len(rows) - selected - fn)

    compared = {
        name: [g for g in groups if sums(name, g, set())[1] or sums(name, g, set(g))[1]]
        for name in names
    }

    def holds(chosen):
        for name, members in compared.items():
            pairs = [sums(name, rows, chosen) for rows in members]
            if any(below == 0 for _, below in pairs):
                return False
            rates = others = [Fraction(above) / below for above, below in pairs]
            if against == "overall" and rates:
                above, below = sums(name, range(len(frame)), chosen)
                others = [Fraction(above) / below]
            for low, high in map(sorted, itertools.product(rates, others)):
                if high - low > exact(tolerance) if ratio is None else low < exact(ratio) * high:
                    return False
        return True

    return holds


def budget(costs, most):
    costs = [exact(cost) for cost in costs]
    return lambda chosen: sum(costs[i] for i in chosen) <= exact(most)


def feasible(n, sizes, *tests):
    sets = (frozenset(c) for size in sizes for c in itertools.combinations(range(n), size))
    return [chosen for chosen in sets if all(test(chosen) for test in tests)]


def assert_best(frame, alpha, allowed, selected):
    """That `selected` is one of the `allowed` sets, and that none of them is better."""
    chosen = set(frame.index.get_indexer(selected).tolist())
    assert chosen in optima(frame, alpha, allowed)


def optima(frame, alpha, allowed):
    """Every one of the `allowed` sets that no other beats."""
    frame = SimpleNamespace(benefit=frame.benefit.to_numpy(), base=frame.base.to_numpy())
    values = [welfare(frame, chosen, alpha) for chosen in allowed]
    best = max(values)
    return [chosen for chosen, value in zip(allowed, values) if same(best, value)]


def tied(optima):
    return frozenset.union(*optima) - frozenset.intersection(*optima)
