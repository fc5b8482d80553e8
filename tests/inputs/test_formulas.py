"""Computed columns, against the same arithmetic by hand."""

import math

import pandas as pd
import pytest

import fairopt
from fairopt import InputError, Problem

FRAME = pd.DataFrame(
    {"a": [0.1, 4], "Exam mark": [0.2, 2.5], "area": ["rural", "urban"], "first": ["yes", "no"]}
).assign(gaps=[None, 1], **{"Fee (€)": [1, 2]})


def problem(formula, **keys):
    return Problem(FRAME, columns={"f": formula}, benefit="f", select=1, alpha=0, **keys)


@pytest.mark.parametrize(
    "formula, values",
    [
        ("a + exam_mark", [0.3, 6.5]),
        ("a + exam_mark - 0.3", [0, 6.2]),
        ("a + exam_mark <= 0.3", [1, 0]),
        ("1000000 + a - 1000000", [0.1, 4]),
        ("-a ** 2 / 3", [-0.00333333333333, -5.33333333333]),
        ("sqrt(a * a) + log(exp(a)) + log(8, 2)", [3.2, 11]),
        ("min(a, exam_mark, 3) + max(a, 1) + abs(-a)", [1.2, 10.5]),
        ("round(exam_mark) + round(a * 10.5, 1)", [1.1, 45]),
        ("floor(3 * a / 0.3) + ceil(a) + 7 // 2 + 7 % 4", [8, 50]),
        ("10 * first + (0 < a < 1 and not a > 3 or 0)", [11, 0]),
        ("5 if area == 'rural' else gaps", [5, 1]),
        ("where(area not in ['rural'], 1, 2) * column('Fee (€)')", [2, 2]),
        ("points(area, {'rural': 3, 'urban': a})", [3, 4]),
        ("points(gaps, {1: 3}, 9)", [9, 3]),
        (7, [7, 7]),
    ],
)
def test_values(formula, values):
    assert problem(formula).candidates.f.tolist() == values


@pytest.mark.parametrize(
    "formula, message",
    [
        ("__import__('os').getcwd()", "is not allowed"),
        ("a.real", "a.real is not allowed"),
        ("[x for x in a]", "is not allowed"),
        ("open('f')", "is not allowed"),
        ("sqr(a)", "did you mean 'sqrt'"),
        ("sqrt(a, a)", "cannot take 2"),
        ("exam_mrak", "did you mean 'Exam mark'"),
        ("a ^ 2", r"write \*\*"),
        ("a +", "cannot read the formula 'a \\+'"),
        ("-" * 1500 + "a", "cannot read"),
        ("a" + "+a" * 2000, "up to 2,000"),
        ("area == 'rurel'", "did you mean 'rural'"),
        ("log(a - 1)", r"'log\(a - 1\)' gives no finite number in the table, row 0$"),
        ("9 ** 9 ** 9", "no finite number"),
        ("1 if gaps > 0 else 0", "row 0, where 'gaps' has no usable value"),
        ("points(area, {'rural': 1})", "row 1"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_formulas(formula, message):
    with pytest.raises(InputError, match=f"^columns.f: .*{message}"):
        problem(formula)


def test_only_the_eligible_need_a_number():
    assert fairopt.solve(
        problem("log(gaps + a - 1)", eligible={"area": "urban"})
    ).gain == pytest.approx(math.log(4))


def test_formulas_are_computed_in_order_saved_and_recomputed():
    columns = {"twice": "2 * a", "high": "twice > 1"}
    first = Problem(FRAME, columns=columns, benefit="twice", group="high", select=1, alpha=0)
    saved = fairopt.solve(first).to_dict()
    assert saved["settings"]["columns"] == columns and [g["high"] for g in saved["by_group"]] == [
        0,
        1,
    ]
    changed = first.replace(candidates=first.candidates.assign(a=[5, 1]))
    assert fairopt.solve(changed).gain == 10 and not fairopt.verify(changed, saved)
    with pytest.raises(InputError, match="has a column 'a' already"):
        first.replace(columns={"a": "1", **columns})
