"""Offers, eligibility, undeclared groups and rules within a column, against enumeration."""

import itertools
import json
import math
from fractions import Fraction

import numpy as np
import oracle
import pandas as pd
import pyomo.environ as pyo
import pytest
from support import INSTANCES, people

import fairopt
from fairopt import InputError, Limit, Parity, Problem, tuning

BURSARIES = INSTANCES / "bursaries.yaml"


def programme(seed):
    """Seven people with up to two offers each, and each rule with an independent test of it."""
    random = np.random.default_rng(seed)
    persons = pd.DataFrame(
        {
            "id": list("abcdefg"),
            "base": random.integers(1, 4, 7),
            "sex": random.permutation(["f", "f", "f", "m", "m", "m", None]),
            "site": random.choice(["x", "y"], 7),
            "qualified": random.integers(0, 2, 7),
        }
    )
    frame = persons.merge(pd.DataFrame({"award": ["s", "l"]}), how="cross")
    size = 1 + (frame.award == "l")
    frame["benefit"] = (
        random.integers(1, 4, 14) * size if seed % 2 else random.uniform(1, 2, 14).round(3) * size
    )
    frame["cost"], frame["ok"] = random.integers(1, 4, 14) * size, random.random(14) < 0.85
    frame = frame.sample(frac=1, random_state=seed).reset_index(drop=True)
    rows = frame[frame.ok].to_dict("index")
    eligible = {row["id"]: row for row in rows.values()}

    def rates(chosen, members):
        ids = {rows[r]["id"] for r in chosen}
        groups = ([i for i in members if eligible[i]["sex"] == sex] for sex in "fm")
        return [Fraction(len(ids.intersection(g)), len(g)) for g in groups if g]

    def within(chosen):
        sites = ([i for i in eligible if eligible[i]["site"] == site] for site in "xy")
        return all(max(r) - min(r) <= Fraction(1, 2) for s in sites if (r := rates(chosen, s)))

    def overall(chosen):
        whole = Fraction(len(chosen), len(eligible))
        return all(abs(rate - whole) <= Fraction(1, 5) for rate in rates(chosen, eligible))

    def tally(chosen, column=None, **where):
        inside = (rows[r] for r in chosen if all(rows[r][k] == v for k, v in where.items()))
        return sum(row[column] if column else 1 for row in inside)

    every = {
        "within": (Parity("demographic_parity", tolerance=0.5, within="site"), within),
        "overall": (Parity("demographic_parity", tolerance=0.2, against="overall"), overall),
        "budget": (Limit(sum="cost", max=9), lambda s: tally(s, "cost") <= 9),
        "awards": (
            Limit(per="award", max={"l": 1}, min={"s": "50%"}),
            lambda s: tally(s, award="l") <= 1 and 2 * tally(s, award="s") >= len(s),
        ),
        "share": (
            Limit(sum="cost", where={"sex": "f"}, within="site", min={"x": "60%", "y": "25%"}),
            lambda s: all(
                100 * tally(s, "cost", sex="f", site=site) >= part * tally(s, "cost", site=site)
                for site, part in (("x", 60), ("y", 25))
            ),
        ),
    }
    rules = {name: rule for name, rule in every.items() if random.random() < 0.45}
    specs = [spec.replace(name=name) for name, (spec, _) in rules.items()]
    sizes = [3] if seed % 3 else [1, 2, 3, 4]
    problem = Problem(
        frame,
        offer="award",
        eligible="ok",
        group="sex",
        undeclared=[],
        select={"min": sizes[0], "max": sizes[-1]},
        alpha=[0, 0.5, 1, 3, math.inf][seed % 5],
        parity=[spec for spec in specs if isinstance(spec, Parity)],
        constraints=[spec for spec in specs if isinstance(spec, Limit)],
    )
    options = [[None, *(r for r in rows if rows[r]["id"] == i)] for i in eligible]
    lists = [frozenset(c) - {None} for c in itertools.product(*options)]

    def welfare(chosen):
        gains = {rows[r]["id"]: rows[r]["benefit"] for r in chosen}
        utility = sorted(row["base"] + oracle.exact(gains.get(i, 0)) for i, row in eligible.items())
        if problem.alpha == math.inf:
            return utility
        return oracle.mp.fsum(oracle.worth(u, problem.alpha) for u in utility)

    values = {chosen: welfare(chosen) for chosen in lists if len(chosen) in sizes}

    def optima(without=()):
        tests = [test for name, (_, test) in rules.items() if name not in without]
        allowed = [chosen for chosen in values if all(test(chosen) for test in tests)]
        best = max(map(values.get, allowed), default=None)
        return [
            {rows[r]["id"]: rows[r]["award"] for r in s}
            for s in allowed
            if oracle.same(best, values[s])
        ]

    return problem, list(rules), optima


