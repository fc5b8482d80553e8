"""The talk's theorem, and its findings on our reconstruction of its scenarios."""

import math

import pytest
import yaml
from support import INSTANCES

import fairopt

ODDS, PREDICTIVE = "true_positive_rate", "predictive_parity"


def scenario(number, share):
    keys = yaml.safe_load((INSTANCES / "two_groups" / f"scenario{number}.yaml").read_text())
    return fairopt.TwoGroups(**keys | {"selected_share": share})


def alpha_of(number, share, metric="demographic_parity"):
    spans = scenario(number, share).implied_alpha(metric)
    assert all(low == high for low, high in spans) and len(spans) < 2
    return spans[0][0] if spans else None


@pytest.mark.parametrize(
    "number, share, alpha, case",
    [
        (1, 0.25, 0, "a"),
        (3, 0.8, 0.1, "a"),
        (2, 0.25, 2, "b"),
        (1, 0.6, 3, "b"),
        (1, 0.6, 1, "c"),
        (3, 0.6, math.inf, "c"),
    ],
)
def test_greedy_and_highs_converge_to_the_theorem(number, share, alpha, case):
    model = scenario(number, share)
    assert model.case(alpha) == case
    for n, method in ((300, lambda p: fairopt.solve(p, reduce=False)), (30_000, fairopt.greedy)):
        rates = method(model.problem(n, alpha)).by_group.selection_rate
        assert tuple(rates) == pytest.approx(model.rates(alpha), abs=3 / n)


def test_bounds():
    assert scenario(1, 0.25).bounds == pytest.approx((0, 0.375))
    assert scenario(1, 0.8).bounds == pytest.approx((0.7, 1))


@pytest.mark.parametrize(
    "number, share, alpha", [(1, 0.25, 0.7016), (2, 0.6, 0.2876), (3, 0.6, 2.4507)]
)
def test_the_alpha_of_demographic_parity(number, share, alpha):
    assert round(alpha_of(number, share), 4) == alpha


def test_scenario_2_favours_the_protected_group_even_at_alpha_0():
    majority, protected = scenario(2, 0.25).rates(0)
    assert protected > majority and alpha_of(2, 0.25) is None


def test_the_protected_rate_is_lower_in_scenario_1_and_rises_with_the_places():
    for alpha in (0, 0.5, 1):
        assert scenario(1, 0.25).rates(alpha).protected < scenario(2, 0.25).rates(alpha).protected
        rates = [scenario(1, share).rates(alpha).protected for share in (0.25, 0.6, 0.8)]
        assert rates == sorted(rates)


def test_harm_keeps_scenario_3_from_parity():
    assert alpha_of(3, 0.8) is None
    for share in (0.25, 0.6, 0.8):
        assert scenario(3, share).rates(40).protected == pytest.approx(2 / 3, abs=1e-6)


def test_parity_is_generally_less_than_proportional_fairness():
    alphas = {(n, s): alpha_of(n, s) for n in (1, 2, 3) for s in (0.25, 0.6, 0.8)}
    assert [key for key, alpha in alphas.items() if alpha and alpha > 1] == [(3, 0.6)]


def test_equalized_odds_is_less_fair_than_demographic_parity():
    for number, share in [(1, 0.25), (3, 0.25), (1, 0.6), (2, 0.6), (3, 0.6)]:
        assert alpha_of(number, share, ODDS) < alpha_of(number, share)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_at_the_qualification_rate_only_full_accuracy_gives_parity(number):
    alpha = alpha_of(number, 0.6, ODDS)
    assert (
        alpha
        == pytest.approx(alpha_of(number, 0.6, PREDICTIVE))
        == alpha_of(number, 0.6, "equalized_odds")
    )
    assert scenario(number, 0.6).rates(alpha, "accuracy") == pytest.approx((1, 1))


def test_odds_ratios_are_nearly_all_1_with_more_places_than_qualified():
    spans = [scenario(number, 0.8).implied_alpha(ODDS) for number in (1, 2, 3)]
    assert spans == [
        [(0, math.inf)],
        [(0, math.inf)],
        [(pytest.approx(1.0625, abs=1e-4), math.inf)],
    ]


def test_predictive_rates_with_few_places_are_1_only_at_low_alpha():
    for number in (1, 2, 3):
        assert scenario(number, 0.25).rates(0.3, PREDICTIVE) == (1, 1)
        assert scenario(number, 0.25).rates(2, PREDICTIVE).protected < 1


def test_a_higher_predictive_rate_means_fewer_selected():
    model = scenario(1, 0.8)
    assert model.rates(0).protected < model.rates(1).protected
    assert model.rates(0, PREDICTIVE).protected > model.rates(1, PREDICTIVE).protected
    assert alpha_of(1, 0.8, PREDICTIVE) < 1
