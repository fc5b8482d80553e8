"""Which checks an instance gets, and what a run of them must have reached."""

import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from fairopt.errors import OutOfTime
from fairopt.files.instance import schema
from generated import analyses, invariance, lists, lotteries, rounds, saved
from generated.case import Case
from generated.files import note_keys
from generated.instances import FAMILIES, draw
from generated.reductions import REDUCTIONS, watched

ALWAYS = lists.the_list_is_the_best, invariance.row_order_changes_nothing
IN_TURN = (
    invariance.file_type_changes_nothing,
    invariance.units_change_nothing,
    invariance.arrays_change_nothing,
    invariance.rows_without_ids_draw_alike,
    lists.other_gaps_are_true,
    lists.the_model_gives_the_same_list,
    saved.an_honest_list_verifies,
    rounds.rounds_of_a_list_hold,
    saved.honest_results_are_never_accused,
    saved.a_chosen_list_never_verifies,
    saved.damage_gets_a_verdict_or_a_message,
    analyses.reasons_are_true_and_agree,
    analyses.an_analysis_works_or_refuses_by_name,
    analyses.time_limits_hold,
    lotteries.the_lottery_is_the_best,
    lotteries.an_honest_lottery_verifies,
    lotteries.a_chosen_lottery_never_verifies,
    rounds.rounds_of_a_draw_hold,
)

# What a run must reach, besides every key and every part of the solver.
MUST_SEE = (
    *("greedy", "ties", "remedy", "remedy for a label", "refill", "lottery"),
    *("forged list", "forged lottery", "reason merit", "reason rule", "reason lottery"),
    *("reason ineligible", "closed offer", *analyses.TIMED, *analyses.UNTIMED),
    *("late applicant", "reasons of a later round", "replacement by lot"),
    *("export", "implied_alpha", "report", "arrays", "best lottery", "lottery at alpha 0"),
)


class Outcome(NamedTuple):
    """How many instances reached each thing, and what failed."""

    seen: Counter
    failures: list


def examine(seed, checks=None):
    instance, failures = draw(seed), []
    checks = checks or [*ALWAYS, IN_TURN[seed // len(FAMILIES) % len(IN_TURN)]]
    with tempfile.TemporaryDirectory() as folder:
        case = Case(instance, Path(folder))
        note_keys(case, instance.keys)
        with watched(case.seen, instance.family == "shrunk"):
            for check in checks:
                try:
                    check(case)
                except OutOfTime:
                    case.note("out of time")
                except Exception:
                    failures.append(f"seed {seed}, {check.__name__}:\n{traceback.format_exc(-3)}")
    return Outcome(Counter(case.seen), failures)


def keys_in_the_schema():
    """Such as "select" and "parity.metric"."""

    def keys(node, path):
        if "$ref" in node:
            node = whole["$defs"][node["$ref"].rpartition("/")[2]]
        for key, inner in node.get("properties", {}).items():
            yield ".".join([*path, key])
            yield from keys(inner, [*path, key])
        for inner in [*node.get("anyOf", ()), *filter(None, [node.get("items")])]:
            yield from keys(inner, path)

    return set(keys(whole := schema(), []))


def never_reached(seen):
    wanted = [*REDUCTIONS, *MUST_SEE, *(f"key {key}" for key in sorted(keys_in_the_schema()))]
    return [name for name in wanted if not seen[name]]


def examine_all(seeds, workers):
    """An outcome for each seed. Each worker is a new process, with nothing patched in it."""
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        yield from pool.map(examine, seeds)
