"""Seeded synthetic programmes of the size and variety that offices bring."""

import math

import numpy as np
import pandas as pd

HELD_OUT = range(2000, 2100)  # the seeds that are reported; tune only on those below 2000
ALPHAS = 0, 0, 0.5, 1, 1, 2, 5, math.inf
METRICS = {
    "demographic_parity": 0.55,
    "true_positive_rate": 0.15,
    "equalized_odds": 0.15,
    "predictive_parity": 0.15,
}
LIMITS = "tiers", "cents", "hours", "grade", "rural", "household", "sites", "regions"
AWARDS = pd.DataFrame({"award": ["small", "medium", "large"], "size": [1, 2, 4]})


def applicants(random, n):
    """Groups differ in score, income and success, and costs rise with the score."""
    groups = random.integers(2, 7)
    group, sex = (
        random.choice(groups, n, p=random.dirichlet([4] * groups)),
        random.integers(2, size=n),
    )
    shift = random.normal(0, 0.35, groups)[group] + random.normal(0, 0.2) * sex
    ability, rural = random.normal(shift, 1), random.random(n) < 0.2
    scores = [
        (60 + 13 * ability).clip(1, 100).round(),
        (5.5 + 2 * ability).clip(1, 10).round(),
        (3000 * np.exp(0.45 * ability)).round(),
    ]
    kind = random.choice(3, p=[0.4, 0.15, 0.45])
    base = random.lognormal(0.4 * shift, 0.55) * [120, 15, 25_000][kind]
    chance = (1 / (1 + np.exp(-0.4 - ability - random.normal(0, 0.7, n)))).clip(0.02, 0.98)
    effort = 0.5 * ability + random.normal(0, 1, n)
    return pd.DataFrame(
        {
            "id": np.arange(n),
            "benefit": scores[kind],
            "base": base.round().clip(1),
            "group": np.array(list("abcdef"))[group],
            "sex": np.array(["f", "m"])[sex],
            "qualified": chance.round(2)
            if random.random() < 0.25
            else 1 * (random.random(n) < chance),
            "tiers": np.array([1000, 2500, 4000, 7500])[np.digitize(effort, [-0.6, 0.3, 1.2])],
            "cents": (3000 * np.exp(0.35 * effort)).round(2),
            "hours": (40 + 4 * ability + random.normal(0, 10, n)).clip(5).round(),
            "grade": random.normal(3 + 0.1 * ability, 0.45).clip(1, 4).round(1),
            "rural": 1 * rural,
            "household": random.integers(int(1.1 * n), size=n),
            "site": random.choice(12, n, p=random.dirichlet([8] * 12)),
        }
    )


def limit(random, name, frame, places):
    """A rule of this kind that can usually be met, and usually binds."""
    sizes = frame.drop_duplicates("id").site.value_counts(normalize=True).sort_index()
    room = places * random.uniform(0.95, 1.15)
    return {
        "tiers": {"sum": "tiers", "max": int(round(room * frame.tiers.mean(), -2))},
        "cents": {"sum": "cents", "max": int(round(room * frame.cents.mean(), -2))},
        "hours": {"sum": "hours", "max": int(room * frame.hours.mean())},
        "grade": {"mean": "grade", "min": round(random.uniform(3.05, 3.25), 2)},
        "rural": {"where": {"rural": 1}, "min": f"{random.integers(22, 33)}%"},
        "household": {"per": "household", "max": 1},
        "sites": {"per": "site", "max": math.ceil(places / 12 * random.uniform(1.1, 1.4))},
        "regions": {
            "sum": "cents",
            "per": "site",
            "max": {s: int(round(room * w * frame.cents.mean(), -2)) for s, w in sizes.items()},
        },
    }[name]


def programme(seed, n=None):
    """A DataFrame, and the keywords of Problem."""
    random = np.random.default_rng(seed)
    drawn = int(300 * 50 ** random.random())
    frame = applicants(random, n := n or drawn)
    places = int(n * random.uniform(0.1, 0.35))
    keys = {"select": places, "alpha": ALPHAS[random.integers(len(ALPHAS))], "group": "group"}
    keys |= {"qualified": "qualified", "seed": 0, "parity": []}
    for by in ["group", "sex"][: 1 + (random.random() < 0.4)]:
        metric = random.choice(list(METRICS), p=list(METRICS.values()))
        forms = [{"tolerance": 0.02}, {"tolerance": 0.05}, {"ratio": 0.8}, {"ratio": 0.9}]
        keys["parity"].append({"metric": str(metric), "by": by, **forms[random.integers(4)]})
    names = list(random.choice(LIMITS, random.integers(4), replace=False))
    if random.random() < 0.12:
        frame, keys["offer"] = frame.merge(AWARDS, how="cross"), "award"
        frame["benefit"] = (frame.benefit * np.sqrt(frame["size"])).round()
        frame[["tiers", "cents"]] = frame[["tiers", "cents"]].mul(frame["size"], axis=0)
        names = names if {"tiers", "cents", "regions"} & set(names) else ["tiers", *names[:2]]
    if {"tiers", "cents", "regions"} & set(names) and random.random() < 0.3:
        keys["select"] = {"min": 0, "max": int(1.2 * places)}
    return frame, keys | {"constraints": [limit(random, name, frame, places) for name in names]}


def harder_programme(seed):
    """With one rule more: a share within each region, or money that must nearly all be spent."""
    frame, keys = programme(seed)
    random, select = np.random.default_rng([seed, 1]), keys["select"]
    name = random.choice(["share", "cents", "regions"])
    if name == "share":
        rule = {"where": {"sex": "f"}, "within": "site", "min": f"{random.integers(40, 50)}%"}
        return frame, keys | {"constraints": [*keys["constraints"], rule]}
    rule = limit(random, name, frame, select["max"] / 1.2 if isinstance(select, dict) else select)
    most, spent = rule["max"], random.choice([0.9, 0.99])
    rule["min"] = (
        {site: int(spent * most[site]) for site in most} if "per" in rule else int(spent * most)
    )
    others = [other for other in keys["constraints"] if other.get("sum") != "cents"]
    return frame, keys | {"constraints": [*others, rule]}


def describe(frame, keys):
    chances = "~" * bool((frame.qualified % 1).any())
    parity = [r["metric"][:4] + chances * (r["metric"][0] != "d") for r in keys["parity"]]
    limits = [
        "/".join(
            str(r[k] if k != "where" else next(iter(r[k])))
            for k in ("sum", "mean", "where", "per", "within")
            if k in r
        )
        + "±" * ("min" in r and "max" in r)
        for r in keys["constraints"]
    ]
    more = ["offers"] * ("offer" in keys) + ["range"] * isinstance(keys["select"], dict)
    size = f"n={frame.id.nunique()} g={frame.group.nunique()} top={frame.benefit.max():g}"
    return " ".join([size, f"alpha={keys['alpha']:g}", *parity, *limits, *more])
