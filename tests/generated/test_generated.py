"""The quick part of the generated tests. `run.py SEED 1` repeats one instance."""

from collections import Counter
from itertools import combinations, product

import fairopt
from generated.analyses import an_analysis_works_or_refuses_by_name, reasons_are_true_and_agree
from generated.case import Case
from generated.examine import examine, examine_all, keys_in_the_schema, never_reached
from generated.instances import FAMILIES, draw
from generated.lists import assert_within_gap, the_list_is_the_best
from generated.lotteries import the_lottery_is_the_best
from generated.reductions import watched
from generated.reference import subsets
from generated.rounds import rounds_of_a_list_hold

QUICK = 180  # each check twice in each family
RARE = {
    187: an_analysis_works_or_refuses_by_name,  # greedy beside the solver
    283: an_analysis_works_or_refuses_by_name,  # the digits of a gain
    355: an_analysis_works_or_refuses_by_name,  # a frontier
    295: an_analysis_works_or_refuses_by_name,  # a price of parity
    230: the_lottery_is_the_best,
    255: the_lottery_is_the_best,  # at alpha 0
    192: rounds_of_a_list_hold,  # a late applicant
    238: reasons_are_true_and_agree,  # someone who is not eligible
    265: reasons_are_true_and_agree,  # an offer that is closed to an eligible person
    773: the_list_is_the_best,  # giants at several scales
    803: the_list_is_the_best,
    4717: rounds_of_a_list_hold,  # a rule whose effect rests on a tie
    9577: reasons_are_true_and_agree,  # a rule whose effect lies inside the gap
}


def test_generated_instances():
    outcomes = list(examine_all(range(QUICK), workers=2))
    outcomes += [examine(seed, [check]) for seed, check in RARE.items()]
    failures = [failure for outcome in outcomes for failure in outcome.failures]
    assert not failures, "\n".join(failures)
    assert never_reached(sum((outcome.seen for outcome in outcomes), Counter())) == []


def test_more_lists_that_must_be_exact():
    """A margin that is lost shows in only about one of these in fifty."""
    for seed in range(240 + FAMILIES.index("forty"), 880, len(FAMILIES)):
        assert examine(seed, [the_list_is_the_best]).failures == []


def test_a_box_that_was_searched_too_coarsely_still_ends_in_a_proof():
    """With no time limit, so that a slow machine takes the same path."""
    case = Case(draw(3492).without(("constraints", 0)), folder=None)
    with watched(case.seen, shrunk=True):
        result = fairopt.solve(case.problem)
    assert result.status == "optimal"
    assert_within_gap(case, result, case.reference.winner)


def test_rounds_in_which_a_holder_moves_up():
    """Few instances have both offers and a rule that holds someone below their best."""
    for seed in 705, 715:
        seen, failures = examine(seed, [rounds_of_a_list_hold])
        assert failures == [] and seen["move up"]


def test_the_keys_of_rules_are_among_those_to_draw():
    assert {"sheet", "select", "parity.against", "constraints.within"} <= keys_in_the_schema()


def test_the_reference_enumerates_every_subset():
    for choices, size in product(range(9), range(7)):
        expected = list(map(list, combinations(range(choices), size)))
        assert subsets(choices, size).tolist() == expected
