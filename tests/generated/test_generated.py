"""The quick part of the generated tests. `run.py SEED 1` repeats one instance."""

from collections import Counter

from generated.examine import examine, examine_all, keys_in_the_schema, never_reached
from generated.instances import FAMILIES
from generated.lists import the_list_is_the_best

QUICK = 240
# The first seeds with the digits of a gain, with a frontier, with giants at several scales, and
# with a rule whose effect lies inside the gap.
RARE = 283, 355, 773, 803, 9577


def test_generated_instances():
    outcomes = list(examine_all([*range(QUICK), *RARE], workers=2))
    failures = [failure for outcome in outcomes for failure in outcome.failures]
    assert not failures, "\n".join(failures)
    assert never_reached(sum((outcome.seen for outcome in outcomes), Counter())) == []


def test_more_lists_that_must_be_exact():
    """A margin that is lost shows in only about one of these in fifty."""
    for seed in range(QUICK + FAMILIES.index("forty"), QUICK + 640, len(FAMILIES)):
        assert examine(seed, [the_list_is_the_best]).failures == []


def test_the_keys_of_rules_are_among_those_to_draw():
    assert {"sheet", "select", "parity.against", "constraints.within"} <= keys_in_the_schema()
