"""Files as people save them, and input that is wrong."""

import csv
import datetime
import io
import json
import re
import subprocess
import sys

import jsonschema
import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow as pa
import pytest
import xlsxwriter
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support import INSTANCES, people

import fairopt
from fairopt import InputError
from fairopt.problem.settings import Settings

INSTANCE = "{candidates: %s, benefit: net_gain, group: group, select: 3, alpha: 1}"
HEADER = ["id", "net_gain", "base", "group"]
ROWS = [
    ["007", 1234.5, 20000, "NA"],
    ["7", 980.25, 1500, "None"],
    ["Peña", 2000, 3250, "NO"],
    ["d", -12.5, 1000, "NA"],
    ["e", 1500.75, 1250000, "None"],
]


def text(separator=",", number=str, header=HEADER, end="\n"):
    out = io.StringIO()
    rows = [[number(cell) if not isinstance(cell, str) else cell for cell in row] for row in ROWS]
    csv.writer(out, delimiter=separator, lineterminator="\r\n").writerows([header, *rows])
    return out.getvalue().replace("\r\n", end)


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def workbook(*sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets:
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


SAVED = {
    "clean.csv": text(),
    "tabs.tsv": text("\t"),
    "decimal commas.csv": text(";", german),
    "thousands.csv": text(number="{:,}".format),
    "dollars.csv": text(number=lambda n: f"${n:,.2f}" if n > 0 else f"(${-n:,.2f})"),
    "euros.csv": text(";", lambda n: german(n).replace(".", "\u00a0") + " €").encode("cp1252"),
    "bom.csv": text(end="\r\n").encode("utf-8-sig"),
    "utf16.txt": text("\t").encode("utf-16"),
    "sep.csv": "sep=;\n" + text(";"),
    "titles.csv": "Applicants, 2026\n\nDraft,,,\n" + text(),
    "empty rows.csv": text(end="\n,,,\n\n"),
    "trailing commas.csv": text(end=",,\n"),
    "trailing but the header.csv": text(end=",\n").replace(",\n", "\n", 1),
    "headers.csv": text(header=[" ID", "Net Gain ", "BASE", "Group"]),
    "padded.csv": text().replace(",", " , "),
    "old mac.csv": text(end="\r"),
    "book.xlsx": workbook(("Notes", [["read me"]]), ("People", [["Title"], [], HEADER, *ROWS, []])),
    "table.parquet": pd.DataFrame(ROWS, columns=HEADER).to_parquet(),
}


@pytest.fixture
def load(write):
    def table(content, name="t.csv", more=""):
        write(name, content)
        return fairopt.load(write("i.yaml", (INSTANCE % name).replace("}", more + "}")))

    return table


@pytest.mark.parametrize("name", SAVED)
def test_every_form_reads_as_the_clean_one(load, name):
    table = fairopt.solve(load(SAVED[name], name)).table
    assert table.reset_index().iloc[:, [0, 2, 3, 1]].to_numpy().tolist() == ROWS
    assert list(table.index[table.selected]) == ["007", "7", "Peña"]


@pytest.mark.parametrize(
    "content, message",
    [
        (
            'id,net_gain,base,group\na,"1,234",5,x\n',
            r"t.csv, row 2, column 'net_gain'.*'1,234' is ambiguous",
        ),
        ("id;net_gain;base;group\na;1.234;5;x\n", r"row 2, column 'net_gain'.*ambiguous"),
        (text().replace("Peña", "7"), r"rows 3, 4, column 'id': a repeated id"),
        (text().replace("base", "Net Gain"), r"header 'net_gain' is repeated, in columns 2, 3"),
        (text().replace("NO", "na"), r"'NA', 'na' differ only in case"),
        (text().replace("980.25", "n/a"), r"row 3, column 'net_gain': not a number: 'n/a'"),
        (text().replace("980.25", "inf"), r"row 3, column 'net_gain': not a"),
        (text().replace("980.25", '"980,25"'), r"row 3, column 'net_gain': not a number"),
        ("Title\n\n" + text().replace("1500,", ","), r"row 5, column 'base': a missing value"),
        (text().replace("1234.5", "1,234.5"), r"row 2: more cells than the header's 4"),
        (text().replace("NO", '"NO'), r"row 4: a quotation mark opens here"),
        (text().replace("20000", "0"), r"in 1 row .*row 2.*base_offset"),
        (text() + "Total,1,1,x", "row 7: a row of totals"),
        ("", "is empty"),
        (",".join(HEADER), "has 0 rows"),
    ],
)
def test_a_bad_table_names_its_place(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_the_decimal_key_settles_an_ambiguity(load):
    content = "id;net_gain;base;group\n" + "".join(f"{i};1,23{i};5;x\n" for i in range(3))
    assert load(content, more=', decimal: ","').utilities.benefit[0] == 1.23
    assert load(content, more=', decimal: "."').utilities.benefit[0] == 1230


def test_sheets(load):
    book = workbook(("A", [HEADER, *ROWS]), ("B", [HEADER, *([i, 1, 1, "x"] for i in (7, 8, 9))]))
    with pytest.raises(InputError, match="several sheets"):
        load(book, "t.xlsx")
    assert fairopt.solve(load(book, "t.xlsx", ", sheet: b")).to_dict()["selected"] == [
        "7",
        "8",
        "9",
    ]


def test_yaml_keeps_text_as_typed(write):
    instance = """
        candidates:
          - &row {id: 007, benefit: 1e-3, country: NO}
          - {<<: *row, id: 7, country: None}
          - {id: 010, benefit: 2, country: NO}
        select: 2
        alpha: 0
        include: [007]
        constraints: [{where: {country: NO}, max: 1}]
    """
    assert list(fairopt.solve(fairopt.load(write("i.yaml", instance, "utf-16"))).selected) == [
        "007",
        "7",
    ]


def test_all_faults_come_together(write, run):
    write("t.csv", text())
    lines = [
        ("candidates: t.csv", None),
        ("benefit: net_gian", "did you mean 'net_gain'"),
        ("selcet: 3", "did you mean 'select'"),
        ("zzz: 1", "zzz: unknown key"),
        ("qqq: 1", "qqq: unknown key"),
        ("alpha: -1", "0 to 1e6"),
        (
            "parity: [{metric: equal_opportunity, tolerance: 0}]",
            "true_positive_rate.*conditional_use",
        ),
        ("constraints:", None),
        ("  - {sum: base, mxa: 3}", r"constraints\[0\].mxa.*did you mean 'max'"),
        ("  - {where: {group: Nome}, min: 1}", r"constraints\[1\].*did you mean 'None'"),
        ("  - {sum: , max: 3}", "sum: has no value"),
        ("include: [Pena]", "did you mean 'Peña'"),
        ("seed: 1", "given again on line 14"),
        ("seed: 2", None),
    ]
    result = run("solve", write("i.yaml", "\n".join(line for line, _ in lines)), code=2)
    assert result.stdout == ""
    for number, (_, message) in enumerate(lines, 1):
        assert message is None or re.search(f"line {number}: .*{message}", result.stderr)


BOMBS = {
    "aliases": "a: &a [x,x,x,x,x,x,x,x,x]\n"
    + "".join(
        f"{b}: &{b} [{','.join([f'*{a}'] * 9)}]\n" for a, b in zip("abcdefghij", "bcdefghijk")
    ),
    "nested": "a: " + "[" * 500,
    "the limit is 10 MB": "#" * 10_000_001,
    "no complete anchor": "a: &a [*a]",
    "tags": "a: !!python/object/apply:os.getcwd []",
    "different keys": "select: 1\nalpha: 0\ncandidates:\n"
    + "".join(f"- {{k{i}: 1}}\n" for i in range(50_000)),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize("message", BOMBS)
def test_input_past_a_limit_is_refused_under_caps(write, message):
    capped = (
        "import resource as r; r.setrlimit(r.RLIMIT_DATA, (2 << 30,) * 2);"
        "r.setrlimit(r.RLIMIT_CPU, (20, 20)); from fairopt.cli import main; main()"
    )
    command = [sys.executable, "-c", capped, "check", write("i.yaml", BOMBS[message])]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr


def test_too_many_groups_or_rows(load, monkeypatch):
    with pytest.raises(InputError, match="the limit is 10,000"):
        fairopt.Problem(people(10_001), group="benefit", select=1, alpha=0)
    monkeypatch.setattr("fairopt.files.grid.MOST_ROWS", 1)
    with pytest.raises(InputError, match="the limit is 1 rows"):
        load(text() * 30)


WORDS = st.sampled_from(
    [*HEADER, *fairopt.Limit.model_fields, *fairopt.Parity.model_fields, *Settings.model_fields]
    + [
        "candidates",
        "sheet",
        "self",
        "t.csv",
        "accuracy",
        "NA",
        "5%",
        "1e999",
        "1e-999",
        "1/3",
        "nan",
        "inf",
        "",
        "-1",
    ]
)
VALUES = st.recursive(
    WORDS | st.none() | st.integers(-2, 9) | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


def reads_or_refuses(folder, instance, table):
    (folder / "t.csv").write_bytes(table)
    (folder / "i.yaml").write_bytes(instance)
    try:
        assert isinstance(fairopt.load(folder / "i.yaml"), fairopt.Problem)
    except InputError as error:
        assert "i.yaml" in str(error)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    changes=st.dictionaries(WORDS, VALUES, max_size=3),
    rule=st.dictionaries(WORDS, VALUES, max_size=2),
)
def test_any_instance_gives_a_problem_or_an_input_error(tmp_path_factory, changes, rule):
    rules = {
        "parity": [{"metric": "selection_rate", "ratio": 1} | rule],
        "constraints": [{"max": 1} | rule],
    }
    keys = yaml.safe_load(INSTANCE % "t.csv") | rules | changes
    reads_or_refuses(tmp_path_factory.getbasetemp(), yaml.dump(keys).encode(), text().encode())


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    at=st.integers(0, 130),
    junk=st.binary(max_size=4) | st.text(',;"\n\r\t .-1e%{[&*', max_size=4).map(str.encode),
    table=st.booleans(),
)
def test_any_damage_gives_a_problem_or_an_input_error(tmp_path_factory, at, junk, table):
    files = [(INSTANCE % "t.csv").encode(), text().encode()]
    files[table] = files[table][:at] + junk + files[table][at + 1 :]
    reads_or_refuses(tmp_path_factory.getbasetemp(), *files)


def test_the_schema_accepts_our_instances_and_refuses_a_typo(run):
    schema = json.loads(run("schema").stdout)
    for path in INSTANCES.glob("*.yaml"):
        jsonschema.validate(instance := yaml.safe_load(path.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(instance | {"constraints": [{"mxa": 1}]}, schema)


def test_a_python_rule_sees_numbers_in_any_kind_of_file(load):
    for name in ("book.xlsx", "decimal commas.csv"):
        rule = [lambda x, candidates: (x * candidates.base).sum() <= 10_000]
        result = fairopt.solve(load(SAVED[name], name).replace(constraints=rule))
        assert list(result.selected) == ["7", "Peña", "d"]


@pytest.mark.parametrize("engine", ["xlsxwriter", "openpyxl"])
def test_formulas_that_were_never_calculated(load, engine):
    def book(**columns):
        frame, out = pd.DataFrame(ROWS, columns=HEADER).assign(**columns), io.BytesIO()
        frame.to_excel(out, index=False, engine=engine)
        return out.getvalue()

    for column in ("net_gain", "group", "id"):
        with pytest.raises(InputError, match=rf"rows 2, 3.*'{column}'.*never calculated"):
            load(book(**{column: "=C2*10"}), "t.xlsx")
    assert len(load(book(unused="=C2*10"), "t.xlsx")) == 5


def test_formulas_with_values_are_read(load):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        for i, row in enumerate(ROWS, 1):
            sheet.write_row(i, 0, row)
            sheet.write_formula(i, 1, f"={i}-1", value=i - 1)
        sheet.set_row(2, options={"hidden": True})
    result = fairopt.solve(load(out.getvalue(), "t.xlsx"))
    assert result.table.benefit.tolist() == [0, 1, 2, 3, 4]
    assert result.notes == ["t.xlsx has 1 hidden row (3); hidden rows are candidates too."]


@pytest.mark.parametrize(
    "content, name, message",
    [
        (workbook(("A", [HEADER, *ROWS, ["#REF!"] * 4])), "t.xlsx", r"row 7.*error: '#REF!'"),
        (text().replace("NO", "#N/A"), "t.csv", r"row 4, column 'group'.*error: '#N/A'"),
        (workbook(("A", [HEADER, *ROWS, [12345678901234567, 1, 1, "x"]])), "t.xlsx", "lost digits"),
        (workbook(("A", [HEADER, [12345678901234567, 1, 1, "x"]])), "t.xlsx", "lost digits"),
        (text().replace("Peña", "1.23457E+17"), "t.csv", r"row 4, column 'id'.*lost digits"),
        (text().replace("None", '"None'), "t.csv", "row 3: a quotation mark joins 4 lines"),
        (text().replace("NO", '"NO').replace("1000,NA", '1000,NA"'), "t.csv", "joins 2 lines"),
        (text().encode().replace(b"d,", b"\x81,"), "t.csv", "is not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_no_silent_misread(load, content, name, message):
    with pytest.raises(InputError, match=message):
        load(content, name)


def test_a_cell_may_have_several_lines(load):
    assert load(text().replace("NO", '"North,\nOslo"')).groups.text[-1] == "North,\nOslo"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["€", "€20k–€40k", "Zoë", "“x”"])
def test_valid_text_is_read_as_written(write, name, encoding):
    path = write("t.csv", f"id,benefit\n{name},3\nb,2", encoding)
    assert fairopt.read_table(path).frame.id.tolist() == [name, "b"]


@pytest.mark.parametrize("name", [None, "student"])
def test_a_parquet_index_gives_the_ids(write, name):
    frame = pd.DataFrame({"benefit": [1, 2]}, pd.Index(["a", "b"], name=name))
    table = fairopt.read_table(write("t.parquet", frame.to_parquet()))
    assert list(fairopt.solve(fairopt.Problem(table, select=1, alpha=0)).selected) == ["b"]


TENTHS = pd.DataFrame({"benefit": [4, 3, 2, 1], "cost": np.float32(0.1)})


@pytest.mark.parametrize(
    "table",
    [
        *(TENTHS.astype({"cost": kind}) for kind in ("Float32", "float32[pyarrow]", "category")),
        polars.from_pandas(TENTHS),
        pa.table(TENTHS),
    ],
)
def test_a_float32_is_its_shortest_decimal_in_any_kind_of_table(table):
    problem = fairopt.Problem(table, select={}, alpha=0, constraints={"sum": "cost", "max": 0.3})
    assert fairopt.solve(problem).gain == 9


def test_yaml_merge_lists(write):
    instance = """
        candidates:
          - &a {id: a, benefit: 1}
          - &b {id: b, benefit: 2, base: 7}
          - {<<: [*a, *b], id: c}
        select: 1
        alpha: 0
        base: 0
    """
    rows = fairopt.load(write("i.yaml", instance)).candidates
    assert rows.iloc[2].tolist() == ["c", 1, "7"]


def test_rows_that_where_leaves_out_may_be_blank():
    frame = pd.DataFrame(
        {
            "benefit": [9, 8, 7, 6, 1],
            "kind": ["lab", "lab", "desk", None, "lab"],
            "site": ["x", "x", None, None, "y"],
            "cost": [5, 1, None, None, 1],
        }
    )

    def solve(**limit):
        return fairopt.solve(fairopt.Problem(frame, select=3, alpha=0, constraints=limit))

    result = solve(name="labs", where={"kind": "lab"}, per="site", min=1, max=1)
    assert list(result.selected) == [0, 2, 4]
    assert result.notes == ["labs does not count 1 row with a blank kind."]
    assert list(solve(where={"kind": "lab"}, sum="cost", max=2).selected) == [1, 2, 3]
    assert list(solve(where={"cost": {"min": 2}, "kind": "lab"}, max=0).selected) == [1, 2, 3]
    for limit in ({"where": {"cost": {"min": 2}}}, {"where": {"kind": "desk"}, "per": "site"}):
        with pytest.raises(InputError, match="a missing value"):
            solve(max=1, **limit)


def test_out_keeps_the_users_cells(write, run):
    def written(name, content):
        write(name, content)
        instance = write("i.yaml", f"{{candidates: {name}, select: 1, alpha: 0}}")
        run("solve", instance, "--out", "out.xlsx")
        return [list(row[:5]) for row in openpyxl.load_workbook("out.xlsx").active.values]

    typed = "id,benefit,code,age,day\na,3.50,1.10,40,2026-03-04\nb,2,1E5,7.5,\n"
    assert written("t.csv", typed)[1:] == [
        ["a", 3.5, "1.10", 40, "2026-03-04"],
        ["b", 2, "1E5", 7.5, None],
    ]
    rows = [
        ["id", "benefit", "applied", "code", "mixed"],
        ["a", 3, datetime.datetime(2026, 3, 4), "12", True],
        ["b", 2.5, datetime.datetime(2026, 3, 5, 9, 30), "13", 7],
        ["c", 1, None, "14", "none"],
    ]
    assert written("t.xlsx", workbook(("A", rows))) == rows