@pytest.mark.parametrize("seeds", np.arange(1, 41).reshape(4, -1).tolist(), ids=lambda s: str(s[0]))
def test_lists_ties_and_reasons(seeds):
    verdicts = set()
    for seed in seeds:
        problem, rules, optima = programme(seed)
        if not (best := optima()):
            with pytest.raises(fairopt.InfeasibleError):
                fairopt.solve(problem)
            continue
        result, reasons = fairopt.solve(problem), fairopt.reasons(problem).table
        assert result.offers.to_dict() in best
        assert result.offers.equals(fairopt.solve(problem, reduce=False).offers)
        assert set(result.ties.index) == {
            i for i, _ in oracle.tied([frozenset(s.items()) for s in best])
        }
        without = {name: optima([name]) for name in rules} | {"all": optima(rules)}
        for person, row in reasons.iterrows():
            offer = result.offers.get(person)
            differs = {k: {s.get(person) != offer for s in v} for k, v in without.items()}
            if row.decided_by == "merit":
                assert all(False in outcomes for outcomes in differs.values())
            elif "Going down the ranking" in row.reason:
                within_reach = result.table["rank"][person] <= len(result.selected)
                assert True in differs["all"] or within_reach != row.selected
            elif row.decided_by == "rule":
                assert all(True in differs[k] for k in row.rule.split("; "))
            assert (row.decided_by == "lottery") == (person in result.ties.index)
            assert (row.decided_by == "ineligible") == (person not in problem.ids)
            verdicts.add(row.decided_by)
        why, row = fairopt.explain(problem, "abc"[seed % 3]), reasons.loc["abc"[seed % 3]]
        assert (why.decided_by, why.reason) == (row.decided_by, row.reason)
    assert verdicts >= {"merit", "rule"}


def test_offers_through_the_weighted_reduction(monkeypatch):
    monkeypatch.setattr(tuning, "CORE_SIZE", 2)
    monkeypatch.setattr(tuning, "ENUMERABLE", 1)
    cases = [programme(seed) for seed in range(2, 22)]
    binding = [
        (p, best) for p, _, optima in cases if (best := optima()) and fairopt.greedy(p).broken
    ]
    assert len(binding) > 5
    for problem, best in binding:
        assert fairopt.solve(problem).offers.to_dict() in best


@pytest.mark.parametrize("against", ["groups", "overall"])
@pytest.mark.parametrize("metric", ["equalized_odds", "predictive_parity"])
def test_parity_within_is_parity_in_each_part(metric, against):
    """The case is the first seed on which the rule can be met, but not by greedy."""
    rule = Parity(metric, tolerance=0.3, against=against, by="sex", within="site")
    for seed in range(50):
        frame = people(10, seed).assign(site=list("xxxxxyyyyy"), qualified=lambda f: f.chance)
        x, y = (oracle.parity(frame[k : k + 5], metric, "sex", 0.3, None, against) for k in (0, 5))
        problem = Problem(frame, select=6, alpha=1, qualified="qualified", parity=rule)
        tests = (
            lambda s, x=x: x({i for i in s if i < 5}),
            lambda s, y=y: y({i - 5 for i in s if i > 4}),
        )
        if fairopt.greedy(problem).broken and (allowed := oracle.feasible(10, [6], *tests)):
            return oracle.assert_best(frame, 1, allowed, fairopt.solve(problem).selected)
    pytest.fail("the rule never binds")


