"""The keys that spare a table any reshaping. The people are synthetic."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support import people

import fairopt
from fairopt import InfeasibleError, InputError, Problem

ROWS = pd.DataFrame(
    {
        "id": list("abcde"),
        "benefit": [9, 7, 5, 3, 1],
        "area": ["north", "north", "south", "south", "east"],
        "gpa": [3.5, 2.5, 3.0, 4.0, 3.2],
        "held": ["no", "yes", "no", "no", "yes"],
    }
)
OFFERS = {
    "full": {"amount": 12, "value": "benefit"},
    "half": {"amount": 6, "value": "benefit / 1.5"},
}


def problem(rows=ROWS, **keys):
    return Problem(rows, **{"select": 2, "alpha": 0} | keys)


def selected(rows=ROWS, **keys):
    return "".join(fairopt.solve(problem(rows, **keys)).selected)


def test_offers_mean_the_long_table():
    frame = people(300).round(3).rename_axis("id").reset_index()
    full = frame.assign(offer="full", amount=12, value=frame.benefit)
    half = frame.assign(offer="half", amount=6, value=frame.benefit / 1.5)
    keys = {
        "benefit": "value",
        "select": 60,
        "alpha": 1,
        "constraints": {"sum": "amount", "max": 500},
    }
    ours = fairopt.solve(Problem(frame, offers=OFFERS, **keys))
    theirs = fairopt.solve(Problem(pd.concat([full, half]), offer="offer", **keys))
    assert ours.offers.to_dict() == theirs.offers.to_dict() and ours.offers.nunique() == 2
    assert fairopt.solve(pickle.loads(pickle.dumps(ours.problem))).offers.equals(ours.offers)


def test_an_offers_thirds_add_up():
    keys = {"offers": {"term": {"third": "benefit / 3"}}, "eligible": ["3 * third >= 1"]}
    assert len(problem(**keys)) == 5


def test_out_has_a_row_a_person_with_their_offer(run, write):
    write("t.csv", ROWS.to_csv(index=False))
    keys = f"offers: {OFFERS}, benefit: value, constraints: [{{sum: amount, max: 18}}]"
    write("i.yaml", f"{{candidates: t.csv, select: 2, alpha: 0, {keys}}}")
    run("solve", "i.yaml", "--out", "o.csv")
    out = pd.read_csv("o.csv", dtype={"amount": str}, keep_default_na=False)
    assert out[ROWS.columns].equals(ROWS)
    assert out.offer.tolist() == ["full", "half", "", "", ""]
    assert out.amount.tolist() == ["12", "6", "", "", ""]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"offer": OFFERS}, "use the key offers"),
        ({"offers": OFFERS, "offer": "area"}, "not both"),
        ({"offers": {"a": {"x": 1}, "b": {"y": 1}}}, "the same columns"),
        ({"offers": {"a": {"gpa": 1}}}, "a column 'gpa' already"),
        ({"eligible": [{"name": "x"}]}, "either test"),
        ({"eligible": ["gpa"]}, "must give yes or no"),
        ({"constraints": {"min": "all"}}, "needs where"),
        ({"constraints": {"per": "area", "max": {"west": 1}}}, "nobody has 'west'"),
        ({"quotas": [{"feature": "area", "min": 1}]}, "needs the columns"),
        (
            {"quotas": [{"feature": "area", "value": "east", "Minimum": 1, "max": 2}]},
            "'minimum' min",
        ),
        ({"quotas": [{"feature": "area", "value": "east", "min": 1}] * 2}, "more than one row"),
        ({"quotas": [{"feature": "area", "value": "east", "min": 2, "max": 1}]}, "row 1: min 2"),
        ({"words": {"benefitt": "gain"}}, "did you mean 'benefit'"),
        ({"benefit": np.arange(4)}, "each of the table's 5 rows"),
        ({"benefit": np.ma.masked_equal([9, 1, 2, 3, 4], 9)}, "a missing value"),
        ({"benefit": pd.Series({"a": 1})}, "no value for b, c"),
    ],
)
def test_bad_keys(keys, message):
    with pytest.raises(InputError, match=message):
        problem(**keys)


def test_a_letter_names_each_requirement_that_was_not_met():
    eligible = [{"name": "a GPA of 3", "test": "gpa >= 3"}, {"where": {"held": "no"}}]
    found = problem(eligible=eligible, words={"held": "an earlier award"})
    letters = fairopt.reasons(found).table.reason
    assert letters["b"] == (
        'You were not eligible: you did not meet the requirement "a GPA of 3", and it was required '
        "that an earlier award is no."
    )
    assert letters["e"] == fairopt.explain(found, "e").reason and "GPA" not in letters["e"]


def test_a_letter_goes_through_offers_that_were_missed_for_different_reasons():
    eligible = [
        {"name": "top marks", "test": 'offer == "half" or gpa >= 3'},
        {"name": "a first award", "test": 'offer == "full" or held == "no"'},
    ]
    assert fairopt.explain(problem(offers=OFFERS, eligible=eligible), "b").reason == (
        'You were not eligible: for full, you did not meet the requirement "top marks"; '
        'for half, you did not meet the requirement "a first award".'
    )


def quotas(**ends):
    areas = "north", "south", "east", "west"
    return [{"category": "area", "name": a, "note": "x", **ends.get(a, {})} for a in areas]


def test_quotas_bind_and_are_saved():
    found = problem(quotas=quotas(north={"max": 1}, east={"min": 1}, west={"max": 1}))
    result = fairopt.solve(found)
    assert list(result.selected) == ["a", "e"] and "'west', which nobody has" in result.notes[0]
    assert fairopt.verify(found, result.to_dict()).verified
    other = found.replace(quotas=quotas(north={"max": 2}, east={"min": 1}, west={"max": 1}))
    assert fairopt.verify(other, result.to_dict()).status == "wrong"


def test_a_min_on_a_label_that_nobody_has_is_a_conflict():
    with pytest.raises(InfeasibleError) as caught:
        selected(quotas=quotas(west={"min": 1}))
    assert [(r.key, r.label, r.value) for r in caught.value.remedies] == [("min", "west", "0")]


def test_min_all_takes_everyone_who_is_still_there():
    renewals = {"name": "renewals", "where": {"held": "yes"}, "min": "all"}
    assert selected(constraints=renewals) == "be"
    assert selected(constraints=renewals, eligible=["gpa >= 3"]) == "ae"
    found = problem(constraints=renewals)
    assert list(fairopt.refill(found, fairopt.solve(found), ["e"]).selected) == ["a", "b"]
    south = {"name": "south", "where": {"area": "south"}, "min": 2}
    with pytest.raises(InfeasibleError) as caught:
        selected(constraints=[renewals, south], select=1, exclude="e")
    assert caught.value.conflict == ["select", "south"]


def test_words_reach_reports_and_plots_as_text(tmp_path):
    found = problem(group="area", words={"area": "home district", "north": "<b>the hills"})
    page = fairopt.report(found, tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;the hills" in page and "<b>the" not in page and "home district" in page
    axes = fairopt.plot(result := fairopt.solve(found))
    assert axes.get_title("left").endswith("by home district")
    assert any("the hills" in label.get_text() for label in axes.get_yticklabels())
    assert fairopt.verify(found.replace(words={}), result.to_dict()).verified


def test_a_series_goes_by_its_index_and_an_array_is_copied():
    values = np.array([1.0, 2, 3, 4, 5])
    assert selected(benefit=pd.Series(values, list("edcba"))) == "ab"
    assert selected(benefit=pd.Series(values)[::-1]) == "de"
    found, values[0] = problem(benefit=values), 99
    assert list(fairopt.solve(found).selected) == ["d", "e"]


def test_an_audit_takes_an_array():
    found = fairopt.audit(problem(), ["a", "b"], by=ROWS.gpa > 3)
    assert found.main.by_group.candidates.tolist() == [2, 3]


def test_the_hash_covers_what_only_an_offer_reads():
    keys = {"offers": {"full": {"value": "benefit + (gpa > 0)"}}, "benefit": "value"}
    saved = fairopt.solve(problem(**keys)).to_dict()
    assert fairopt.verify(problem(ROWS[::-1], **keys), saved).verified
    assert fairopt.verify(problem(ROWS.assign(gpa=1), **keys), saved).status == "wrong"


def test_stability_takes_arrays():
    by_name = fairopt.stability(problem(), se="gpa", draws=9).table
    assert fairopt.stability(problem(), se=ROWS.gpa.to_numpy(), draws=9).table.equals(by_name)
    samples = np.array([[1, 2, 3, 4, 5], [5, 1, 1, 1, 4]]).T
    shares = fairopt.stability(problem(), samples=samples).table.share_selected
    assert shares.tolist() == [0.5, 0, 0, 0.5, 1]


def test_the_rule_on_ids():
    emails = ROWS.assign(id=["a@x.org", "A@x.org", "c", "d", "e"])
    with pytest.raises(InputError, match="a repeated id"):
        problem(emails)
    result = fairopt.solve(problem(emails, eligible=["gpa >= 3"]))
    assert list(result.selected) == ["a@x.org", "c"] and len(result.table) == 4
    assert selected(emails, eligible=["gpa >= 3"], exclude="A@X.org") == "cd"
    codes = fairopt.solve(problem(ROWS.assign(id=list("aAcde"))))
    assert list(codes.selected) == ["a", "A"] and "differ only in case" in codes.notes[0]


def test_a_panel_from_its_own_quota_file(data, write):
    files = f"candidates: {data}/assembly/pool.csv, quotas: {data}/assembly/quotas.csv"
    keys = "id: unique_id, benefit: 1, base: 0, select: 30, alpha: inf"
    chances = fairopt.lottery(fairopt.load(write("i.yaml", f"{{{files}, {keys}}}"))).chances
    assert chances.min() == pytest.approx(27 / 91)


def test_words_for_a_label_that_two_columns_share_are_refused():
    rows, offers = ROWS.assign(sex=list("fmfmf")), {"L": OFFERS["full"], "M": OFFERS["half"]}
    keys = {"offers": offers, "benefit": "value", "words": {"M": "a medium award"}}
    assert (
        "for a medium award"
        in fairopt.explain(problem(rows, include={"e": "M"}, **keys), "e").reason
    )
    with pytest.raises(InputError, match="'M' is a label of both 'offer' and 'sex'"):
        problem(rows, group="sex", **keys)


def test_a_series_goes_by_id_in_any_spelling_of_the_header():
    benefit = pd.Series([1.0, 2.0, 9.0], pd.Index([0, 1, 2], name="id"))
    found = problem(pd.DataFrame({"ID": [2, 0, 1]}), benefit=benefit, select=1)
    assert list(fairopt.solve(found).selected) == [2]


@pytest.mark.parametrize("between", ["，", "、", "；", "\r"])
def test_answers_may_be_parted_by_wide_marks(between):
    rows = ROWS.assign(needs=["Veteran", "Veteran", "Carer", f"Veteran{between}Carer", "None"])
    assert list(fairopt.solve(problem(rows, eligible={"needs": {"has": "Carer"}})).selected) == [
        "c",
        "d",
    ]


def test_different_amounts_are_different_labels():
    rows = ROWS.assign(area=["$50", "$500", "$5.50", "5%", "5 000"])
    assert len(problem(rows, group="area").groups) == 5


def test_a_letter_names_the_offers_that_were_closed():
    eligible = [{"name": "a GPA of 3.5", "test": "gpa >= 3.5 or amount < 12"}]
    found = problem(offers=OFFERS, benefit="value", eligible=eligible)
    letters = fairopt.reasons(found).table.reason
    closed = '. You were not eligible for full: you did not meet the requirement "a GPA of 3.5".'
    assert list(letters.index[letters.str.endswith(closed)]) == ["b", "c", "e"]
    assert all(fairopt.explain(found, id).reason == letters[id] for id in "ab")
    assert "eligible" not in letters["a"]


@pytest.mark.parametrize("pair", [("$500", "500"), ("500,00 €", "500 €"), ("1.000", "1000")])
def test_one_amount_in_two_spellings_is_refused_with_a_decimal_comma(pair):
    with pytest.raises(InputError, match="may be one number"):
        problem(ROWS.assign(area=[*pair, "7", "7", "7"]), group="area", decimal=",")


@pytest.mark.parametrize("end", ";,|；")
def test_a_separator_at_the_end_adds_no_answer(end):
    rows = ROWS.assign(needs=["Veteran", f"Carer{end}", "Carer", "Carer", "None"])
    assert list(fairopt.solve(problem(rows, eligible={"needs": {"is": "Carer"}})).selected) == [
        "b",
        "c",
    ]


def test_words_for_a_label_that_is_also_an_answer_are_refused():
    rows = ROWS.assign(wishes="north; west")
    with pytest.raises(InputError, match="both 'area' and 'wishes'"):
        problem(rows, group="area", eligible={"wishes": {"has": "north"}}, words={"north": "N"})


def test_a_repeated_row_repeats_no_sentence():
    rows = pd.DataFrame({"id": 1, "site": list("abb"), "benefit": 5, "ok": ["yes", "no", "no"]})
    letters = fairopt.reasons(problem(rows, offer="site", eligible="ok", select=1)).table.reason
    assert letters[1].count("You were not eligible for b") == 1


def test_words_hold_for_a_copy_of_a_column():
    limit = {"per": ROWS.area.to_numpy(), "max": 1}
    found = problem(group="area", constraints=[limit], words={"north": "the hills"})
    assert list(fairopt.solve(found).selected) == ["a", "c"]


def test_a_column_with_blanks_is_no_copy_of_a_full_one():
    """Its few labels may be the same by chance, and a letter would say "held is male"."""
    rows = ROWS.assign(sex=list("MMMFF"), held=["M", None, None, None, None])
    with pytest.raises(InputError, match="'M' is a label of both 'held' and 'sex'"):
        problem(rows, select=1, group="sex", eligible={"held": "M"}, words={"M": "male"})


@pytest.mark.parametrize("columns", [{"zone": "area"}, {"part": "nope", "zone": "2 * part"}])
def test_the_labels_of_a_faulty_column_bring_no_second_error(columns):
    with pytest.raises(InputError) as caught:
        problem(columns=columns, constraints=[{"where": {"zone": 0}, "max": 1}])
    assert [fault.key for fault in caught.value.faults] == [("columns", next(iter(columns)))]
