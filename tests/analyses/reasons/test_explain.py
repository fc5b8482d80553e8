"""Explaining one person's outcome."""

import pytest
from support import dp, people

import fairopt


@pytest.mark.parametrize("alpha", [0, 0.7, 1, 5, "inf"])
def test_the_outcome_flips_at_the_stated_benefit(alpha):
    frame = people(14, groups=2)
    problem = fairopt.Problem(frame, select=6, alpha=alpha, group="group", parity=[dp(0.2)])
    for person in range(0, 14, 2):
        why = fairopt.explain(problem, person)

        def selected_at(benefit, person=person):
            changed = frame.assign(benefit=frame.benefit.mask(frame.index == person, benefit))
            return person in fairopt.solve(problem.replace(candidates=changed)).selected

        if why.flip_benefit is None:
            assert selected_at(-0.999 * frame.base[person] if why.selected else 1e6) == why.selected
        else:
            assert selected_at(why.flip_benefit + 1e-6) and not selected_at(why.flip_benefit - 1e-6)
        assert why.rank == why.result.table["rank"][person]


def test_what_decided(talk):
    problem = talk.replace(alpha=2, constraints=[{"name": "idle", "sum": "base", "max": 99}])
    assert fairopt.explain(problem, "P1").decided_by == "merit"
    why = fairopt.explain(problem, "P4")
    assert (why.decided_by, why.rule, list(why.displaced)) == (
        "rule",
        "demographic_parity by group",
        ["P3"],
    )
    assert why.cost.gain_lost == pytest.approx(0.6 / 1.6 - 0.4 / 1.4)
    assert fairopt.explain(problem.replace(exclude="M1"), "M1").rule == "exclude"
    tied = fairopt.Problem([{"benefit": 1}] * 4, select=2, alpha=0)
    assert fairopt.explain(tied, 1).decided_by == "lottery"
    assert "No selection" in str(fairopt.explain(tied.replace(select=4), 1))


def test_the_reasons_for_an_exact_list_come_from_exact_solves():
    """The benefits are so near each other that, within the default gap, many lists would do."""
    frame = people(60, 1).assign(benefit=lambda f: 1e7 + f.benefit.round(3))
    quota = {"name": "quota", "where": {"sex": "f"}, "min": 10}
    budget = {"name": "budget", "sum": "cost", "max": 10_000}
    problem = fairopt.Problem(frame, select=15, alpha=0, constraints=[quota, budget])
    result = fairopt.solve(problem, gap=0)
    without = fairopt.solve(problem.replace(constraints=budget), gap=0)
    blamed = fairopt.reasons(result).table.reason.str.contains("because of .*quota")
    assert set(blamed.index[blamed]) == set(result.selected) ^ set(without.selected) != set()


def test_no_lottery_is_claimed_where_the_seed_may_not_have_decided():
    """Many lists spend the budget exactly, and a short search need not find the luckiest."""
    frame = people(60, 2).assign(benefit=lambda f: (7 * f.cost).round())
    budget = {"sum": "benefit", "max": 52_500}
    result = fairopt.solve(fairopt.Problem(frame, select={"max": 15}, alpha=0, constraints=budget))
    told = fairopt.reasons(result).table.query("decided_by == 'lottery'").reason
    assert len(told) > 4 and not result.exact and "another seed might give" in str(result)
    no_twin = frame.index[~frame.benefit.duplicated(keep=False)]
    assert not told.filter(no_twin).str.contains("lottery").any()
    twins = result.problem.replace(candidates=frame.assign(benefit=5000))
    assert fairopt.reasons(twins).table.reason.str.contains("a lottery decided").all()


def test_no_lottery_is_claimed_for_a_spare_place_that_no_seed_would_fill():
    problem = fairopt.Problem(people(4).assign(benefit=[2, 1, 0, 0]), select={"max": 3}, alpha=0)
    assert "lottery" not in fairopt.explain(problem, 2).reason
    assert "a lottery decided" in fairopt.explain(problem.replace(select={"min": 3}), 2).reason


def test_no_lottery_is_claimed_for_someone_who_is_only_on_a_longer_list():
    offers = {"full": {"gain": "2 * benefit"}, "half": {"gain": "benefit"}}
    keys = {"benefit": "gain", "alpha": 0, "constraints": {"sum": "gain", "max": 4}}
    table = people(2).assign(benefit=[2, 1])
    problem = fairopt.Problem(table, offers=offers, select={"max": 2}, **keys)
    assert fairopt.explain(problem, 1).reason.endswith("one of them had to be taken.")
    twins = problem.replace(candidates=table.assign(benefit=3), select={"max": 1})
    assert fairopt.explain(twins, 1).reason.endswith("a lottery decided.")


def test_no_lottery_is_claimed_between_one_large_grant_and_many_small():
    table = people(7).assign(benefit=[6, *[1] * 6])
    problem = fairopt.Problem(table, select={}, alpha=0, constraints={"sum": "benefit", "max": 6})
    assert fairopt.reasons(problem).table.reason.str.endswith("had to be taken.").all()
