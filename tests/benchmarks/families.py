"""Seeded synthetic problems, as (DataFrame, keywords of Problem). Plain data, for peers too."""

import numpy as np
import pandas as pd
from assignments import assignment
from ordinary import harder_programme, programme
from support import DATA, people

SEED = 2027  # no tuning was done on it
PARITY = {"metric": "demographic_parity", "tolerance": 0.02}
ODDS = {"metric": "equalized_odds", "tolerance": 0.02}
PREDICTIVE = {"metric": "predictive_parity", "tolerance": 0.02}
HOUSEHOLDS = {"per": "household", "max": 1}


def budget(frame, column="cost"):
    return {"sum": column, "max": round(1.05 * frame[column].mean() * (len(frame) // 4), 2)}


def harmful(frame):
    return frame.assign(benefit=np.maximum(frame.benefit - 0.8, -0.9 * frame.base))


def even_groups(frame):
    """Sizes for which exact parity is possible."""
    sizes = np.array([10, 6, 5, 3, 1]) * len(frame) // 25
    return frame.sort_values("group").assign(group=np.repeat(list("abcde"), sizes))


def more_costs(frame):
    random = np.random.default_rng(SEED)
    hours, space = (random.uniform(1, 9, len(frame)) for _ in range(2))
    return frame.assign(
        hours=(hours * frame.benefit).round(2), space=(space + frame.benefit).round(2)
    )


def quotas(frame):
    young = {"where": {"age": {"max": 25}}, "min": len(frame) // 16}
    return [young, {"where": {"sex": "f"}, "min": len(frame) // 8}]


def budget_in_python(x, candidates):
    return (x * candidates.cost).sum() <= budget(candidates)["max"]


def law_school(_):
    """The benefit and the base are proxies: test scores, and the family's income band."""
    frame = pd.read_csv(DATA / "law_school.csv")
    proxies = {"benefit": frame.lsat / 10 + frame.ugpa, "base": frame.fam_inc}
    return frame.assign(group=frame.race, qualified=frame.pass_bar, **proxies)


def five_offers(frame):
    """Each of the people has five offers, of which the larger help less for their cost."""
    rows = (
        frame.rename_axis("id")
        .reset_index()
        .merge(pd.DataFrame({"size": range(1, 6)}), how="cross")
    )
    noise = np.random.default_rng(SEED).uniform(0.9, 1.1, len(rows))
    benefit, cost = rows.benefit * np.sqrt(rows["size"]) * noise, rows.cost * rows["size"]
    return rows.assign(benefit=benefit, cost=cost.round(2))


def same(frame):
    return frame


def few_scores(frame):
    return frame.assign(benefit=np.ceil(6 * frame.benefit), base=1.0)


def probabilities(frame):
    return frame.assign(qualified=frame.chance)


def regions(frame):
    return frame.assign(region=np.random.default_rng(SEED).integers(12, size=len(frame)))


def regional_budgets(frame):
    return {"sum": "cost", "per": "region", "max": round(budget(frame)["max"] / 12, 2)}


def three_budgets(frame):
    return [budget(frame, column) for column in ("cost", "hours", "space")]


# name: (a change to the table, the keywords that differ from demographic parity alone)
MAIN = {
    "no rules": (same, lambda f: {"parity": []}),
    "parity": (same, lambda f: {}),
    "two attributes": (same, lambda f: {"parity": [PARITY, PARITY | {"by": "sex"}]}),
    "equalized odds": (same, lambda f: {"parity": [ODDS]}),
    "parity, quotas": (same, lambda f: {"constraints": quotas(f)}),
    "parity, budget": (same, lambda f: {"constraints": [budget(f)]}),
    "two attributes, budget": (
        same,
        lambda f: {"parity": [PARITY, PARITY | {"by": "sex"}], "constraints": [budget(f)]},
    ),
}
CLIFFS = {
    "heavy ties": (few_scores, lambda f: {}),
    "50 groups": (lambda f: people(len(f), SEED, groups=50), lambda f: {}),
    "tolerance 0": (even_groups, lambda f: {"parity": [PARITY | {"tolerance": 0}]}),
    "one per household": (same, lambda f: {"constraints": [HOUSEHOLDS]}),
    "three budgets": (more_costs, lambda f: {"constraints": three_budgets(f)}),
    "negative benefits": (harmful, lambda f: {}),
    "a range for select": (harmful, lambda f: {"select": {"min": 0, "max": len(f) // 2}}),
    "alpha 20": (same, lambda f: {"alpha": 20}),
    "alpha inf": (same, lambda f: {"alpha": np.inf}),
    "Python function": (same, lambda f: {"constraints": [budget_in_python]}),
}
AWKWARD = {
    "12 regional budgets, alpha 2": (
        regions,
        lambda f: {"alpha": 2, "constraints": [regional_budgets(f)]},
    ),
    "few scores, a budget, alpha 0": (
        few_scores,
        lambda f: {"alpha": 0, "constraints": [budget(f)]},
    ),
    "few scores, households": (few_scores, lambda f: {"alpha": 0, "constraints": [HOUSEHOLDS]}),
    "alpha inf, a mean": (
        same,
        lambda f: {"alpha": np.inf, "constraints": [{"mean": "age", "max": 35}]},
    ),
    "alpha inf, households": (same, lambda f: {"alpha": np.inf, "constraints": [HOUSEHOLDS]}),
    "alpha inf, a budget": (
        same,
        lambda f: {"alpha": np.inf, "constraints": [budget(f.assign(cost=0.8 * f.cost))]},
    ),
    "alpha 50, households": (same, lambda f: {"alpha": 50, "constraints": [HOUSEHOLDS]}),
    "a budget, a range for select": (
        same,
        lambda f: {"select": {"min": 0, "max": len(f) // 2}, "constraints": [budget(f)]},
    ),
    "three budgets": CLIFFS["three budgets"],
    "equalized odds on probabilities": (probabilities, lambda f: {"parity": [ODDS]}),
    "predictive parity, few scores": (few_scores, lambda f: {"parity": [PREDICTIVE]}),
    "predictive parity, a budget": (
        same,
        lambda f: {"parity": [PREDICTIVE], "constraints": [budget(f)]},
    ),
    "predictive parity twice": (
        same,
        lambda f: {"parity": [PREDICTIVE, PREDICTIVE | {"by": "sex"}]},
    ),
    "predictive parity, alpha inf": (same, lambda f: {"parity": [PREDICTIVE], "alpha": np.inf}),
}
OTHERS = {
    "five offers": (
        five_offers,
        lambda f: {
            "offer": "size",
            "select": len(f) // 20,
            "constraints": [{"sum": "cost", "max": round(f.cost.mean() * len(f) / 20, 2)}],
        },
    ),
    "law school": (law_school, lambda f: {"parity": [ODDS]}),
    "predictive parity": (same, lambda f: {"parity": [PREDICTIVE]}),
}
DRAWN = {"ordinary": programme, "harder": harder_programme, "assignment": assignment}


def instance(name, n):
    """For a family in DRAWN, `n` is the seed."""
    if name in DRAWN:
        return DRAWN[name](n)
    change, differences = (MAIN | CLIFFS | AWKWARD | OTHERS)[name]
    frame = change(people(n, SEED, groups=5)).reset_index(drop=True)
    keys = {"select": len(frame) // 4, "alpha": 0.7, "group": "group", "parity": [PARITY]}
    keys |= differences(frame)
    if any(rule["metric"] != PARITY["metric"] for rule in keys["parity"]):
        keys["qualified"] = "qualified"
    return frame, keys
