"""The talk's 15 people."""

import pytest

import fairopt

MAJORITY = [0.750, 0.708, 0.665, 0.621, 0.577, 0.531, 0.484, 0.436, 0.387, 0.336]
PROTECTED = [0.770, 0.643, 0.505, 0.354, 0.187]
NINE = ["M1", "M2", "M3", "M4", "M5", "M6", "P1", "P2", "P3"]


def test_differentials_are_the_talks(talk):
    assert fairopt.greedy(talk).table.differential.round(3).tolist() == MAJORITY + PROTECTED


def test_greedy_and_highs_pick_the_same_nine(talk):
    comparison = fairopt.compare(talk)
    assert comparison.match
    assert list(comparison.without_rules.selected) == list(comparison.greedy.selected) == NINE
    assert comparison.with_rules.by_group.selected.tolist() == [6, 3]
    assert (comparison.greedy.status, comparison.with_rules.status) == ("ranked", "optimal")


@pytest.mark.parametrize("alpha, percent", [(0.7, 0), (0, 2.9412), (2, 4.6014)])
def test_price_of_exact_parity(talk, alpha, percent):
    price = fairopt.price_of_parity(talk.replace(alpha=alpha))
    assert round(100 * price.share_of_gain, 4) == percent
    assert price.by_rule.share_of_gain.tolist() == [price.share_of_gain]


def test_who_bears_the_price(talk):
    price = fairopt.price_of_parity(talk.replace(alpha=0, seed=0))
    assert (list(price.moved_in), list(price.moved_out)) == (["P3"], ["M7"])
    assert price.benefit_lost == price.gain_lost == pytest.approx(0.3)
    assert price.equivalent_utility_lost == pytest.approx(0.3 / 15)
    assert price.by_group.change.tolist() == [-1, 1]


def test_greedy_names_the_rules_it_breaks(talk):
    assert fairopt.greedy(talk.replace(alpha=2)).broken == ["demographic_parity by group"]


def test_implied_alpha(talk):
    ((low, high),) = fairopt.implied_alpha(talk, talk.parity[0])
    assert (round(low, 4), round(high, 4)) == (0.6343, 1.2565)
