"""What a label, a ticked box and a date mean, in conditions and in formulas."""

import datetime

import pandas as pd
import pytest

from fairopt import InputError, Problem


def problem(cells, **keys):
    return Problem(pd.DataFrame({"x": cells, "benefit": 1}), select=1, alpha=0, **keys)


def matching(cells, wanted, **keys):
    return problem(cells, eligible={"x": wanted}, **keys).ids.tolist()


def computed(cells, formula):
    return problem(cells, columns={"y": formula}).candidates.y.tolist()


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["yes", "Y", "TRUE", "no", "maybe"], True),
        (["T", "true", "1", "F", "N"], "yes"),
        (["1", "1.0", "01", "10", "other"], 1),
        (["02118", "2118", "2118.0", "21180", "SW1"], "02118"),
        (["Zürich", "Zu\u0308rich", " Zürich", "Bern", "Zurich"], "Zürich"),
    ],
)
def test_spellings_are_one_label(cells, wanted):
    assert matching(cells, wanted) == [0, 1, 2]
    assert max(problem(cells, group="x").groups.sizes) == 3


@pytest.mark.parametrize("cells", [["1.1", "1.10"], ["01", "001"], ["N", "S", "no"], ["a", "A"]])
def test_labels_in_doubt_are_refused(cells):
    with pytest.raises(InputError, match="spell each group one way"):
        problem(cells, group="x")
    if cells != ["a", "A"]:
        with pytest.raises(InputError, match="spell each group one way"):
            matching([f"{cell}; other" for cell in cells], {"has": cells[0]})


def test_has_finds_an_answer_and_is_the_whole_cell():
    cells = ["Carer", "Disabled; Carer", "Young Carer", "", "Carer|Refugee", "Refugee\nCarer"]
    assert matching(cells, {"has": "Carer"}) == [0, 1, 4, 5]
    assert matching(cells, {"is": "Carer"}) == [0]
    assert computed(cells, 'has(x, "Carer")') == [1, 1, 0, 0, 1, 1]
    with pytest.raises(InputError, match=r"rows 1, 4, 5.*\{has: Carer\}.*\{is: Carer\}"):
        matching(cells, "Carer")


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y 23:59", "%d %b %Y", "%B %d, %Y"]
)
def test_dates_in_any_spelling(spelling):
    days = [
        datetime.date(*day) for day in [(2008, 2, 29), (2009, 3, 1), (2009, 3, 2), (2009, 2, 3)]
    ]
    cells = [day.strftime(spelling) for day in days]
    assert matching(cells, {"max": "2009-03-01"}) == [0, 1, 3]
    assert matching(cells, days[3]) == [3]
    assert computed(cells, 'years(x, "2027-03-01")') == [19, 18, 17, 18]
    assert computed(cells, 'x > "2009-02-03"') == [0, 1, 1, 0]


def test_an_open_order_of_day_and_month_is_asked_for():
    cells, january = ["01/02/2009", "02/01/2009"], {"max": "2009-01-31"}
    assert matching(cells, january, dates="day-first") == [1]
    assert matching(cells, january, dates="month-first") == [0]
    for wrong, message in [
        (cells, "day-first or dates: month-first"),
        (["13/01/2009", "01/13/2009"], "the day comes first in one"),
        (["2009-01-01", "13/01/09"], "row 1, column 'x': not a date with its year in four"),
    ]:
        with pytest.raises(InputError, match=message):
            matching(wrong, january)


@pytest.mark.parametrize(
    ("formula", "values"),
    [
        ("x * 10%", [0, 0.2, 0.5]),
        ("x % 2", [0, 0, 1]),
        ("(not(x)) * 5 + x", [5, 2, 5]),
        ("not(x - 2) or x > 4", [0, 1, 1]),
        ("x or 7", [1, 1, 1]),
        ("x and 7", [0, 1, 1]),
        ("x  # the score\n+ 1", [1, 3, 6]),
        ("round(x/3,1)", [0, 0.7, 1.7]),
        ("10 / x if x else 0", [0, 5, 2]),
        ("(0 <= " * 60 + "x" + " < 3)" * 60, [1, 1, 1]),  # each middle is worked out once
    ],
)
def test_a_formula_means_what_a_spreadsheet_shows(formula, values):
    assert computed([0, 2, 5], formula) == values


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("min(x, 30,000)", "without commas"),
        ("max(x, 1,500)", "without commas"),
        ("not(x) * 5 + x", "brackets around not"),
        ("not(x - 2) * 5 > 1", "brackets around not"),
        ("sqrt(x, 2)", "cannot take 2 values"),
        ("x # the score + 1", "may hide part of the formula"),
        ("x < 2008-12-31", "a date in quotes"),
        ('x < "31/12/2008"', "a column of dates, or a date|not a date"),
        ("min(1 / x, 5)", "no finite number in the table, row 0"),
        ('points(x, {2: 1, "2.0": 3}, 0)', "its points twice"),
    ],
)
def test_or_else_it_is_refused(formula, message):
    with pytest.raises(InputError, match=message):
        computed([0, 2, 5], formula)
