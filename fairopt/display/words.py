"""The report's sentences on rules and groups, for reading aloud."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fairopt.analyses.prices.price import Change
from fairopt.display.tables import share
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.rules.bounds import LimitRule
from fairopt.rules.parity import ParityRule
from fairopt.rules.rule import Rule
from fairopt.summary import count, listing
from fairopt.tuning import GAP

MOST_NAMED = 8


def cost(change: Change) -> str:
    lost = change.share_of_gain
    return change.cost if math.isnan(lost) else f"{share(lost)} of the gain"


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


def rules(result: Result, without: list[Result]) -> pd.DataFrame:
    """A row a rule, given the optimum without each. It binds if that would be better."""
    problem, rows = result.problem, []
    for rule, free in zip(problem.side_rules, without):
        change = Change(free, result)
        within_gap = result.gap and change.share_of_gain <= GAP
        binds = problem.objective.compare(free.selection, result.selection) > 0 and not within_gap
        rows.append(
            (stated(rule), _reached(rule, result), binds, cost(change) if binds else "nothing")
        )
    return pd.DataFrame(rows, columns=["rule", "reached", "binds", "cost"])


def eligibility(problem: Problem) -> str:
    hurdles, words = problem.roster.eligibility.hurdles, problem.table.words
    texts = list(dict.fromkeys(hurdle.text(words) for hurdle in hurdles))
    if any(hurdle.name for hurdle in hurdles):
        return f"To be eligible, a candidate must meet each requirement: {'; '.join(texts)}."
    return f"To be eligible, it is required that {listing(texts)}."


def stated(rule: Rule) -> str:
    """Its words, after the name that the user gave it, if any."""
    sentence = f"{rule.name}: {rule.words}." if rule.has_own_name else f"{rule.words}."
    return sentence[0].upper() + sentence[1:]


def _reached(rule: Rule, result: Result) -> str:
    value = rule.check(result.pick).value
    if math.isnan(value):
        return "–"
    if isinstance(rule, ParityRule) and rule.parity.ratio is None:
        return f"{100 * value:.1f} points"
    if isinstance(rule, ParityRule) or isinstance(rule, LimitRule) and rule.limit.is_share:
        return f"{value:.1%}"
    return f"{value:,.0f}" if value % 1 == 0 or abs(value) > 1e4 else f"{value:,.2f}"


def notes(result: Result) -> Iterator[str]:
    """The result's notes, with each rule called what it is about."""
    yield from (*result.problem.table.notes, *result.problem.roster.notes)
    for rule in result.problem.rules:
        for note in rule.notes():
            yield rule.topic[0].upper() + rule.topic[1:] + note.removeprefix(rule.name)