def test_per_within_takes_shares_of_each_part():
    frame = people(12, 1, groups=2)
    limit = Limit(per="sex", within="group", max="67%")
    problem = Problem(frame, select=5, alpha=0, constraints=limit)

    def holds(chosen):
        counts = frame.iloc[list(chosen)].groupby(["group", "sex"]).size()
        return (100 * counts <= 67 * counts.groupby("group").transform("sum")).all()

    result = fairopt.solve(problem)
    oracle.assert_best(frame, 0, oracle.feasible(12, [5], holds), result.selected)
    assert fairopt.greedy(problem).broken
    assert result.checks.requires.iloc[1].endswith("at most 67% of all those selected there")


def test_the_ineligible_count_in_nothing_and_may_be_blank():
    frame = people(60).assign(ok=lambda f: f.age > 25)
    keys = {
        "select": "30%",
        "alpha": 1,
        "group": "group",
        "parity": {"metric": "selection_rate", "ratio": 0.8},
    }
    blank = frame.assign(**{c: frame[c].where(frame.ok) for c in ("benefit", "base", "group")})
    result = fairopt.solve(Problem(blank, eligible={"age": {"min": 26}}, **keys))
    alone = fairopt.solve(Problem(frame[frame.ok], **keys))
    assert result.selected.equals(alone.selected) and result.welfare == alone.welfare
    pd.testing.assert_frame_equal(result.by_group, alone.by_group)
    out = result.table[~frame.ok]
    assert set(out.ineligible) == {"age is at least 26"} and not out.selected.any()
    assert out["rank"].isna().all() and out.waitlist.isna().all()
    waiting = result.table.dropna(subset="waitlist").sort_values("waitlist")
    assert waiting.waitlist.tolist() == list(range(1, frame.ok.sum() - len(alone.selected) + 1))
    assert waiting.differential.is_monotonic_decreasing
    audit = fairopt.audit(result.problem, [*result.selected, out.index[0]])
    assert audit.broken == ["eligible"] and list(audit.ineligible) == [out.index[0]]


ROWS = pd.DataFrame(
    {"id": list("aabb"), "award": list("slsl"), "benefit": [1, 2, 1, 2], "base": [1, 1, 2, 3]}
).assign(sex=["f", "m", "f", "f"], blank=["x", "x", None, None], ok=[1, 1, 0, 0])


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"offer": None}, "a repeated id.*the key offer"),
        ({"offer": "ok"}, "the same offer twice"),
        ({"base": "base"}, r"rows 2, 3, column 'base'.*the same in all their rows"),
        ({"group": "sex"}, r"rows 0, 1, column 'sex'.*the same in all their rows"),
        ({"group": "blank"}, "a missing value.*the key undeclared"),
        ({"group": "id", "undeclared": ["aa", "bb b"], "eligible": {"ok": 5}}, "nobody has 5"),
        ({"eligible": "ok", "include": "b"}, "not eligible: b"),
        ({"include": {"a": "xl"}}, "nobody has 'xl'"),
        ({"eligible": {"benefit": {"min": 9}}}, "nobody is eligible"),
        ({"constraints": {"per": "award", "max": {"m": 1}}}, r"max: nobody has 'm'"),
        ({"constraints": {"max": {"s": 1}}}, "need per or within"),
        ({"constraints": {"per": "award", "min": 2, "max": {"s": 1}}}, "min 2 is above max 1"),
        (
            {"eligible": "ok", "constraints": {"per": "id", "within": "award", "min": {"b": 1}}},
            "nobody with 'b' is eligible",
        ),
    ],
)
def test_bad_programmes(keys, message):
    with pytest.raises(InputError, match=message):
        Problem(ROWS, **{"offer": "award", "select": 1, "alpha": 0, "base": 0} | keys)


