"""An instance as the manual defines it, in whole numbers. Nothing here comes from fairopt.

A list is a row of a sparse 0/1 matrix, with a column for each eligible row of the table, so the
same code checks one list or a million. The table's numbers are held in hundredths.
"""

import hashlib
import math
import re
from fractions import Fraction
from functools import cached_property, cmp_to_key, lru_cache
from itertools import permutations

import mpmath
import numpy as np
import pandas as pd
from oracle import ALIASES, PAIRS, RATES, exact
from scipy import sparse

MOST_LISTS = 800_000
MOST_COMPARED = 2000  # optima, each with every other
GUARD_BITS = 200  # of the smallest worth; gains that agree this far are equal
LIMB = 48  # bits of a value that one pass over the lists compares


def hundredths(column):
    return np.rint(100 * np.asarray(column, float)).astype(np.int64)


def listed(value):
    return list(value) if isinstance(value, list | tuple) else [value]


def share(bound):
    return exact(bound[:-1]) / 100 if str(bound).endswith("%") else None


def subsets(choices, size):
    """A row for each, in the order of itertools.combinations, but many times sooner."""
    rows = np.zeros((1, 0), np.int32)
    for left in reversed(range(size)):
        first = rows[:, -1] + 1 if rows.shape[1] else np.zeros(1, np.int32)
        ways = np.maximum(choices - left - first, 0)
        member = np.arange(ways.sum()) + np.repeat(first + ways - ways.cumsum(), ways)
        rows = np.column_stack([np.repeat(rows, ways, axis=0), member.astype(np.int32)])
    return rows


@lru_cache(maxsize=40)
def all_lists(choices, least, most):
    blocks = []
    for size in range(least, most + 1):
        count = math.comb(choices, size)
        members = subsets(choices, size).ravel()
        entries = np.ones(len(members), np.int64), members, size * np.arange(count + 1)
        blocks.append(sparse.csr_array(entries, (count, choices)))
    return sparse.vstack(blocks, "csr")


