"""Which rows of a file are candidates. The tables are synthetic."""

import datetime
import json
import zipfile

import openpyxl
import pandas as pd
import pytest

import fairopt
from fairopt import InputError

NAMES = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus", "Hal"]
HEADER = ["name", "score", "area"]
PEOPLE = [[name, 10 + i, ["rural", "urban"][i % 2]] for i, name in enumerate(NAMES)]
PAIRS = [[name, area] for name, _, area in PEOPLE]
NAMED = "id: name, benefit: score"


@pytest.fixture(params=["csv", "xlsx"])
def kind(request):
    return request.param


@pytest.fixture
def load(write, tmp_path):
    def loaded(rows, keys=NAMED, kind="xlsx", merged=(), percentages=()):
        write("t.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))
        sheet = (book := openpyxl.Workbook()).active
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
        for cells in merged:
            sheet.merge_cells(cells)
        for cell in percentages:
            sheet[cell].number_format = "0%"
        book.save(tmp_path / "t.xlsx")
        text = f"{{candidates: t.{kind}, select: 2, alpha: 0, {keys}}}"
        return fairopt.load(write("i.yaml", text))

    return loaded


def test_a_number_in_the_instance_names_no_column(load, kind):
    rows = [["who", "a", "b"], *([name, i % 3, i % 2] for i, name in enumerate(NAMES))]
    assert len(load(rows, "benefit: 1, base: 0", kind)) == len(NAMES)


@pytest.mark.parametrize("title", [["Round 1"], ["Year", 2027], ["Exported by", "the office"]])
def test_titles_are_counted(load, kind, title, run):
    assert list(load([title, [], HEADER, *PEOPLE], kind=kind).ids) == NAMES
    for command in ("check", "solve"):
        assert "1 row above its header, skipped as titles" in run(command, "i.yaml").output


@pytest.mark.parametrize(
    "above",
    [
        [["Your name", "Score", "Area"], ['{"ImportId":"a"}'] * 3],
        [["ResponseID", "Score", "Area"]],
    ],
)
def test_a_surveys_headers_are_no_people(load, above):
    problem = load([["V1", "Q1", "Q2"], *above, *PEOPLE], "id: V1, benefit: 1")
    assert list(problem.ids) == NAMES and "survey" in fairopt.solve(problem).notes[0]


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        ([PEOPLE[0], HEADER, *PEOPLE[1:]], NAMED, "row 1: this looks like a candidate, but lies"),
        (PEOPLE, "benefit: 1", "row 1: this looks like a candidate, not a header"),
        ([["Event name", "Draw"], [], HEADER[::2], *PAIRS], "benefit: 1", "row 3: this may be"),
        ([["Al Lee", "Student"], *PAIRS], "benefit: 1", "row 1: nothing shows whether"),
        ([["Member", name] for name in NAMES], "benefit: 1", "row 1: nothing shows whether"),
        ([["Draw 2027"], ["Nom"], *zip(NAMES)], "benefit: 1", "row 1: nothing shows whether"),
        (
            [["Draw", "May 27"], [], ["Nom", "Ville"], *PAIRS],
            "benefit: 1",
            "row 3: this may be the",
        ),
        ([["Draw", "May 27"], ["Name", "Address"], *PAIRS], "benefit: 1", "row 2: this may be the"),
        ([[name] for name in NAMES], "benefit: 1", "row 1: nothing shows whether this is the"),
        (
            [HEADER, *PEOPLE, ["Name", "Score", "Area"], PEOPLE[0]],
            NAMED,
            "row 10: the header again",
        ),
        ([HEADER, *PEOPLE, ["Total (8)", 108, ""]], NAMED, "row 10: a row of totals"),
        ([HEADER, *PEOPLE, ["Average", 13.5, ""]], NAMED, "row 10: a row of totals"),
        ([HEADER, *PEOPLE, ["Class Average", 13.5, ""]], NAMED, "row 10: a row of totals"),
        ([HEADER, *PEOPLE, ["Number of pupils", 8, ""]], NAMED, "row 10: a row of totals"),
        ([HEADER, *PEOPLE, ["Max", 17, ""]], NAMED, "row 10: a row of totals"),
        ([HEADER, *PEOPLE, ["Group mean", 13.5, ""]], NAMED, "row 10: a row of totals"),
        ([HEADER, *PEOPLE, ["Std dev", 2.4, ""]], NAMED, "row 10: a row of totals"),
        ([HEADER, *PEOPLE, ["End of report"]], "id: name, benefit: 1", "row 10: a footnote"),
        ([HEADER, *PEOPLE, ["Overall", 108, "x"]], NAMED, "row 10: a row of totals"),
        ([HEADER, *PEOPLE, ["Gesamt", "$108.00", "x"]], NAMED, "row 10: a row of totals"),
        ([HEADER, *PEOPLE, ["Avg. score", 13.5, "-"]], NAMED, "row 10: a row of totals"),
        ([HEADER, ["Al", 1, ""], *PEOPLE, ["", 109, ""]], "benefit: score", "row 11: a row of"),
        ([HEADER, *PEOPLE[:2], ["Subtotal", 21, ""], *PEOPLE[2:]], NAMED, "row 4: a row of totals"),
        ([HEADER, *PEOPLE, ["* provisional"]], "id: name, benefit: 1", "row 10: a footnote"),
        ([["name"], *zip(NAMES), [], ["Source: HR"]], "id: name, benefit: 1", "row 11: a footnote"),
        ([HEADER, *PEOPLE, ["Source: the office"]], "id: name, benefit: 1", "row 10: a footnote"),
        ([HEADER, *PEOPLE, ["", 108, ""]], "benefit: score", "row 10: a row of totals"),
        ([HEADER, *PEOPLE, [], ["Exported today"]], "id: name, benefit: 1", "row 11: a footnote"),
        (
            [["name", "a", "b"], ["", "kg", "cm"], *([name, 60, 170] for name in NAMES)],
            "benefit: a",
            "row 2: it has words wherever",
        ),
    ],
)
def test_rows_in_doubt_are_refused(load, kind, rows, keys, message):
    with pytest.raises(InputError, match=message):
        load(rows, keys, kind)


