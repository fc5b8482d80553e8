"""The report's sentences on rules and groups, for reading aloud."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from fairopt.analyses.prices.price import Change
from fairopt.analyses.rounds.refill import Refill
from fairopt.display.disclosure import Disclosure
from fairopt.display.tables import amount
from fairopt.inputs.ids import ID_TWINS
from fairopt.problem.problem import Problem
from fairopt.problem.quota_table import by_label
from fairopt.problem.record import Record
from fairopt.problem.result import Result
from fairopt.rules.bounds import LimitRule
from fairopt.rules.parity import ParityRule
from fairopt.rules.rule import Rule
from fairopt.summary import count, listing
from fairopt.tuning import GAP

MOST_NAMED = 8


def _few(phrases: list[str]) -> str:
    rest = [count(len(phrases) - MOST_NAMED, "other group", "other groups")]
    return listing(phrases[:MOST_NAMED] + rest * (len(phrases) > MOST_NAMED))


def shifts(change: Change) -> Iterator[str]:
    """Which groups gain places by the change, and which lose them."""
    words = change.constrained.problem.table.words
    for groups in change.constrained.problem.groupings:
        moved = change.tabulate(groups).change.to_numpy()
        order, clauses = np.argsort(-abs(moved), kind="stable"), []
        for verb, sign in (("gains", 1), ("loses", -1)):
            mine = order[sign * moved[order] > 0]
            named = [
                f"“{words.label(groups.text[g])}” {verb} {count(abs(moved[g]), 'place', 'places')}"
                for g in mine
            ]
            clauses += [_few(named)] * bool(named)
        changes = "; ".join(clauses) or "no group gains or loses a place"
        yield f"By {words.column(groups.names.names)}, {changes}."


def left_out(result: Result) -> Iterator[str]:
    """The groups that get no place at all."""
    words = result.problem.table.words
    for groups in result.problem.groupings:
        empty = np.flatnonzero(result.tabulate(groups).selected.to_numpy() == 0)
        empty = empty[np.argsort(-groups.sizes[empty], kind="stable")]
        named = [
            f"“{words.label(groups.text[g])}” ({count(groups.sizes[g], 'candidate', 'candidates')})"
            for g in empty
        ]
        if named:
            yield f"By {words.column(groups.names.names)}, nobody is selected from {_few(named)}."


def rules(result: Result, without: list[Result], disclosure: Disclosure) -> pd.DataFrame:
    """A row a rule, given the optimum without each. A limit at its bound binds in any case."""
    problem, rows = result.problem, []
    for rule, free in zip(problem.side_rules, without):
        change = Change(free, result)
        within_gap = result.gap and change.share_of_gain <= GAP
        costs = problem.objective.compare(free.selection, result.selection) > 0 and not within_gap
        at_a_bound = isinstance(rule, LimitRule) and rule.check(result.pick).slack == 0
        reached = "–" if disclosure.hides(rule) else _reached(rule, result)
        price = disclosure.cost(change) if costs else "nothing"
        rows.append((stated(rule, problem), reached, costs or at_a_bound, price))
    return pd.DataFrame(rows, columns=["rule", "reached", "binds", "cost"])


def rounds(result: Result) -> pd.DataFrame:
    """A row a round, with numbers of people alone."""
    records = Refill.of(result).records
    rows = [{"how": _how(records[0]), "new offers": len(records[0]["selected"])}]
    for number, (before, after) in enumerate(pairwise(records), 2):
        facts = Refill(records[:number]).facts()
        changed = facts["changed"] + ["the data in use"] * (not facts["same_inputs"])
        rows.append(
            {
                "how": _how(after),
                "what changed": listing(changed) or "nothing",
                "withdrew": len(before["withdrawn"]),
                "applied late": None if facts["joined"] is None else len(facts["joined"]),
                "new offers": len(facts["new_offers"]),
                "moved up": len(facts["moved_up"]) if "offers" in after else None,
            }
        )
    table = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="round"), list(rows[-1]))
    return table.assign(selected=[len(r["selected"]) for r in records]).dropna(axis=1, how="all")


def holders(result: Result) -> int:
    """How many of the selected had a place in the round before."""
    return len(result.people) - len(Refill.of(result).new_offers)


def _how(record: Record) -> str:
    return "drawn" if "lottery" in record else "solved"


def eligibility(problem: Problem) -> str:
    hurdles, words = problem.roster.eligibility.parts, problem.table.words
    texts = list(dict.fromkeys(hurdle.text(words) for hurdle in hurdles))
    if any(hurdle.name for hurdle in hurdles):
        return f"To be eligible, a candidate must meet each requirement: {'; '.join(texts)}."
    return f"To be eligible, it is required that {listing(texts)}."


def stated(rule: Rule, problem: Problem) -> str:
    """Its words, after the name that the user gave it, if any. A table has any bounds by label."""
    words = rule.words
    if isinstance(rule, LimitRule) and rule in by_label(problem):
        words = f"{rule.limit.topic(rule.called)} has the bounds in the table of quotas"
    sentence = f"{rule.name}: {words}." if rule.has_own_name else f"{words}."
    return sentence[0].upper() + sentence[1:]


def _reached(rule: Rule, result: Result) -> str:
    value = rule.check(result.pick).value
    if math.isnan(value):
        return "–"
    if isinstance(rule, ParityRule) and rule.parity.ratio is None:
        return f"{100 * value:.1f} points"
    if isinstance(rule, ParityRule) or isinstance(rule, LimitRule) and rule.limit.is_share:
        return f"{value:.1%}"
    return amount(value)


def notes(result: Result, disclosure: Disclosure) -> Iterator[str]:
    """The result's notes, with each rule called what it is about."""
    yield from result.problem.table.notes
    yield from (n for n in result.problem.roster.notes if disclosure.names or ID_TWINS not in n)
    for rule in result.problem.rules:
        for note in () if disclosure.hides(rule) else rule.notes():
            yield rule.topic[0].upper() + rule.topic[1:] + note.removeprefix(rule.name)