def test_a_slip_in_undeclared_is_an_error_and_an_absent_label_is_not():
    frame = people(9).assign(sex=["f", "m", "Prefer not to say"] * 3)
    assert Problem(frame, select=1, alpha=0, group="sex", undeclared=["Unknown"])
    with pytest.raises(InputError, match="did you mean 'Prefer not to say'"):
        Problem(frame, select=1, alpha=0, group="sex", undeclared=["Prefer not say"])


def test_one_number_as_the_benefit():
    result = fairopt.solve(Problem(people(9).drop(columns="benefit"), benefit=2, select=3, alpha=1))
    assert set(result.selected) == set(people(9).base.nsmallest(3).index) and result.benefit == 6


def test_the_model_and_python_rules_are_indexed_by_id_and_offer():
    problem = Problem(ROWS, offer="award", base=1, select=2, alpha=1)
    pyo.SolverFactory("highs").solve(model := fairopt.build_model(problem))
    assert [index for index in model.x if model.x[index].value > 0.5] == [("a", "l"), ("b", "l")]
    model.x["a", "l"].fix(0)
    rule = problem.replace(constraints=lambda x, _: x["a", "l"] <= 0)
    for result in map(fairopt.solve, (model, rule)):
        assert result.offers.to_dict() == {"a": "s", "b": "l"}


def test_a_round_of_bursaries_from_start_to_finish(run, write):
    first = write("first.json", run("solve", BURSARIES, "--json", "--out", "list.csv").stdout)
    offers = json.loads(first.read_text())["offers"]
    rows = pd.read_csv("list.csv")
    assert rows[rows.selected].set_index("student").award.to_dict() == offers
    assert rows.amount[rows.selected].sum() <= 240_000 and len(set(offers.values())) == 3
    assert (rows.ineligible.notna() == ((rows.gpa < 2.5) | (rows.resident == "no"))).all()
    assert "It meets every rule" in run("audit", BURSARIES, "list.csv").stdout

    gone = next(iter(offers))
    refill = "solve", BURSARIES, "--json", "--no-moves", "--keep", first, "--withdraw", gone
    second = write("second.json", run(*refill).stdout)
    saved = json.loads(second.read_text())
    del offers[gone]
    assert offers.items() < saved["offers"].items() and gone not in saved["selected"]
    assert run("verify", BURSARIES, second).stdout.startswith("Verified.")
    holder = next(i for i, offer in offers.items() if offer == "large")
    saved["offers"][holder] = "small"
    run("verify", BURSARIES, write("forged.json", json.dumps(saved)), code=1)

    run("explain", BURSARIES, "--all", "--keep", second, "--out", "reasons.xlsx")
    reasons = pd.read_excel("reasons.xlsx", index_col="student", engine="openpyxl")
    assert list(reasons.index[reasons.selected]) == saved["selected"] and len(reasons) == 300
    assert (
        "withdrawn" in reasons.reason[gone]
        and "You were selected for large" in reasons.reason[holder]
    )
    assert not reasons.reason.str.contains(r"S\d").any()
    assert f"{gone} is not selected" in run("explain", BURSARIES, gone, "--keep", second).stdout
    assert "It meets every rule" in run("audit", BURSARIES, "--keep", second).stdout
    assert (
        "not the optimum" in run("explain", BURSARIES, gone, "--keep", "forged.json", code=2).stderr
    )


def test_paths_and_frontiers_count_people():
    frame = people(30).rename_axis("id").reset_index()
    plain = Problem(
        frame,
        select=10,
        alpha=1,
        group="group",
        parity={"metric": "selection_rate", "tolerance": 0.2},
    )
    worse = frame.assign(benefit=frame.benefit / 2, award="half")
    both = plain.replace(candidates=pd.concat([worse, frame.assign(award="full")]), offer="award")
    for analysis in (
        lambda p: fairopt.alpha_path(p.replace(parity=[])).table,
        lambda p: fairopt.frontier(p, points=3).table,
        lambda p: pd.DataFrame(fairopt.implied_alpha(p)),
        lambda p: fairopt.audit(p, fairopt.greedy(p).selected).gaps,
        lambda p: fairopt.compare(p).table,
    ):
        pd.testing.assert_frame_equal(analysis(both), analysis(plain))