def test_people_may_have_the_names_of_totals(load, kind):
    more = [["Sum", 9, "rural", ""], ["Total Care", 100, "urban", ""], ["Zed", "", "", ""]]
    rows = [*with_column(["", "late"]), *more]
    assert len(load(rows, "id: name, benefit: 1", kind)) == 11
    assert len(load([["Full name"], *([name] for name in NAMES)], "benefit: 1", kind)) == 8


def test_one_cell_that_happens_to_be_a_sum_makes_no_row_of_totals(load, kind):
    rows = [[*HEADER, "children"], *([*row, 1] for row in PEOPLE), ["Zed", 50, "", 8]]
    assert len(load(rows, kind=kind)) == 9


def test_years_under_a_merged_header_are_nobody(load):
    rows = [["name", "score", ""], ["", 2025, 2026], *([name, 1, 2] for name in NAMES)]
    with pytest.raises(InputError, match="row 2: it divides a merged header"):
        load(rows, "benefit: score", merged=["B1:C1"])


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (["Late applicants"], "has merged cells"),
        (["Zed", 60], "60 may be a percentage without its sign"),
    ],
)
def test_an_ods_file_in_doubt_is_refused(tmp_path, last, message):
    def cell(value, span):
        kind = "string" if isinstance(value, str) else "float"
        keys = f'office:value-type="{kind}"' + f' office:value="{value}"' * (kind == "float")
        keys += f' table:number-columns-spanned="{span}"'
        return f"<table:table-cell {keys}><text:p>{value}</text:p></table:table-cell>"

    rows = [["name", "score"], *([name, 0.75] for name in NAMES), last]
    cells = ("".join(cell(value, 2 // len(row)) for value in row) for row in rows)
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<table:table table:name="a">{table}</table:table>')
    with pytest.raises(InputError, match=message):
        fairopt.read_table(tmp_path / "t.ods", columns=["score"])


def test_a_merged_cell_fills_its_range(load):
    problem = load([HEADER, *PEOPLE], NAMED + ", group: area", merged=["C2:C7"])
    assert problem.groups.sizes.tolist() == [7, 1]
    with pytest.raises(InputError, match="row 3: a cell merged across the table"):
        load([HEADER, *PEOPLE], merged=["A3:C3"])


def test_a_merged_header_is_one_row_but_a_remark_beside_it_takes_nobody(load):
    rows = [["name", "marks", ""], ["", "score", "area"], *PEOPLE]
    assert list(load(rows, merged=["A1:A2", "B1:C1"]).ids) == NAMES
    rows = [["", "", "", "extra"], [*HEADER, ""], *with_column(["yes"] + [""] * 7)[1:]]
    assert list(load(rows, NAMED + ", group: extra, undeclared: []", merged=["D1:D2"]).ids) == NAMES
    assert list(load([[*HEADER, "", "Do not edit"], *PEOPLE], merged=["E1:G5"]).ids) == NAMES


def test_a_bare_number_among_percentages_is_refused(load):
    rows = [HEADER, ["Ann", 0.85, "a"], ["Bob", 60, "b"], ["Cy", 0.7, "b"]]
    with pytest.raises(InputError, match=r"row 3, column 'score': a bare number among percent"):
        load(rows, percentages=["B2", "B4"])


def test_a_workbooks_numbers_have_no_decimal_mark(load):
    rows = [HEADER, ["Ann", 1.125, "a"], ["Bob", "2,5", "b"]]
    assert load(rows).utilities.benefit.tolist() == [1.125, 2.5]


def test_a_percentage_in_a_workbook_of_quotas_is_a_share(load, tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["feature", "value", "min"], ["area", "rural", 1]):
        sheet.append(row)
    sheet["C2"].number_format = "0%"
    book.save(tmp_path / "q.xlsx")
    result = fairopt.solve(load([HEADER, *PEOPLE], NAMED + ", quotas: q.xlsx"))
    assert list(result.selected) == ["Ed", "Gus"]


def with_column(values):
    return [[*HEADER, "extra"], *([*row, values[i % len(values)]] for i, row in enumerate(PEOPLE))]


DAYS = [datetime.date(2027, 1, 25), datetime.date(2027, 2, 3)]


@pytest.mark.parametrize(
    ("typed", "stored", "keys", "status"),
    [
        (["yes", "no"], [True, False], NAMED + ", group: extra", "verified"),
        (["Y", "N"], [1, 0], NAMED + ", eligible: {extra: yes}", "verified"),
        (["yes", "no"], [True, False], NAMED + ", eligible: [extra]", "verified"),
        (["yes", "1"], ["no", 1], NAMED + ", eligible: [extra or score]", "wrong"),
        (["02118", "10001"], [2118, 10001], NAMED + ", group: extra", "verified"),
        (["50%", ""], [0.5, ""], "benefit: 1", "verified"),
        (["$12.50", ""], [12.5, ""], "benefit: 1", "verified"),
        (["25/01/2027", "03/02/2027"], DAYS, "benefit: 1", "verified"),
        (["25/01/2027", "03/02/2027"], DAYS, NAMED + ", group: extra", "unproven"),
        (["$500", "$700"], [500, 700], NAMED + ", group: extra", "unproven"),
        (["yes", "no"], [False, True], NAMED + ", group: extra", "wrong"),
    ],
)
def test_a_result_meets_its_table_in_a_workbook(load, typed, stored, keys, status):
    saved = json.loads(json.dumps(fairopt.solve(load(with_column(typed), keys, "csv")).to_dict()))
    assert fairopt.verify(load(with_column(stored), keys), saved).status == status


def test_a_result_verifies_with_headers_in_another_case(load):
    keys = NAMED + ", group: area, parity: {metric: demographic_parity, tolerance: 0.1}"
    saved = fairopt.solve(load([HEADER, *PEOPLE], keys)).to_dict()
    assert fairopt.verify(load([["Name", "Score", "Area"], *PEOPLE], keys), saved).verified


def test_an_old_result_of_a_misread_table_is_unproven(load):
    keys = NAMED + ", group: extra"
    saved = fairopt.solve(load(with_column(["yes", "maybe", "no"]), keys)).to_dict()
    problem = load(with_column(["yes", "Y", "no"]), keys)
    assert fairopt.verify(problem, saved).status == "wrong"
    verification = fairopt.verify(problem, saved | {"format": 2})
    assert verification.status == "unproven" and "misread the labels" in verification.verdict


def test_a_cell_too_long_for_a_sheet_is_not_cut(load, run, tmp_path):
    load(with_column(["🙂" * 20_000]), kind="csv")
    assert "too long for a sheet" in run("solve", "i.yaml", "--out", "o.xlsx", code=2).output
    assert not (tmp_path / "o.xlsx").exists()


def test_a_list_with_a_nameless_column_can_be_audited(load, run):
    load([["", *HEADER], *([i, *row] for i, row in enumerate(PEOPLE))], kind="csv")
    run("solve", "i.yaml", "--out", "o.csv")
    assert (
        json.loads(run("audit", "i.yaml", "o.csv", "--json").stdout)["by_group"][0]["selected"] == 2
    )


def test_stray_quotation_marks_swallow_no_short_rows(load):
    with pytest.raises(InputError, match="row 2: a quotation mark joins 3 lines"):
        load([[*HEADER, "more"], ["Ann", 1, '"late'], ["Bob", 9], ["Cy", 8, '5 ft 2"']], kind="csv")


@pytest.mark.parametrize("digits", ["٣", "１２"])
def test_other_digits_are_no_numbers(load, digits):
    assert len(fairopt.solve(load(with_column([digits, 30]), "benefit: 1", "csv")).selected) == 2
    with pytest.raises(InputError, match="not a number"):
        load(with_column([digits, 30]), "benefit: extra", "csv")


@pytest.mark.parametrize(
    ("raw", "ids"),
    [
        ([b"\xff\x01", b"\xfe"], ["ff01", "fe"]),
        ([b"\x00\x09", b"\x00\x0a"], ["0009", "000a"]),
        (["é1".encode(), b"A2"], ["é1", "A2"]),
    ],
)
def test_raw_bytes_in_parquet_are_text_or_hexadecimal(tmp_path, raw, ids):
    pd.DataFrame({"id": raw, "benefit": 1}).to_parquet(tmp_path / "t.parquet")
    problem = fairopt.Problem(fairopt.read_table(tmp_path / "t.parquet"), select=1, alpha=0)
    assert list(problem.ids) == list(problem.candidates.id) == ids


@pytest.mark.parametrize(
    "at, row",
    [
        (4, ["Rural Total", 46, ""]),
        (4, ["Total rural", 46, "rural"]),
        (4, ["Subtotal:", 1, "rural"]),
        (4, ["", 46, "rural Total"]),
        (3, ["North", 33, "Total North"]),
        (2, ["Sum rural", 21, "rural"]),
        (0, ["Total", 108, "all"]),
        (8, ["Maximum", 17, "all"]),
    ],
)
def test_a_total_is_no_candidate_wherever_it_stands(load, kind, at, row):
    with pytest.raises(InputError, match=f"row {at + 2}: a row of totals"):
        load([HEADER, *PEOPLE[:at], row, *PEOPLE[at:]], "benefit: score", kind)


def test_a_firm_is_not_taken_for_a_subtotal(load, kind):
    rows = [*PEOPLE[:2], ["Total Care", 11, ""], ["Total Gym", 25, ""], *PEOPLE[2:]]
    assert len(load([HEADER, *rows], kind=kind)) == 10


@pytest.mark.parametrize("footer", ["Total: 8", "(8 rows)", "8 applicants"])
def test_a_count_under_a_list_of_names_is_nobody(load, kind, footer):
    with pytest.raises(InputError, match="row 10: a count of the rows"):
        load([["name"], *([name] for name in NAMES), [footer]], "id: name, benefit: 1", kind)


def test_the_questions_of_a_trimmed_survey_are_nobody(load, kind):
    answers, keys = [["2027-01-05", name] for name in NAMES], "id: Q1, benefit: 1"
    assert len(load([["RecordedDate", "Q1"], ["Recorded Date", "Name"], *answers], keys, kind)) == 8
    assert len(load([["Day", "Q1"], ["", "Open-Ended Response"], *answers], keys, kind)) == 8
    with pytest.raises(InputError, match="row 2: it looks like the questions"):
        load([["Day", "Q1"], ["Day of entry", "What is your name?"], *answers], keys, kind)


def test_a_contact_line_is_no_header(load, kind):
    rows = [["Email", "office@example.org"], [], ["Name", "Email"]]
    rows += [[name, f"{name}@example.org"] for name in NAMES]
    with pytest.raises(InputError, match="row 1: this looks like a candidate"):
        load(rows, "id: email, benefit: 1", kind)


def test_a_point_that_may_part_thousands_is_not_guessed(load):
    for kind, scores in ("csv", ["85.000 €", "24.500 €", "950 €"]), ("xlsx", ["35.000", 42000, 9]):
        rows = [["name", "score", "gpa"], *zip(NAMES, scores, [3.5] * 3)]
        with pytest.raises(InputError, match="thousands or decimals"):
            load(rows, kind=kind)
        assert load(rows, NAMED + ', decimal: ","', kind).utilities.benefit[0] >= 35_000


def test_coded_answers_between_semicolons_are_not_missed(write):
    write("t.csv", "id;benefit;needs\na;5;1,2\nb;4;2\nc;3;1\n")
    with pytest.raises(InputError, match="one of several answers.*write decimal"):
        fairopt.load(
            write("i.yaml", "{candidates: t.csv, select: 1, alpha: 0, eligible: {needs: 2}}")
        )


def test_an_id_is_one_however_its_accent_is_encoded(load):
    with pytest.raises(InputError, match="a repeated id"):
        load([HEADER, *PEOPLE, ["Jos\u00e9", 1, "rural"], ["Jose\u0301", 2, "rural"]])


def test_answers_with_the_word_total_neither_hide_a_subtotal_nor_are_one(load, kind):
    rows = [
        [name, 1 + i % 3 + (i == 5), ["partial", "total loss"][i % 3 == 2]]
        for i, name in enumerate(NAMES)
    ]
    assert len(load([HEADER, *rows], kind=kind)) == 8
    with pytest.raises(InputError, match="row 3, 7: a row of totals"):
        north, south = ["North Total", 1, ""], ["South Total", 6, "south"]
        load([HEADER, rows[0], north, *rows[1:4], south, *rows[4:]], kind=kind)


@pytest.mark.parametrize(
    "label", ["{} total", "{} Sum", "Subtotal {}", "Sub-total: {}", "Arts Total"]
)
def test_all_subtotals_are_named_at_once_though_they_have_averages(load, kind, label):
    north = [["Ann", 7, 100], ["Bob", 4, 250], [label.format("North"), 5.5, 350]]
    south = [["Cy", 9, 120], ["Di", 3, 310], [label.format("South"), 6, 430]]
    with pytest.raises(InputError, match="row 4, 7: a row of totals"):
        load([["name", "score", "asks"], *north, *south], "benefit: score", kind)


def test_a_firm_near_the_end_may_have_an_average_score(load, kind):
    assert (
        len(load([HEADER, *PEOPLE, ["Total Care", 13.5, "rural"], ["Zed", 1, "rural"]], kind=kind))
        == 10
    )


@pytest.mark.parametrize(
    "labels",
    [
        ("North Average", "Grand Average"),
        ("North total", "South total"),
        ("North Max", "South Max"),
        ("North Result", "South Result"),
    ],
)
def test_a_spreadsheets_averages_are_nobody(load, kind, labels):
    rows = [HEADER, *PEOPLE[:4], [labels[0], 11.5, ""], *PEOPLE[4:], [labels[1], 15.5, ""]]
    with pytest.raises(InputError, match="row 6, 11: a row of totals"):
        load(rows, kind=kind)
    rated = [
        [name, 2**i, ["Above Average", "Permanent total"][i % 2]] for i, name in enumerate(NAMES)
    ]
    assert len(load([HEADER, ["Bar Total", 3, "rural"], *rated], kind=kind)) == 9


@pytest.mark.parametrize("answer", ["Lump sum", "Total", "3 people in total"])
def test_an_answer_is_no_subtotal_though_small_numbers_add_up_by_chance(load, kind, answer):
    rows = [[f"p{i}", 2 if i == 2 else 1, "Monthly" if i % 3 < 2 else answer] for i in range(20)]
    assert len(load([HEADER, *rows], kind=kind)) == 20


def test_subtotals_are_found_among_blocks_of_one(load, kind):
    rows = [["area", "name", "score"], ["A", "Ann", 5], ["A", "Bob", 7], ["A", "Subtotal", 12]]
    rows += [["B", "Cy", 3], ["B", "Subtotal", 3], ["C", "Di", 9], ["C", "Subtotal", 9]]
    with pytest.raises(InputError, match="row 4, 6, 8: a row of totals"):
        load(rows, "benefit: score", kind)
    means = [*PEOPLE[:2], ["A Average", 10.5, ""], *PEOPLE[2:4], ["B Average", 12.5, ""]]
    with pytest.raises(InputError, match="row 4, 7: a row of totals"):
        load([HEADER, *means], kind=kind)


def test_an_answer_may_skip_a_question(load, kind):
    rows = [
        [name, 2**i, *[("Monthly", 12), ("Lump sum", "")][i % 3 == 1]]
        for i, name in enumerate(NAMES)
    ]
    assert len(load([[*HEADER, "instalments"], *rows], kind=kind)) == 8


@pytest.mark.parametrize("dtype", ["string", "string[pyarrow]", "category"])
def test_subtotals_are_found_in_any_type_of_text(tmp_path, dtype):
    rows = [*PEOPLE[:2], ["North Total", 21, "rural"], *PEOPLE[2:]]
    pd.DataFrame(rows, columns=HEADER).astype({"name": dtype}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="row 3: a row of totals"):
        fairopt.read_table(tmp_path / "t.parquet")


def test_a_label_that_repeats_is_a_subtotal_if_it_starts_its_rows_and_they_have_gaps(load, kind):
    mean = ["North Average", 10.5, ""]
    with pytest.raises(InputError, match="row 4, 7: a row of totals"):
        load([HEADER, *PEOPLE[:2], mean, *PEOPLE[2:4], mean, *PEOPLE[4:]], kind=kind)
    waiting = [["Al", "", "Awaiting result"], ["Bo", "", "No result"]]
    assert len(load([HEADER, *waiting, *PEOPLE], "id: name, benefit: 1", kind)) == 10


def test_a_type_that_pandas_cannot_read_back_gets_a_message(tmp_path):
    pd.DataFrame(PEOPLE, columns=HEADER).astype({"area": "category"}).to_parquet(
        path := tmp_path / "t.parquet"
    )
    pd.read_parquet(path, dtype_backend="pyarrow").to_parquet(path)
    with pytest.raises(InputError, match="save that column as plain text"):
        fairopt.read_table(path)


def test_a_subtotal_has_no_words_but_its_label(load, kind):
    rows = [[100 + i, name, "rural", 30 + i] for i, name in enumerate(NAMES)]
    counted = [*rows[:4], [4, "", "North Count", ""], *rows[4:], [4, "", "South Count", ""]]
    with pytest.raises(InputError, match="row 6, 11: a row of totals"):
        load([["id", "name", "area", "age"], *counted], "benefit: 1", kind)
    paid = [["Lump sum", name, ""] if len(name) < 3 else ["Monthly", name, 12] for name in NAMES]
    assert len(load([["payment", "name", "months"], *paid], "id: name, benefit: 1", kind)) == 8


@pytest.mark.parametrize("amount", ["CHF {}", "{} kr.", "R${}", "{} h"])
def test_a_unit_is_no_word_of_a_subtotal(load, amount):
    rows = [[name, amount.format(score), area] for name, score, area in PEOPLE]
    north, south = (["", amount.format(12), f"{area} Average"] for area in ("North", "South"))
    with pytest.raises(InputError, match="row 6, 11: a row of totals"):
        load([HEADER, *rows[:4], north, *rows[4:], south], "benefit: 1", "csv")


@pytest.mark.parametrize("amount", ["R{}", "Ksh{}", "{} hours"])
def test_amounts_add_up_whatever_their_unit(load, amount):
    rows = [*PEOPLE[:4], ["", 46, "North Total"], *PEOPLE[4:], ["", 62, "South Total"]]
    rows = [[name, amount.format(score), area] for name, score, area in rows]
    with pytest.raises(InputError, match="row 6, 11: a row of totals"):
        load([HEADER, *rows], "benefit: 1", "csv")


def test_serial_ids_add_up_to_nothing(load, kind):
    names = [*NAMES[:2], "Total Care", *NAMES[2:]]
    rows = [[f"A{i:03}", name, 2**i] for i, name in enumerate(names, 1)]
    assert len(load([["id", "name", "score"], *rows], "benefit: score", kind)) == 9


def test_a_status_is_no_subtotal_beside_numbers_as_ids(load, kind):
    rows = [[i, "Passed", 2**i, 3] if i % 4 else [i, "Awaiting result", "", ""] for i in range(10)]
    assert len(load([["id", "status", "score", "grade"], *rows], "benefit: 1", kind)) == 10


@pytest.mark.parametrize(
    ("cells", "wanted", "eligible"),
    [
        (["Vet,\u00a0Carer", "Carer", "Vet"], "{has: Carer}", ["a", "b"]),
        (["['Vet', 'Carer']", "Carer", "['Vet']"], "{has: Carer}", ["a", "b"]),
        (["Carer;", "Carer", "Carer;Vet;"], "{is: Carer}", ["a", "b"]),
        (['[""Carer""]', "Carer", "['Carer', 'Vet']"], "{is: Carer}", ["a", "b"]),
        (["[1, 2]", "[ 1 ]", "[2, 11]"], "{has: 1}", ["a", "b"]),
        (['[""Caf\\u00e9"", ""\\ud83d\\ude00""]', "Café", "Vet"], "{has: Café}", ["a", "b"]),
        (["['Vet' 'Carer']", "[Carer, Vet]", '[""\\ud83d""]'], "{has: Carer}", ["a", "b"]),
        (['[""Carer"", null]', "'Vet'; 'Carer'", "[]"], "{has: Carer}", ["a", "b"]),
        (["[ 1 12]", "[1.]", "[11  2]"], "{has: 1}", ["a", "b"]),
        (['[""Carer "", ""Vet""]', "['Vet; Carer']", "['No carer']"], "{has: Carer}", ["a", "b"]),
        (["[None 'Low\\xa0pay']", "[Low pay]", "['Low']"], "{has: Low pay}", ["a", "b"]),
        (["[ 1.  2. nan]", "[1.e+00 2.e+04]", "[1.1e+01]"], "{has: 1}", ["a", "b"]),
        (["Vet, 'Carer'", "'Vet'|' Carer '", "Carer's"], "{has: Carer}", ["a", "b"]),
        (["5", "'5'", "5'"], "{is: 5}", ["a", "b"]),
        (["Yes;", "Yes", "No;"], "{is: true}", ["a", "b"]),
        (["1,2", "1,20", "3"], "{is: '1,2'}", ["a"]),
        (["1,0", "1", "3"], "{is: 1}", ["b"]),
    ],
)
def test_a_list_of_answers_is_read_however_a_form_wrote_it(write, cells, wanted, eligible):
    write("t.csv", "id,needs\n" + "".join(f'{i},"{cell}"\n' for i, cell in zip("abc", cells)))
    keys = "candidates: t.csv, benefit: 1, select: {max: 3}, alpha: 0, decimal: '.'"
    problem = fairopt.load(write("i.yaml", f"{{{keys}, eligible: {{needs: {wanted}}}}}"))
    assert list(fairopt.solve(problem).selected.sort_values()) == eligible


@pytest.mark.parametrize("most", ["1,000", "1.000"])
def test_a_quota_in_thousands_is_not_read_as_one(load, write, most):
    write("q.csv", f"feature;value;max\narea;rural;{most}\n")
    with pytest.raises(InputError, match="row 2: thousands or decimals"):
        load([HEADER, *PEOPLE], NAMED + ", quotas: q.csv")


def test_one_date_that_a_spreadsheet_may_have_swapped_is_refused(load):
    born = ["13/07/2008", datetime.date(2008, 1, 7), "25/01/2008"]
    rows = [["name", "score", "born"], *zip(NAMES, [1, 2, 3], born)]
    with pytest.raises(InputError, match="may have swapped day and month"):
        load(rows, NAMED + ", eligible: {born: {max: 2008-06-30}}")
    with pytest.raises(InputError, match="not a month-first date"):
        load(rows, NAMED + ", eligible: {born: {max: 2008-06-30}}, dates: month-first")


def test_a_comma_that_may_be_a_decimal_mark_is_not_guessed(load):
    rows, keys = with_column(["1,5", "1.5", "3", "3"]), NAMED + ", eligible: {extra: {is: 1.5}}"
    with pytest.raises(InputError, match="'1,5' may be the number 1.5, or several answers"):
        load(rows, keys)
    assert [len(load(rows, f"{keys}, decimal: '{mark}'")) for mark in ",."] == [4, 2]


def test_a_full_row_is_a_person_though_its_label_is_that_of_a_summary(load, kind):
    for bands in ["Lowest", "Highest"], ["Minimum", "Maximum"]:
        rows = [[bands[i % 2], *row] for i, row in enumerate(PEOPLE)]
        assert len(load([["band", *HEADER], *rows], kind=kind)) == 8
    average = [["Sok Mean", 13.5, "rural"], ["Max", 13.5, "urban"]]
    assert len(load([HEADER, *PEOPLE, *average], kind=kind)) == 10


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ('["1.10"]', "one number or different codes"),
        ('"2", "1.10"', "one number or different codes"),
        ("('1.1', '2')", "may or may not list"),
        ("{2,1.1}", "may or may not list"),
        ("{ 2; 1.1 }", "may or may not list"),
        ("“1.1” and “2”", "may or may not list"),
        ("2;#1.1", "may or may not list"),
        ("2, (1.1)", "may or may not list"),
        ("(1.1, 2)", "may or may not list"),
        ("“1.1”", "may or may not list"),
    ],
)
def test_a_printed_list_in_doubt_is_refused(load, cell, message):
    with pytest.raises(InputError, match=message):
        load(with_column([cell, "1.1"]), NAMED + ", eligible: {extra: {has: '1.1'}}")


def test_semicolons_between_answers_are_not_taken_for_the_separator(write):
    path = write("t.csv", "id,benefit,needs\na,9,Carer\nb,8,Vet\nc,6,Carer; Vet; Deaf; Young\n")
    assert fairopt.read_table(path).frame.id.tolist() == ["a", "b", "c"]


def test_a_separator_after_every_row_but_the_header_loses_nobody(write):
    path = write("t.csv", "who|area\n" + "".join(f"{name}|rural 7|\n" for name in NAMES))
    assert fairopt.read_table(path).frame.who.tolist() == NAMES


def test_an_address_is_no_header(load, kind):
    rows = [["Email"], *([f"{name}@example.id"] for name in NAMES)]
    assert len(load(rows, "benefit: 1", kind)) == 8


def test_a_separator_after_the_header_alone_joins_no_columns(write):
    rows = "".join(f"{name};{name}@example.org\n" for name in NAMES)
    path = write("t.csv", "Raffle 2027\nName;Email;\n" + rows)
    assert fairopt.read_table(path).frame.Name.tolist() == NAMES


def test_a_plain_label_does_not_miss_a_list_in_curly_quotes(load):
    with pytest.raises(InputError, match="may or may not list 'Carer'"):
        load(with_column(["“Vet”, “Carer”", "Carer"]), NAMED + ", eligible: {extra: Carer}")
    rows = with_column(["Other (Carer)", "Carer", "['Carer’s son']", "(Carer) O'Carer"])
    assert len(load(rows, NAMED + ", eligible: {extra: Carer}")) == 2


FULL_NAMES = [[f"{name} Lee", f"{name}@example.org"] for name in NAMES]


@pytest.mark.parametrize(
    "top",
    [
        [["Spring raffle", "5 Jan 2027"], ["Name", "Phone"]],
        [["Spring raffle", "Hall"], ["First name", "Town"]],
        [["Name", "Contact"], ["", "Email"]],
    ],
)
def test_a_row_with_name_or_email_under_the_first_may_be_the_header(load, kind, top):
    with pytest.raises(InputError, match="the header.*with the key id"):
        load([*top, *FULL_NAMES], "benefit: 1", kind)


@pytest.mark.parametrize(
    "row", [["Year 7", ""], ["U12", ""], ["Juniors", ""], ["New staff:", ""], ["--", "--"]]
)
def test_a_heading_among_the_people_is_refused(load, kind, row):
    with pytest.raises(InputError, match="row 3: a heading or a line is no candidate"):
        load([["Name", "Email"], FULL_NAMES[0], row, *FULL_NAMES[1:]], "id: Name, benefit: 1", kind)


@pytest.mark.parametrize("name", ["Ivy Roy", "Ivy de la Cruz", "ivy7@example.org"])
def test_a_person_with_only_a_name_is_no_heading(load, kind, name):
    rows = [["Name", "Email"], [name, ""], *FULL_NAMES]
    assert len(load(rows, "id: Name, benefit: 1", kind)) == len(NAMES) + 1


@pytest.mark.parametrize("other", ["St Mary’s", "St  Mary's"])
def test_an_apostrophe_or_a_space_makes_no_other_label(load, kind, other):
    rows = [HEADER, ["a", 9, "St Mary's"], ["b", 8, other], ["c", 1, "Oak"]]
    one_each = load(rows, NAMED + ", constraints: [{per: area, max: 1}]", kind)
    assert list(fairopt.solve(one_each).selected) == ["a", "c"]
    for wanted in ("St Mary's", "{has: St Mary's}"):
        both = load(rows, NAMED + f", eligible: [{{where: {{area: {wanted}}}}}]", kind)
        assert list(fairopt.solve(both).selected) == ["a", "b"]


def test_a_number_with_and_without_its_comma_is_in_doubt(load):
    rows = [HEADER, ["a", 9, "1,000"], ["b", 8, "1000"], ["c", 1, "200"]]
    with pytest.raises(InputError, match="'1,000'.* may be one number"):
        load(rows, NAMED + ", eligible: [{where: {area: 1000}}]")
    rows[2][2] = "2,000"
    assert len(load(rows, NAMED + ", group: area").groups) == 3


def test_a_row_of_quotas_is_not_judged_as_a_person(load, write):
    write("q.csv", "feature,value,min,max\narea,rural,0,2\n\narea,urban,2,\n")
    assert list(fairopt.solve(load([HEADER, *PEOPLE], NAMED + ", quotas: q.csv")).selected) == [
        "Flo",
        "Hal",
    ]


def test_a_total_in_a_file_of_quotas_is_refused(load, write):
    write("q.csv", "feature,value,min,max\narea,rural,1,2\narea,urban,1,2\nTotal,,2,4\n")
    with pytest.raises(InputError, match="row 4"):
        load([HEADER, *PEOPLE], NAMED + ", quotas: q.csv")


def test_a_line_is_refused_far_down(load):
    rows = [[f"{i}", 1, "rural"] for i in range(90)]
    with pytest.raises(InputError, match="row 72: a heading or a line"):
        load([HEADER, *rows[:70], ["———", "", ""], *rows[70:]], "id: name, benefit: 1")


def test_a_null_in_parquet_is_a_blank(tmp_path):
    def read(row):
        rows = [FULL_NAMES[0], row, *FULL_NAMES[1:]]
        pd.DataFrame(rows, columns=["Name", "Email"]).to_parquet(tmp_path / "t.parquet")
        return fairopt.read_table(tmp_path / "t.parquet")

    assert len(read([None, None])) == len(NAMES)
    with pytest.raises(InputError, match="row 2: a heading"):
        read(["Year 7", None])


@pytest.mark.parametrize(
    "pair",
    [
        ("St John's", "St john’s"),
        ("Old Town", "old  town"),
        ("$1,000", "$1000"),
        ("$500", "500"),
        ("$500", "$500.00"),
        ("50%", "50.0%"),
        ("50%", "0.5"),
        ("1 000", "1000"),
    ],
)
def test_labels_in_doubt_stay_so_whatever_else_differs(load, pair):
    rows = [HEADER, ["a", 9, pair[0]], ["b", 8, pair[1]], ["c", 1, "Oak"]]
    with pytest.raises(InputError, match="spell each group one way"):
        load(rows, NAMED + ", constraints: [{per: area, max: 1}]")


def test_undeclared_and_words_take_either_apostrophe(load):
    rows = [HEADER, ["a", 9, "Don’t know"], ["b", 8, "Don't know"], ["c", 1, "Dean’s"]]
    problem = load(rows, NAMED + ", group: area, undeclared: [Don't know], words: {Dean's: big}")
    assert problem.groups.text == ["Dean’s", "(undeclared)"]
    assert problem.table.words.label("Dean’s") == "big"