class Reference:
    def __init__(self, instance):
        keys = self.keys = instance.keys
        frame = instance.frame.rename(columns={keys.get("id", "id"): "id"})
        self.has_offers = bool(keys.keys() & {"offer", "offers"})
        if "offers" in keys:
            frame = pd.concat(_with_offer(frame, *offer) for offer in keys["offers"].items())
        for name, formula in keys.get("columns", {}).items():
            frame[name] = [float(f"{value:.12g}") for value in _computed(frame, formula)]
        self.all_rows, self.everyone = frame, frame.id.unique()
        self.rows = frame[_eligible(frame, keys.get("eligible", []))].reset_index(drop=True)
        self.person, self.ids = pd.factorize(self.rows.id)
        self.first = ~self.rows.id.duplicated().to_numpy()

    def closed_offers(self):
        """Each eligible person with each offer for which they are not eligible."""
        if not self.has_offers:
            return set()
        listed = self.all_rows[self.all_rows.id.isin(self.ids)]
        return set(zip(listed.id, listed.award)) - set(zip(self.rows.id, self.rows.award))

    def column(self, key):
        value = self.keys.get(key, key)
        return hundredths(self.rows[value] if isinstance(value, str) else [value] * len(self.rows))

    @cached_property
    def places(self):
        def people(end, rounded):
            return end if share(end) is None else rounded(share(end) * len(self.ids))

        if not isinstance(select := self.keys["select"], dict):
            return (people(select, math.floor),) * 2
        most = people(select.get("max", len(self.ids)), math.floor)
        return people(select.get("min", 0), math.ceil), min(most, len(self.ids))

    # What a list is worth.

    @cached_property
    def values(self):
        """Each choice's differential as a huge integer, to within 1."""
        base = self.column("base") + hundredths(self.keys.get("base_offset", 0))
        after = base + self.column("benefit")
        worth = _worths(np.union1d(base, after).tolist(), self.keys["alpha"], len(self.ids))
        return np.array([worth[a] - worth[b] for a, b in zip(after, base)], object)

    def gain(self, chosen):
        return sum(self.values[chosen])

    def lead(self, one, other):
        """How much more one list gains than another."""
        lead = self.gain(one) - self.gain(other)
        return lead if abs(lead) > 4 * len(self.values) else 0

    @cached_property
    def tickets(self):
        everyone = "\n".join(sorted(map(str, self.everyone)))
        seed = self.keys.get("seed", int(hashlib.sha256(everyone.encode()).hexdigest()[:12], 16))

        def ticket(*names):
            text = ":".join(map(str, [seed, *names]))
            return int(hashlib.sha256(text.encode()).hexdigest()[:16], 16) / 2**64

        tickets = np.array([ticket(i) for i in self.rows.id])
        if self.has_offers:
            tickets += [ticket(*pair) / 1e6 for pair in zip(self.rows.id, self.rows.award)]
        return tickets

    # Which lists meet the rules.

    def allows(self, chosen):
        fits = self.places[0] <= chosen.sum() <= self.places[1]
        return fits and bool(self._sifted(sparse.csr_array(1 * chosen[None])).shape[0])

    @property
    def enumerable(self):
        sizes = range(self.places[0], self.places[1] + 1)
        return sum(math.comb(len(self.rows), size) for size in sizes) <= MOST_LISTS

    @cached_property
    def allowed(self):
        return self._sifted(all_lists(len(self.rows), *self.places))

    def _sifted(self, lists):
        keys = self.keys
        tests = [(self._pins_hold, None)]
        tests += [
            (self._limit_holds, rule) for rule in keys["constraints"] + keys.get("quotas", [])
        ]
        tests += [(self._parity_holds, rule) for rule in keys["parity"]]
        for holds, rule in tests:
            if lists.shape[0] and not (kept := holds(lists, rule)).all():
                lists = lists[kept]
        return lists

    def _choices_of(self, id):
        return 1 * (self.rows.id == id).to_numpy()

    def _pins_hold(self, lists, _):
        holds, include = np.ones(lists.shape[0], bool), self.keys.get("include", [])
        if self.has_offers:
            holds &= (lists @ np.eye(len(self.ids), dtype=np.int64)[self.person]).max(axis=1) <= 1
        for id in include:
            offer = self.rows.award.isin(listed(include[id])) if isinstance(include, dict) else 1
            holds &= lists @ np.asarray(self._choices_of(id) * offer) == 1
        for id in self.keys.get("exclude", []):
            holds &= lists @ self._choices_of(id) == 0
        return holds

    def parts(self, columns):
        """For each label of some crossed columns, its rows; the undeclared have none."""
        if not columns:
            return {None: np.ones(len(self.rows), bool)}
        labels = self.rows[listed(columns)]
        labels = labels.mask(labels.isin(self.keys.get("undeclared", [])))
        members = labels.groupby(columns).indices
        return {label: np.isin(labels.index, rows) for label, rows in members.items()}

    def _limit_holds(self, lists, rule):
        holds = np.ones(lists.shape[0], bool)
        if not isinstance(rule, dict):
            for one, other in rule.pairs:
                holds &= lists @ (self._choices_of(one) - self._choices_of(other)) <= 0
            return holds
        column = rule.get("sum", rule.get("mean"))
        weight = hundredths(self.rows[column] if column else np.ones(len(self.rows)))
        inside = _matching(self.rows, rule.get("where", {}))
        if rule.get("min") == "all":
            inside = inside & ~self.rows.id.isin(self.keys.get("exclude", [])).to_numpy()
            rule = rule | {"min": self.rows.id[inside].nunique()}
        least = rule["min"] if isinstance(rule.get("min"), dict) else {}
        absent = (
            label for label in least if label not in self.parts(rule.get("per", rule.get("within")))
        )
        if any(exact(least[label] or 0) for label in absent):
            return ~holds
        for stratum, whole in self.parts(rule.get("within")).items():
            for label, part in self.parts(rule.get("per")).items():
                counted = whole & part & inside
                for end, sign in (("min", -1), ("max", 1)):
                    if isinstance(bound := rule.get(end), dict):
                        bound = bound.get(stratum if label is None else label)
                    if bound is None or not (whole & part).any():
                        continue
                    # Each bound is Σ entries ≤ most, over the chosen rows.
                    if (size := share(bound)) is not None:
                        entries = weight * (size.denominator * counted - size.numerator * whole)
                        most = 0
                    elif "mean" in rule:
                        size = 100 * exact(bound)
                        entries, most = (size.denominator * weight - size.numerator) * counted, 0
                    else:
                        entries, most = weight * counted, math.floor(sign * 100 * exact(bound))
                    if np.maximum(sign * entries, 0).sum() > most:
                        holds &= lists @ (sign * entries) <= most
        return holds

    def _parity_holds(self, lists, rule):
        holds, qualified = np.ones(lists.shape[0], bool), self.column("qualified")
        groups = self.parts(rule.get("by", self.keys["group"])).values()

        def quotient(rate, members, lists=lists):
            both, selected = lists @ (qualified * members), lists @ (100 * members)
            missed = qualified[members & self.first].sum() - both
            others = 100 * (members & self.first).sum() - selected - missed
            return RATES[rate](both, selected - both, missed, others)

        def defined(rate, members):
            ends = sparse.csr_array(np.array([0 * members, 1 * (members & self.first)]))
            return quotient(rate, members, ends)[1].any()

        least_size = max(rule.get("min_group_size", 0), 1)
        for rate in (PAIRS | ALIASES).get(rule["metric"], [rule["metric"]]):
            for whole in self.parts(rule.get("within")).values():
                large = [g & whole for g in groups if (g & whole & self.first).sum() >= least_size]
                rates = [quotient(rate, members) for members in large if defined(rate, members)]
                pairs = list(permutations(rates, 2))
                if rule.get("against") == "overall":
                    overall = quotient(rate, whole)
                    pairs = [pair for own in rates for pair in permutations([own, overall])]
                for _, below in rates:
                    holds &= below > 0
                for (a, b), (c, d) in pairs:
                    if "ratio" in rule:
                        ratio = exact(rule["ratio"])
                        holds &= a * d * ratio.denominator >= c * b * ratio.numerator
                    else:
                        gap = exact(rule["tolerance"])
                        holds &= (a * d - c * b) * gap.denominator <= b * d * gap.numerator
        return holds

    # The best of them.

    @cached_property
    def optima(self):
        """Every best list, by comparing the gains a few digits at a time from the top."""
        lists, values = self.allowed, self.values
        behind, top = np.zeros(lists.shape[0], np.int64), int(abs(values).max()).bit_length()
        for shift in reversed(range(0, top + 1, LIMB)) if len(behind) else ():
            digits = np.sign(values) * (abs(values) >> shift & (1 << LIMB) - 1)
            behind = (behind << LIMB) + lists @ digits.astype(np.int64)
            behind -= behind.max()
            close = behind >= -4 * len(values)  # the digits to come cannot make up more
            lists, behind = lists[close], behind[close]
        return lists

    @cached_property
    def winner(self):
        """The optimum with the lowest sum of tickets."""
        return self.optima[[np.argmin(self.optima @ self.tickets)]].toarray()[0] > 0

    @cached_property
    def tied(self):
        """The ids of those who have a row that some optima take, and others do not."""
        times = self.optima.sum(axis=0)
        return set(self.rows.id[(times > 0) & (times < self.optima.shape[0])])

    @cached_property
    def decided_by_lot(self):
        """The same among the optima that some tickets favour: those with no shorter one inside."""
        people = self.optima @ sparse.csr_array(np.eye(len(self.ids), dtype=np.int64)[self.person])
        sizes = people.sum(axis=1)
        if not np.ptp(sizes) or len(sizes) > MOST_COMPARED:
            return self.tied
        inside = ((people @ people.T).toarray() == sizes) & (sizes < sizes[:, None])
        times = (optima := self.optima[~inside.any(axis=1)]).sum(axis=0)
        return set(self.rows.id[(times > 0) & (times < optima.shape[0])])

    def outcomes(self, chosen):
        """For each of the selected, their row."""
        return dict(zip(self.rows.id[chosen], np.flatnonzero(chosen)))

    def ranking(self, places):
        """The best row of each of the best people, heeding no rule but `exclude`."""
        rows = self.rows.index[~self.rows.id.isin(self.keys.get("exclude", []))]
        order = sorted(rows, key=cmp_to_key(self._comes_later))
        return np.isin(self.rows.index, self.rows.id[order].drop_duplicates().index[:places])

    def _comes_later(self, one, other):
        lead = self.values[other] - self.values[one]
        return lead if abs(lead) > 4 else self.tickets[one] - self.tickets[other]

    def best_by_dynamic_programming(self):
        """Under one budget, and at most one for each household; None if there is no list."""
        budget, *households = self.keys["constraints"]
        cost, keys = self.column("cost"), self.keys
        room = math.floor(100 * exact(budget["max"]))
        include = keys.get("include", [])
        best = {(0, 0): (0, ())}
        for _, rivals in self.rows.groupby("household" if households else "id"):
            options = rivals[~rivals.id.isin(keys.get("exclude", []))]
            if forced := rivals.id.isin(list(include)).any():
                options = options[options.id.isin(list(include))]
                if isinstance(include, dict):
                    options = options[options.award == options.id.map(include)]
            before, best = best, {} if forced else dict(best)
            for j in options.index:
                price, value = int(cost[j]), self.values[j]
                for (people, spent), (gain, rows) in before.items():
                    state = people + 1, spent + price
                    fits = people < self.places[1] and state[1] <= room
                    if fits and (state not in best or gain + value > best[state][0]):
                        best[state] = gain + value, (*rows, j)
            best = _undominated(best)
        full = [entry for (people, _), entry in best.items() if people >= self.places[0]]
        return np.isin(self.rows.index, max(full)[1]) if full else None


