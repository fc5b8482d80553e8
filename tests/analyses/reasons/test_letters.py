"""What applicants are told. The tables are synthetic."""

import pandas as pd
import pytest
from support import people

import fairopt
from fairopt.analyses.rounds.refill import Refill

OFFERS = {"full": {"amount": 12, "gain": "6 * merit"}, "book": {"amount": 2, "gain": "merit"}}


def test_the_cheap_do_not_win_on_merit():
    table = pd.DataFrame({"benefit": [9, 8, 7, 1], "cost": [60, 60, 60, 10]})
    budget = {"name": "fund", "sum": "cost", "max": 70}
    told = fairopt.reasons(fairopt.Problem(table, alpha=0, select={}, constraints=budget)).table
    assert told.decided_by.tolist() == ["merit", "rule", "rule", "rule"]
    assert 'that list would have broken the rule "fund" on the total cost' in told.reason[3]


@pytest.mark.parametrize("others", [0, 300])
def test_twins_with_different_offers_are_tied(others):
    table = pd.DataFrame({"merit": [50, 50, *people(others).benefit]})
    budget = {"sum": "amount", "max": 14}
    problem = fairopt.Problem(
        table, offers=OFFERS, benefit="gain", base=40, alpha=1, select=2, constraints=budget
    )
    result = fairopt.solve(problem)
    assert set(result.offers) == {"full", "book"} and set(result.ties.index) == {0, 1}
    assert fairopt.explain(result, 0).decided_by == "lottery"


@pytest.mark.parametrize("eligible", ["ok", {"ok": "yes"}, [{"test": "ok"}]])
def test_a_letter_names_the_part_of_a_formula_that_failed(eligible):
    rows = [("no", 3.5, "x", 20), ("yes", 2, "x", 20), ("yes", 4, "x", 70), ("yes", 4, "care", 70)]
    columns = {
        "young": '18 <= age < 30 or has(needs, "care")',
        "ok": "local and gpa >= 3 and young",
    }
    table = pd.DataFrame(rows, columns=["local", "gpa", "needs", "age"])
    keys = {"benefit": "gpa", "select": 1, "alpha": 0, "words": {"gpa": "your GPA"}}
    told = fairopt.reasons(fairopt.Problem(table, columns=columns, eligible=eligible, **keys)).table
    assert told.reason[:3].str.removeprefix(
        "You were not eligible: it was required that "
    ).tolist() == [
        "local is yes.",
        "your GPA is at least 3.",
        "((age is at least 18 and age is below 30) or needs includes care).",
    ]


def test_reasons_outlive_an_edited_table_only_with_its_instance():
    table = people(12)
    budget = {"sum": "cost", "max": round(4 * table.cost.median() * 0.9)}
    early = fairopt.Problem(table, select=4, alpha=1, constraints=budget)
    first = fairopt.solve(early)
    edited = early.replace(candidates=table.assign(base=table.base + (table.index == 0)))
    saved = fairopt.refill(edited, first, first.selected[:1]).to_dict()
    assert "Round 1 could not be repeated" in str(lost := fairopt.reasons(edited, saved))
    assert lost.table.reason[first.selected[1]].endswith("that offer stands.")
    before, now = fairopt.reasons(first).table, fairopt.reasons(edited, saved, earlier=early).table
    assert (before.reason == now.reason).equals(before.status == now.status)


def test_a_certain_outcome_in_a_draw_is_not_put_down_to_luck():
    table = pd.DataFrame({"area": ["far", *["near"] * 5]})
    quota = {"name": "reach", "where": {"area": "far"}, "min": 1}
    problem = fairopt.Problem(table, benefit=1, base=0, alpha="inf", select=3, constraints=quota)
    drawn = fairopt.lottery(problem).draw(1)
    told = fairopt.reasons(problem, drawn.to_dict()).table
    assert told.decided_by.tolist() == ["rule", *["lottery"] * 5] and '"reach"' in told.reason[0]
    assert fairopt.explain(drawn, 3).chance == pytest.approx(0.4)


