"""Whole synthetic instances from a seed, with every key and with awkward numbers.

Every number has at most two decimals. Most bounds are set near what one random list achieves, so
that the rules can usually be met, and usually bind.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from oracle import ALIASES, PAIRS, RATES

from generated.forms import Form
from generated.reference import Reference

# What each family is held to, and at what size:
#   small     enumeration, of a dozen people
#   forty     enumeration, of up to 40 choose 5, where the reductions give the exact optimum
#   shrunk    the same, but with a gap, and with the tuning of `reductions.SHRUNK`
#   knapsack  dynamic programming, of up to 150 people under one budget
#   large     `reduce=False`, of up to 300 people
FAMILIES = "small", "forty", "shrunk", "knapsack", "large"
ALPHAS = 0, 0, 0, 0.5, 1, 1, 2, 5, 10, 20, 50, 120, math.inf
LABELS = ["a", "b", "c"], ["north", "NA", "south"], [1, 2, 10], [True, False]
PARITY_BOUNDS = {
    "tolerance": (0, 0.02, 0.05, 0.08, 0.12, 0.2, 0.3, 0.5),
    "ratio": (1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.3),
}
UNDECLARED = "no answer"


@dataclass(frozen=True)
class Instance:
    """`keys` has `quotas` as a limit for each feature. The column `serial` tells the rows apart."""

    seed: int
    frame: pd.DataFrame
    keys: dict

    @property
    def family(self):
        return FAMILIES[self.seed % len(FAMILIES)]

    @property
    def keywords(self):
        """Those of `Problem`."""
        rows = [row for limit in self.keys.get("quotas", ()) for row in self._rows_of(limit)]
        keys = {key: value for key, value in self.keys.items() if key != "quotas"}
        return keys | {"quotas": rows} if rows else keys

    def _rows_of(self, limit):
        """A remedy may have put one bound for all labels in the place of a mapping."""
        ends = {end: limit[end] for end in ("min", "max") if end in limit}
        labels = self.frame[limit["per"]].unique().tolist()
        ends = {k: v if isinstance(v, dict) else dict.fromkeys(labels, v) for k, v in ends.items()}
        for label in dict.fromkeys(label for bounds in ends.values() for label in bounds):
            bounds = {end: bounds[label] for end, bounds in ends.items() if label in bounds}
            yield {"feature": limit["per"], "value": label, **bounds}

    def with_keys(self, **keys):
        return replace(self, keys=self.keys | keys)

    def without(self, *paths):
        """A path is ("include",) or ("parity", 0), as the key of a rule is."""
        keys = {key: value for key, value in self.keys.items() if (key,) not in paths}
        for kind in keys.keys() & {"parity", "constraints", "quotas"}:
            keys[kind] = [rule for i, rule in enumerate(keys[kind]) if (kind, i) not in paths]
        return replace(self, keys={"select": {"min": 0}} | keys)


@dataclass(frozen=True)
class Implies:
    """A rule in Python: the first of each pair of ids is selected only with the second."""

    pairs: tuple

    def __call__(self, x, candidates):
        person = x.groupby(x.index.get_level_values(0).astype(str)).sum()
        return [person[str(one)] <= person[str(other)] for one, other in self.pairs]


def draw(seed):
    return _Draw(seed).instance()


class _Draw:
    def __init__(self, seed):
        self.seed, self.random = seed, np.random.default_rng(seed)
        self.family = FAMILIES[seed % len(FAMILIES)]
        self.keys = {"alpha": self.one_of(*ALPHAS), "parity": [], "constraints": []}
        self.keys["group"] = self.one_of(*["group"] * 7, ["group", "resident"])
        self.keys["qualified"] = "qualified"

    def one_of(self, *options):
        return options[self.random.integers(len(options))]

    def between(self, least, most):
        return int(self.random.integers(least, most + 1))

    def chance(self, share):
        return self.random.random() < share

    def instance(self):
        offers = self.chance(0.15)
        rows, self.places = self.size()
        self.frame = self.people(max(rows // 2, self.places + 2) if offers else rows)
        if offers:
            self.add_offers()
        self.eligible = self.screen()
        shuffled = self.eligible.sample(frac=1, random_state=self.seed)
        self.sample = shuffled.drop_duplicates("id").head(self.places)
        self.places = len(self.sample)
        self.keys["select"] = self.select()
        self.add_rules()
        self.add_giants()
        self.add_pins()
        self.name_columns()
        Form(self).fill()
        if self.chance(0.15):
            self.frame = self.frame.rename(columns={"id": "applicant"})
            self.keys["id"] = "applicant"
        return Instance(self.seed, self.frame.assign(serial=range(len(self.frame))), self.keys)

    def size(self):
        """The number of rows, and of places."""
        if self.family == "small":
            return self.between(7, 13), self.between(2, 5)
        if self.family == "knapsack":
            return self.between(45, 150), self.between(10, 20)
        if self.family == "large":
            rows = self.between(60, 300)
            return rows, max(int(rows * self.random.uniform(0.1, 0.3)), 9)
        if self.family == "shrunk":
            return self.one_of((18, 8), (24, 6), (30, 5), (44, 4))
        return self.one_of((40, 5), (38, 5), (45, 4), (56, 4), (90, 3))

    def people(self, n):
        random, labels = self.random, self.one_of(*LABELS)
        labels = labels[: self.between(2, 3)]
        group = random.permutation(np.arange(n) * 7 // 5 % len(labels))
        ability = random.normal(-0.6 * group, 1)
        chance = (1 / (1 + np.exp(-ability - random.normal(0.3, 1, n)))).clip(0.05, 0.95)
        passed = random.random(n) < chance
        return pd.DataFrame(
            {
                "id": self.one_of([f"p{i}" for i in range(n)], 100 + 3 * np.arange(n)),
                **self.utilities(ability),
                "cost": self.costs(0.5 * ability + random.normal(0, 1, n)),
                "hours": random.integers(1, 12, n),
                "grade": random.normal(3, 0.5, n).clip(1, 4).round(1),
                "group": np.array(labels)[group],
                "sex": random.permutation(np.resize(["f", "m"], n)),
                "region": random.permutation(np.resize([3, 7, 12, 25][: self.between(2, 4)], n)),
                "household": random.integers(n, size=n),
                "resident": random.permutation(np.arange(n) % 7 != 0),
                "qualified": self.one_of(1 * passed, passed, passed, chance.round(1)),
            }
        )

    def utilities(self, ability):
        random, n = self.random, len(ability)
        style = self.one_of("points", "few points", "money", "money", "cents")
        if "points" in style:
            top = 3 if style == "few points" else 10
            benefit = (top * (0.55 + 0.25 * ability)).round().clip(1, top).astype(int)
            base = random.integers(1, self.one_of(2, 4, 30), n) * 4
        elif style == "money":
            benefit = (5 + 2 * ability).round().clip(1, 9).astype(int) * 500
            base = random.lognormal(9, self.one_of(0.4, 1, 1.5), n).round().astype(int) + 4
        else:
            benefit = (3000 * np.exp(0.45 * ability)).round(2)
            base = random.lognormal(10, 0.6, n).round(2)
        if self.chance(0.15):  # selection does some no good, and harms others
            benefit = np.where(random.random(n) < self.one_of(0.15, 0.7), 0, benefit)
            benefit = np.where(random.random(n) < 0.2, -np.minimum(base // 4, benefit), benefit)
        return {"benefit": benefit, "base": base}

    def costs(self, effort):
        if self.family == "knapsack":  # few totals, for the dynamic programme
            steps = (15 + 6 * effort).round().clip(1).astype(int)
            return self.one_of(steps, 100 * steps, (19.99 * steps).round(2))
        cents = (3000 * np.exp(0.35 * effort)).round(2)
        tiers = np.array([1000, 2500, 4000, 7500])[np.digitize(effort, [-0.6, 0.3, 1.2])]
        nearly_equal = (2e6 + cents / 1000).round(2)
        styles = [cents, cents, (cents / 10).astype(int), tiers]
        return nearly_equal if self.family == "small" and self.chance(0.1) else self.one_of(*styles)

    def add_offers(self):
        awards = pd.DataFrame({"award": self.one_of(["half", "full"], [5, 10]), "times": [1, 2]})
        frame = self.frame.merge(awards, how="cross")
        frame["cost"] *= frame.times
        more = (frame.times - 1) * (frame.benefit // self.one_of(1, 2, 3))
        frame["benefit"] = (frame.benefit + more).round(2)
        self.frame, self.keys["offer"] = frame.drop(columns="times"), "award"

    def screen(self):
        """The eligible rows. Any others are added, so that the size stays as it was drawn."""
        if not self.chance(0.2):
            return self.frame
        self.frame["applied"], others = True, self.frame.tail(4).copy()
        others["id"] = [f"x{i}" if others.id.dtype == "str" else i for i in range(4)]
        others[["applied", "grade"]] = False, 0.5
        if "offer" in self.keys:  # the first person's dearer offer is closed to them
            self.frame.loc[1, ["applied", "grade"]] = False, 0.5
        eligible = self.frame[self.frame.applied]
        self.frame = pd.concat([self.frame, others], ignore_index=True)
        self.keys["eligible"] = self.one_of("applied", {"applied": True}, {"grade": {"min": 1}})
        return eligible

    def select(self):
        places, people = self.places, self.eligible.id.nunique()
        share = f"{math.ceil(10_000 * places / people) / 100}%"
        ranges = {"max": places}, {"min": max(places - 2, 0), "max": places}
        return self.one_of(*[places] * 6, share, *ranges)

    def add_rules(self):
        keys = self.keys
        if self.family == "knapsack":
            keys["constraints"] = [self.budget(), *[self.households()] * self.chance(0.3)]
            return
        if self.chance(0.15):
            silent = self.frame.id.isin(self.frame.id.drop_duplicates()[2::5])
            self.frame["sex"] = self.frame.sex.mask(silent, self.one_of(UNDECLARED, None))
            keys["undeclared"] = [UNDECLARED]
        keys["parity"] = [self.parity() for _ in range(self.one_of(0, 0, 0, 1, 1, 1, 1, 2))]
        kinds = [self.budget] * 4 + [self.regional_budgets, self.hours, self.households] * 2
        kinds += [self.standard, self.quota, self.quotas, self.quotas, self.shares, self.implies]
        drawn = [self.one_of(*kinds) for _ in range(self.one_of(0, 1, 1, 2, 2, 2, 3))]
        keys["constraints"] = [kind() for kind in dict.fromkeys(drawn)]
        for number, rule in enumerate(keys["parity"] + keys["constraints"]):
            if isinstance(rule, dict) and self.chance(0.3):
                rule["name"] = f"rule {number}"

    def parity(self):
        usual = ["demographic_parity"] * 4 + ["predictive_parity", "equalized_odds"]
        metric = self.one_of(*usual, *[self.one_of(*RATES, *PAIRS, *ALIASES)] * 2)
        rule = {"metric": metric}
        for key, value, share in [
            ("by", self.one_of("sex", "sex", "resident", ["sex", "resident"]), 0.4),
            ("against", "overall", 0.2),
            ("within", "sex" if self.family != "large" else "region", 0.1),
            ("min_group_size", self.between(2, 8), 0.15),
        ]:
            if self.chance(share):
                rule[key] = value
        if rule.get("within") == "sex":
            rule.pop("by", None)
        form, bounds = self.one_of(*PARITY_BOUNDS.items())
        rules = [rule | {form: bound} for bound in bounds]
        if self.chance(0.1):
            return self.one_of(*rules)
        plain = {"metric": "demographic_parity", "tolerance": 0.2}
        return next(filter(self.is_met_by_the_sample, rules), plain)

    def is_met_by_the_sample(self, rule):
        keys = self.keys | {"parity": [rule], "select": self.places}
        reference = Reference(Instance(self.seed, self.frame, keys))
        return reference.allows(self.eligible.index.isin(self.sample.index))

    def near(self, total):
        """The total itself, which one list meets to the cent, or a round number close to it."""
        return self.one_of(round(float(total), 2), round(total * self.random.uniform(0.9, 1.2)))

    def budget(self):
        total = self.sample.cost.sum() * (0.3 if self.chance(0.04) else 1)
        return {"sum": "cost", "max": self.near(total)}

    def regional_budgets(self):
        totals = self.sample.groupby("region").cost.sum()
        by_region = {region: self.near(total) for region, total in totals.items()}
        return {
            "sum": "cost",
            "per": "region",
            "max": self.one_of(by_region, by_region, self.near(totals.max())),
        }

    def hours(self):
        total = int(self.sample.hours.sum())
        ends = {"min": total + self.between(0, 9)}, {"min": total, "max": total + 3}
        return {"sum": "hours", **self.one_of(*ends)}

    def households(self):
        return {"per": "household", "max": 1}

    def standard(self):
        rule = {"mean": "grade", "min": round(self.random.uniform(2.9, 3.4), 2)}
        return rule | self.one_of({}, {}, {"per": "sex"}, {"where": {"resident": True}})

    def quota(self):
        where = self.one_of({"sex": "f"}, {"hours": {"max": 4}}, {"region": [3, 12], "sex": "m"})
        if 12 not in self.eligible.region.values:
            where.pop("region", None)
        return {"where": where, **self.one_of({"min": "50%"}, {"min": 2}, {"max": 1})}

    def quotas(self):
        places = self.sample.region.value_counts().to_dict()
        places[self.one_of(*places)] += self.one_of(0, 0, 0, 1, 1, self.places)
        each = self.places // self.eligible.region.nunique()
        ends = {"min": places}, {"max": places}, {"min": each}, {"max": each + 1}, {"max": "50%"}
        return {"per": "region", **self.one_of(*ends)}

    def shares(self):
        rule = self.one_of({"where": {"sex": "f"}, "min": "33%"}, {"per": "sex", "max": "70%"})
        return rule | self.one_of({"sum": "cost"}, {"within": "region"}, {"within": "group"})

    def implies(self):
        ids = self.eligible.sort_values("benefit").id.drop_duplicates().tolist()
        return Implies(tuple(zip(ids[:-3:-1], ids[:2])))

    def add_giants(self):
        """A few whose gain dwarfs all others. Some cost too much, alone or with any full list."""
        if not self.chance(0.5 if self.family == "knapsack" else 0.25):
            return
        limits = [rule for rule in self.keys["constraints"] if isinstance(rule, dict)]
        budgets = (r["max"] for r in limits if r.keys() - {"name"} == {"sum", "max"})
        budget = next(budgets, None)
        others = self.eligible.id[~self.eligible.id.isin(self.sample.id)].unique()
        for power, person in enumerate(others[: self.between(1, 4)]):
            rows = self.frame.id == person
            if self.keys["alpha"] <= 1:
                self.frame.loc[rows, "benefit"] = 10 ** (12 - self.one_of(0, 3 * power))
            else:
                self.frame.loc[rows, ["base", "benefit"]] = self.one_of(1, 10**power), 2000
            if budget and self.chance(0.7):
                step = self.eligible.cost.min()
                price = (budget // step + self.one_of(1, 0, 0)) * step
                self.frame.loc[rows, "cost"] = round(price, 2)

    def add_pins(self):
        keys, first = self.keys, self.sample.head(1)
        if self.chance(0.15):
            with_offer = "offer" in keys and self.chance(0.5)
            ids = first.id.tolist()
            keys["include"] = dict(zip(ids, first.award.tolist())) if with_offer else ids
        if self.chance(0.15):
            best = self.eligible[self.eligible.id != first.id.item()].nlargest(2, "benefit")
            keys["exclude"] = best.id.unique().tolist()

    def name_columns(self):
        keys = self.keys
        if self.chance(0.5):
            keys["seed"] = self.between(0, 10**6)
        if self.chance(0.15):
            keys["base_offset"] = self.one_of(1, 0.1, 500)
        if self.chance(0.15):
            keys |= {"columns": {"value": "2 * abs(benefit) + hours"}, "benefit": "value"}
        elif self.chance(0.04):
            keys["benefit"] = 1
        if self.chance(0.05) and self.frame.benefit.min() >= 0:
            keys["base"] = 100
