"""Lists, ties, gaps and remedies against independent answers."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyomo.environ as pyo
from oracle import exact

import fairopt
from fairopt import InfeasibleError, InputError
from generated.case import SECONDS, outcome, problem_of
from generated.reference import Reference

GAP = 1e-6
GIANT = 1000  # times the largest value on which two lists differ, that a value counts for the gap


def the_list_is_the_best(case):
    reference, result = case.reference, case.answer
    best = _best(case)
    if isinstance(result, InfeasibleError):
        assert best is None, "it was called infeasible"
        return _diagnosis_holds(case, result)
    chosen = case.chosen(result)
    assert reference.allows(chosen), "the list breaks a rule"
    assert best is not None, "the reference has no list"
    assert_within_gap(case, result, best)
    if case.proven and not fairopt.greedy(case.problem).broken:
        case.note("greedy")
    if case.proven and reference.enumerable and not reference.lead(best, chosen):
        _ties_hold(case, result)
    return None


def _best(case):
    reference = case.reference
    if reference.enumerable:
        return reference.winner if reference.allowed.shape[0] else None
    if case.instance.family == "knapsack":
        return reference.best_by_dynamic_programming()
    try:
        whole = case.chosen(fairopt.solve(case.problem, reduce=False, time_limit=SECONDS))
    except InfeasibleError:
        return None
    assert reference.allows(whole), "the list of reduce=False breaks a rule"
    return whole


def assert_within_gap(case, result, best, asked=GAP):
    """The gap that a result reports is true, and giants do not hide the rest inside it."""
    reference, chosen = case.reference, case.chosen(result)
    lead, proven = reference.lead(best, chosen), result.status == "optimal"
    assert not proven or result.gap <= asked
    if lead <= 0 or not np.isfinite(result.gap):
        return
    if result.problem.alpha == np.inf:
        assert not proven, "a better list exists"
        return
    gain = abs(reference.gain(chosen))
    assert lead <= Fraction(result.gap) * gain, f"the gap is {lead / (gain or 1):.3g}, not less"
    if proven:
        most = GIANT * abs(reference.values[best != chosen]).max()
        modest = sum(min(abs(value), most) for value in reference.values[chosen | best])
        assert lead <= Fraction(asked) * modest, "a giant hides a better list"


def _ties_hold(case, result):
    reference, ties = case.reference, set(result.ties.index)
    assert ties <= reference.tied, "someone is called tied who is not"
    assert ties == reference.tied or not result.ties_complete, "a tie is missing"
    if case.instance.family != "shrunk":  # so few lists are solved exactly
        assert result.exact and result.gap == 0
        assert (case.chosen(result) == reference.winner).all(), "the luckiest list did not win"
    if ties and result.ties_complete:
        case.note("ties")


def other_gaps_are_true(case):
    """A wide gap, or none, or one that is finer than floats."""
    if case.proven:
        small = case.instance.family != "large"
        asked = case.one_of(0.2, 0.01, *[1e-12, 0] * small)
        result = fairopt.solve(case.problem, gap=asked, time_limit=SECONDS)
        assert case.reference.allows(case.chosen(result))
        assert_within_gap(case, result, _best(case), asked)


def _diagnosis_holds(case, error):
    instance, paths = case.instance, {rule.name: rule.key for rule in case.problem.rules}
    assert error.cut_short in ("", "ran out of time"), str(error)
    conflict = [paths[name] for name in error.conflict]
    others = set(paths.values()) - set(conflict)
    assert not _has_list(instance.without(*others)), "the conflict is none"
    for remedy in error.remedies:
        path = paths[remedy.rule]
        case.note("remedy for a label" if remedy.label else "remedy")
        assert _is_solved(case, _changed(case, path, remedy)), f"{remedy} does not work"
        if error.complete and remedy.key and (tighter := _tighter(instance, path, remedy)):
            assert not _has_list(_changed(case, path, tighter)), f"{tighter} works too"
    for path in conflict if error.complete else ():
        assert _has_list(instance.without(path, *others)) is not False, "the conflict is not least"
        named = {r.label for r in error.remedies if paths[r.rule] == path}
        assert named or path == ("select",) or not _has_list(instance.without(path)), "no remedy"
        for label in _short_labels(instance, path):
            assert str(label) in named, f"no remedy names {label}"


def _has_list(instance):
    """None where there are too many lists to tell."""
    reference = Reference(instance)
    return bool(reference.allowed.shape[0]) if reference.enumerable else None


def _is_solved(case, instance):
    if (known := _has_list(instance)) is not None:
        return known
    result = fairopt.solve(problem_of(instance), gap=1, time_limit=SECONDS)
    return Reference(instance).allows(case.chosen(result))


def _amended(instance, path, **changes):
    rules = list(instance.keys[path[0]])
    rules[path[1]] = rules[path[1]] | changes
    return instance.with_keys(**{path[0]: rules})


def _changed(case, path, remedy):
    instance = case.instance
    if remedy.key is None:
        return instance.without(path)
    if remedy.key == "select":
        return instance.with_keys(select=int(remedy.value))
    if remedy.label is None:
        return _amended(instance, path, **{remedy.key: remedy.value})
    rule = instance.keys[path[0]][path[1]]
    if not isinstance(bounds := rule[remedy.key], dict):
        bounds = dict.fromkeys(case.reference.parts(rule.get("per", rule.get("within"))), bounds)
    bounds = {k: remedy.value if str(k) == remedy.label else v for k, v in bounds.items()}
    return _amended(instance, path, **{remedy.key: bounds})


def _tighter(instance, path, remedy):
    """The remedy, one step nearer to the rule as it was; None if that is the rule as it was."""
    if remedy.key == "select":
        least, most = Reference(instance).places
        nearer = int(remedy.value) + (1 if int(remedy.value) < least else -1)
        return None if least <= nearer <= most else remedy._replace(value=str(nearer))
    rule, value = instance.keys[path[0]][path[1]], Decimal(remedy.value.rstrip("%"))
    percent = "%" * remedy.value.endswith("%")
    if path[0] == "parity" or percent or "mean" in rule:
        step = max(Decimal(1).scaleb(value.adjusted() - 3), Decimal("1e-6"))  # four digits
    else:
        step = Decimal("0.01" if "sum" in rule else 1)
    value += step if remedy.key in ("min", "ratio") else -step
    valid = exact(value) >= 0 and (path[0] != "parity" or value <= 1)
    return remedy._replace(value=f"{value}{percent}") if valid else None


def _short_labels(instance, path):
    """The labels in a mapping of bounds without whose bound there is a list."""
    rule = instance.keys[path[0]][path[1]] if path[0] in ("constraints", "quotas") else None
    for end in ("min", "max") if isinstance(rule, dict) else ():
        for label in rule[end] if isinstance(rule.get(end), dict) else ():
            if _has_list(_amended(instance, path, **{end: rule[end] | {label: None}})):
                yield label


def the_model_gives_the_same_list(case):
    """Every variable of a solved model has a value, and those values meet every row."""
    if not case.proven:
        return
    try:
        model = fairopt.build_model(case.problem)
    except InputError as error:
        assert "is not linear" in str(error)
        return
    model.spare = pyo.Var(bounds=(2, 5))
    result = fairopt.solve(model, time_limit=SECONDS)
    assert result.status == "stopped" or outcome(result) == outcome(case.answer)
    for variable in model.component_data_objects(pyo.Var):
        assert variable.lb <= variable.value <= variable.ub, variable.name
    for row in model.component_data_objects(pyo.Constraint):
        assert row.slack() >= -1e-9 * (1 + abs(pyo.value(row.body))) - 1e-7, row.name