@pytest.mark.parametrize("long", [False, True])
def test_the_file_of_letters_has_a_row_a_person(run, write, long):
    people = [("a", 9, "yes"), ("b", 8, "yes"), ("c", 7, "yes"), ("d", 6, "yes"), ("e", 99, "no")]
    table = pd.DataFrame(people, columns=["id", "merit", "local"]).assign(email="x@example.org")
    offers = f"offers: {OFFERS}"
    if long:
        full = table.assign(offer="full", amount=12, gain=6 * table.merit)
        table = pd.concat([table.assign(offer="book", amount=2, gain=table.merit), full])
        offers = "offer: offer"
    write("t.csv", table.to_csv(index=False))
    rest = "benefit: gain, eligible: local, constraints: [{sum: amount, max: 14}]"
    write("i.yaml", f"{{candidates: t.csv, select: 2, alpha: 0, {offers}, {rest}}}")
    assert "This speaks of the optimal list" in run("explain", "i.yaml", "a").stdout
    write("1.json", run("solve", "i.yaml", "--json").stdout)
    write("2.json", run("solve", "i.yaml", "--keep", "1.json", "--withdraw", "a", "--json").stdout)
    run("explain", "i.yaml", "--all", "--keep", "2.json", "--out", "letters.csv")
    letters = pd.read_csv("letters.csv", dtype=str).fillna("")
    assert letters[["id", "status", "offer", "amount", "rank", "waitlist"]].values.tolist() == [
        ["a", "withdrawn", "", "", "", ""],
        ["b", "offered", "full", "12", "1", ""],
        ["c", "offered", "book", "2", "2", ""],
        ["d", "waiting", "", "", "3", "1"],
        ["e", "ineligible", "", "", "", ""],
    ]
    assert (letters.email == "x@example.org").all() and letters.reason.str.len().all()


@pytest.mark.parametrize(
    "test, told",
    [
        ("18 <= age <= 25", "age is at most 25"),
        ("not (banned or age > 40)", "banned is no"),
        ("young == 1", "age is below 26"),
        ("applied < deadline", "applied is before deadline"),
        ('"rural" == area', "area is rural"),
    ],
)
def test_only_the_clause_that_failed_is_named(test, told):
    rows = [(20, "no", "2027-01-01", "rural"), (30, "yes", "2027-03-01", "town")]
    table = pd.DataFrame(rows, columns=["age", "banned", "applied", "area"])
    keys = {"columns": {"young": "where(age < 26, 1, 0)"}, "benefit": 1, "select": 1, "alpha": 0}
    problem = fairopt.Problem(table.assign(deadline="2027-02-01"), eligible=[test], **keys)
    assert fairopt.explain(problem, 1).reason.endswith(f"it was required that {told}.")


def test_the_excluded_are_not_told_that_they_withdrew():
    problem = fairopt.Problem(people(6).assign(benefit=range(6, 0, -1)), select=2, alpha=0)
    second = fairopt.refill(problem.replace(exclude=[4]), fairopt.solve(problem), [0])
    told = fairopt.reasons(second).table.reason
    assert "set aside" in told[4] and "set aside" not in told[0]
    assert Refill.of(second).changed == ["exclude"]


def test_a_name_that_is_misspelled_in_one_row_stays_in_every_letter(run, write):
    rows = [
        f"{i},{i}{'x' * (i + o == 'abook')},{o},{n * k}"
        for k, i in enumerate("cba", 1)
        for o, n in [("book", 1), ("full", 5)]
    ]
    write("t.csv", "\n".join(["id,name,award,benefit", *rows]))
    write("i.yaml", "{candidates: t.csv, offer: award, select: 1, alpha: 0}")
    run("explain", "i.yaml", "--all", "--out", "letters.csv")
    letters = pd.read_csv("letters.csv")
    assert letters.name.tolist() == ["c", "b", "a"] and letters.benefit.count() == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_draw_blames_no_rule_for_one_of_two_equal_offers(seed):
    offers, room = {"north": {"val": "eff"}, "south": {"val": "eff"}}, {"north": 2}
    keys = {"offers": offers, "benefit": "val", "base": 10, "alpha": 0.5, "select": 2, "seed": seed}
    limits = [{"per": "offer", "max": room}]
    problem = fairopt.Problem(pd.DataFrame({"eff": [8, 7, 1]}), constraints=limits, **keys)
    drawn = fairopt.lottery(problem).draw(1)
    assert "rule" not in set(fairopt.reasons(problem, drawn.to_dict()).table.decided_by)


@pytest.mark.parametrize(("budget", "named"), [(1000, "y place"), (3, "y place; budget")])
def test_a_draw_names_no_rule_that_it_could_do_without(budget, named):
    frame = pd.DataFrame({"benefit": [9, 8, 2, 1], "cost": [1, 1, 90, 1], "g": list("xxyy")})
    limits = [
        {"name": "y place", "where": {"g": "y"}, "min": 1},
        {"name": "budget", "sum": "cost", "max": budget},
    ]
    problem = fairopt.Problem(frame, select=2, alpha=0, constraints=limits)
    drawn = fairopt.lottery(problem).draw(1)
    told = fairopt.reasons(problem, drawn.to_dict()).table
    assert told.rule[drawn.selected.max()] == named
