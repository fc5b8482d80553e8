"""What a report says of a programme, and what it keeps to itself. The tables are synthetic."""

import re

import pandas as pd
import pytest
from support import people

import fairopt


def page(problem, folder, **keys):
    text = fairopt.report(problem, folder / "r.html", **keys).read_text("utf-8")
    return re.sub("<code>[0-9a-f]{64}</code>", "", text)


def rows(text):
    return [re.findall("<t[hd][^>]*>(.*?)</t", row) for row in re.findall("<tr>.*", text)]


def test_it_has_each_round_and_the_money(tmp_path):
    offers = {
        "full": {"amount": 1200, "gain": "7 * merit"},
        "book": {"amount": 200, "gain": "merit"},
    }
    table = pd.DataFrame({"merit": range(111, 99, -1), "sex": ["f", "m"] * 6})
    budget = {"name": "fund", "sum": "amount", "max": 1600}
    keys = {"benefit": "gain", "group": "sex", "select": 3, "alpha": 0, "constraints": budget}
    problem = fairopt.Problem(table, offers=offers, **keys)
    second = fairopt.refill(problem, fairopt.solve(problem), [0])
    found = rows(text := page(problem, tmp_path, keep=second.to_dict()))
    assert ["2", "solved", "nothing", "1", "0", "1", "1", "3"] in found
    assert ["full", "1", "1,200"] in found and ["m", "6", "2", "33.3%", "1,400"] in found
    assert "The total amount is 1,600." in text and not any("benefit" in row for row in found)


def test_a_budget_that_is_spent_binds_though_no_list_is_better(tmp_path):
    table = pd.DataFrame({"benefit": range(6), "cost": 5})
    problem = fairopt.Problem(table, select=2, alpha=0, constraints={"sum": "cost", "max": 10})
    assert ["The total cost is at most 10.", "10", "yes", "nothing"] in rows(
        page(problem, tmp_path)
    )


@pytest.mark.parametrize("names", [False, True])
def test_nothing_depends_on_the_figures_of_a_small_group_but_its_places(tmp_path, names):
    """Every word and every chart is the same, unless the report is to name people."""
    table = people(24, groups=2)
    limit = {"mean": "base", "per": "group", "max": 99}
    parity = {"metric": "true_positive_rate", "tolerance": 1}
    keys = {"group": "group", "qualified": "qualified", "select": 8, "alpha": 0}

    def report(benefit, base, qualified):
        solo = table.head(1).assign(group="x", benefit=benefit, base=base, qualified=qualified)
        everyone = pd.concat([table, solo], ignore_index=True)
        problem = fairopt.Problem(everyone, constraints=limit, parity=parity, **keys)
        return page(problem, tmp_path, names=names)

    assert (report(400, 0.5, 1) == report(900, 0.7, 0)) != names


def test_a_draw_has_its_quotas_as_a_table_and_keeps_its_secret(tmp_path):
    quota = {"per": "sex", "min": {"f": 2, "m": 1}, "max": {"f": 2, "m": 3}}
    keys = {"benefit": 1, "base": 0, "alpha": "inf", "select": 4, "seed": 918273645}
    problem = fairopt.Problem(people(20), constraints=quota, **keys)
    first = fairopt.lottery(problem).draw("may")
    second = fairopt.lottery(problem, keep=first, withdraw=first.selected[:1]).draw("june")
    text = page(problem, tmp_path, keep=second.to_dict())
    assert ["count per sex", "m", "1", "3", "2"] in rows(text) and "“may”" in text
    assert "918273645" not in text + page(fairopt.refill(problem, second), tmp_path)
    assert "Quotas and limits" in str(fairopt.solve(problem))


@pytest.mark.parametrize(
    "keys",
    [
        {"constraints": {"per": "kind", "sum": "score", "max": 99}},
        {"constraints": {"where": {"kind": "solo"}, "sum": "score", "max": 99}},
        {"constraints": {"per": "id", "sum": "score", "max": 99}},
        {
            "constraints": {"sum": "score", "max": 99},
            "group": "kind",
            "columns": {"v": "2 * score"},
        },
    ],
)
def test_no_limit_gives_away_a_person_or_a_false_total(tmp_path, keys):
    table = pd.DataFrame({"id": [f"zq-{i}" for i in range(7)], "score": [7.31, *[1] * 6]})
    table["kind"] = ["solo", *["many"] * 6]
    benefit = "v" if "columns" in keys else "score"
    text = page(fairopt.Problem(table, benefit=benefit, select=3, alpha=0, **keys), tmp_path)
    assert "7.31" not in text and "zq-" not in text and "total score is 2." not in text


def test_neither_a_quota_nor_a_chance_gives_away_a_group_of_one(tmp_path):
    table = pd.DataFrame({"area": ["isle", *["town"] * 6], "benefit": [7, *[10] * 6], "fit": 0})
    quota = {"where": {"fit": 0}, "per": "area", "max": {"isle": 1, "town": 3}}
    keys = {"group": "area", "qualified": "fit", "select": 2, "base": 0, "alpha": 0.5}
    problem = fairopt.Problem(table, constraints=quota, **keys)
    for subject in problem, fairopt.lottery(problem):
        found = rows(text := page(subject, tmp_path))
        assert ["count where fit is 0 per area", "isle", "–", "1", "–"] in found
    assert "20.9%" not in text and "20.9%" in page(subject, tmp_path, names=True)


def test_a_budget_that_is_kept_by_cents_does_not_read_as_overspent(tmp_path):
    table = pd.DataFrame({"benefit": [9, 8, 1], "cost": [9500.17, 21_500.42, 100]})
    budget = {"sum": "cost", "max": 31_000.75}
    problem = fairopt.Problem(table, select=2, alpha=0, constraints=budget)
    assert any(row[1:3] == ["31,000.59", "no"] for row in rows(page(problem, tmp_path)))