def _undominated(states):
    """Without those that spend more on as many people, for no more gain."""
    kept, most = {}, {}
    for (people, spent), entry in sorted(states.items()):
        if people not in most or entry[0] > most[people]:
            kept[people, spent], most[people] = entry, entry[0]
    return kept


def _matching(frame, conditions):
    inside = np.ones(len(frame), bool)
    for column, wanted in conditions.items():
        inside &= [_matches(cell, wanted) for cell in frame[column]]
    return inside


def _matches(cell, wanted):
    if not isinstance(wanted, dict):
        return cell in listed(wanted)
    if "has" in wanted:
        return _has(cell, wanted["has"])
    return cell == wanted.get("is", cell) and wanted.get("min", cell) <= cell <= wanted.get(
        "max", cell
    )


def _has(cell, answer):
    return answer in [item.strip() for item in re.split("[,;|]", cell)]


def _years(start, end):
    """Of dates in ISO text."""
    return int(end[:4]) - int(start[:4]) - (end[4:] < start[4:])


def _computed(frame, formula):
    """Python runs it for each row, with dates as text."""
    code, functions = compile(str(formula), "formula", "eval"), {"has": _has, "years": _years}
    cells = frame.filter(["id", *code.co_names])
    cells = cells.astype({"born": str}) if "born" in cells else cells
    return [eval(code, functions, row) for row in cells.to_dict("records")]


