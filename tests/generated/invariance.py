"""Row order, file type, units and arrays change nothing."""

import json
from dataclasses import replace
from decimal import Decimal

import pandas as pd

import fairopt
from fairopt import InfeasibleError
from generated.case import SECONDS, outcome, problem_of
from generated.files import FILES, has_python, loaded
from generated.lists import assert_within_gap


def shuffled(case, instance=None):
    instance = instance or case.instance
    frame = instance.frame.sample(frac=1, random_state=case.random).reset_index(drop=True)
    return replace(instance, frame=frame)


def _answer(problem):
    try:
        return fairopt.solve(problem, time_limit=SECONDS)
    except InfeasibleError as error:
        return error


def row_order_changes_nothing(case):
    """Not even the last digit of a figure."""
    ours, theirs = case.answer, _answer(problem_of(shuffled(case)))
    assert type(ours) is type(theirs)
    if isinstance(ours, InfeasibleError):
        assert str(ours) == str(theirs) or not (ours.complete and theirs.complete)
    elif ours.status == theirs.status == "optimal":
        assert outcome(ours) == outcome(theirs)
        figures = "gap", "gain", "welfare", "equivalent_utility", "benefit"
        assert ours.fields(*figures) == theirs.fields(*figures)
        for table in ("by_group", "by_offer", "checks"):
            assert getattr(ours, table).equals(getattr(theirs, table)), table


def file_type_changes_nothing(case):
    """What was saved from one file verifies against the same rows in another."""
    if not case.proven:
        return
    kinds = case.random.choice(FILES, 2, replace=False).tolist()
    one, other = (loaded(case, shuffled(case), kind) for kind in kinds)
    result = fairopt.solve(one, time_limit=SECONDS)
    if result.status == "optimal":
        assert set(result.selected.astype(str)) == set(outcome(case.answer)), kinds
        verification = fairopt.verify(other, json.loads(json.dumps(result.to_dict())))
        assert verification.verified, (kinds, verification.verdict)


def rows_without_ids_draw_alike(case):
    """Their values stand for their ids."""
    keys = case.instance.keys
    if not case.proven or keys.keys() & {"offer", "include", "exclude", "id"}:
        return
    if has_python(case.instance):
        return
    unnamed, lists = replace(case.instance, frame=case.instance.frame.drop(columns="id")), []
    for kind in case.random.choice(FILES, 2, replace=False).tolist():
        result = fairopt.solve(loaded(case, instance := shuffled(case, unnamed), kind))
        lists.append(set(instance.frame.serial.iloc[result.selected - 1]))
    assert lists[0] == lists[1]


def arrays_change_nothing(case):
    """An array goes by position, and a Series by its index."""
    if not case.proven:
        return
    keys, frame = case.instance.keywords, case.instance.frame

    def array(name):
        if not isinstance(name, str) or name not in frame:
            return name
        column = frame[name].rename(None)
        return case.one_of(column.to_numpy(), column.sample(frac=1, random_state=case.random))

    def with_arrays(keys, *names):
        return keys | {name: array(keys[name]) for name in names if name in keys}

    keys = with_arrays({"benefit": "benefit", "base": "base"} | keys, "benefit", "base", "group")
    keys["constraints"] = [
        rule if callable(rule) else with_arrays(rule, "sum", "mean", "per")
        for rule in keys["constraints"]
    ]
    result = fairopt.solve(fairopt.Problem(frame, **keys), time_limit=SECONDS)
    assert result.status == "stopped" or outcome(result) == outcome(case.answer)
    case.note("arrays")


def units_change_nothing(case):
    keys, frame = case.instance.keywords, case.instance.frame
    if not case.proven or "columns" in keys:
        return
    utility, money = (case.one_of(-6, -3, -2, 2, 3, 6) for _ in range(2))

    def times(value, power):
        if isinstance(value, dict):
            return {key: times(item, power) for key, item in value.items()}
        return value if isinstance(value, str) else float(Decimal(str(value)).scaleb(power))

    for key in keys.keys() & {"benefit", "base", "base_offset"}:
        keys[key] = times(keys[key], utility)
    keys["constraints"] = [
        rule | {end: times(rule[end], money) for end in rule.keys() & {"min", "max"}}
        if isinstance(rule, dict) and rule.get("sum") == "cost"
        else rule
        for rule in keys["constraints"]
    ]
    powers = {"benefit": utility, "base": utility, "cost": money}
    columns = {
        name: pd.Series(times(value, power) for value in frame[name])
        for stem, power in powers.items()
        for name in frame.filter(regex=f"^{stem}")
    }
    result = fairopt.solve(fairopt.Problem(frame.assign(**columns), **keys), time_limit=SECONDS)
    if result.status == "optimal" and outcome(result) != outcome(case.answer):
        # A high alpha magnifies the rounding of floats, which may lead to another list in the gap.
        ours, theirs = case.chosen(case.answer), case.chosen(result)
        assert keys["alpha"] >= 10 and not result.exact and case.reference.allows(theirs)
        assert_within_gap(case, result, ours)
        assert_within_gap(case, case.answer, theirs)