def _with_offer(frame, name, columns):
    values = {column: _computed(frame, formula) for column, formula in columns.items()}
    return frame.assign(offer=name, award=name, **values)


def _eligible(frame, eligible):
    if not isinstance(eligible, list):
        eligible = [{"where": {eligible: True} if isinstance(eligible, str) else eligible}]
    fit = np.ones(len(frame), bool)
    for entry in eligible:
        met = (
            _computed(frame, entry["test"]) if "test" in entry else _matching(frame, entry["where"])
        )
        fit &= np.array(met, bool)
    return fit


def _worths(utilities, alpha, people):
    """An integer for each of the rising utilities, in proportion to its worth."""
    if alpha == 0:
        return {u: u << GUARD_BITS for u in utilities}
    if alpha == math.inf:  # each outweighs everyone above it
        ranked = enumerate(reversed(utilities))
        return {u: -((2 * people + 1) ** k) << GUARD_BITS for k, u in ranked}
    spread = abs(1 - alpha) * math.log2(utilities[-1] / utilities[0])
    with mpmath.workprec(int(spread) + 2 * GUARD_BITS):
        t = 1 - mpmath.mpf(Fraction(str(alpha)).numerator) / Fraction(str(alpha)).denominator
        worths = [mpmath.mpf(u) ** t / t if t else mpmath.log(u) for u in utilities]
        unit = min(map(abs, worths)) / 2**GUARD_BITS
        return {u: int(worth / unit) for u, worth in zip(utilities, worths)}
