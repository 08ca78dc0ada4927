import csv
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

HEADER = "id,sex,weight,born,label"
ROWS = [f"{n:03},{'FM'[n % 2]},{20 + n * n % 13}.5,2026-01-{n:02},=1+1" for n in range(1, 21)]
TABLE = "\n".join([HEADER, *ROWS])
RULES = [[], ["--strata", "sex"], ["--blocks", "--strata", "sex"], ["--balance", "weight,sex"]]


@pytest.fixture
def allocate(run):
    def allocate(*options, table=TABLE, arms="control,drug"):
        Path("mice.csv").write_text(table)
        return run("allocate", "mice.csv", "--arms", arms, *options)

    return allocate


def read(name, delimiter=","):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def write(name, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def test_a_workbook_keeps_every_cell_and_is_never_overwritten(allocate):
    assert allocate().status == 0
    before = Path("mice_allocated.xlsx").read_bytes()
    with CalamineWorkbook.from_path("mice_allocated.xlsx") as book:
        rows = book.get_sheet_by_name("subjects", load_merged_cells=False).to_python()
    assert rows[1][:5] == ["001", "M", 21.5, "2026-01-01", "=1+1"]
    assert [",".join(map(str, row[:5])) for row in rows] == [HEADER, *ROWS]
    assert sorted(row[5] for row in rows[1:]) == ["control"] * 10 + ["drug"] * 10
    assert "never overwritten" in allocate().err
    assert Path("mice_allocated.xlsx").read_bytes() == before
    assert Path("mice.csv").read_text() == TABLE


def test_a_csv_file_guards_only_formulas(allocate):
    assert "apostrophe" in allocate("--out", "a.csv").out
    assert read("a.csv")[1][:5] == ["001", "M", "21.5", "2026-01-01", "'=1+1"]


@pytest.mark.parametrize("rule", RULES)
def test_the_recorded_seed_gives_the_same_file(allocate, rule):
    first, other = (
        json.loads(allocate(*rule, "--out", n, "--json").out) for n in ("a.csv", "b.csv")
    )
    assert first["seed"] != other["seed"]
    recorded = json.loads(read("a.csv")[1][-1])
    assert (recorded["seed"], recorded["method"]) == (first["seed"], first["method"])
    assert str(first["seed"]) in allocate(*rule, "--out", "c.csv", "--seed", str(first["seed"])).out
    assert read("c.csv") == read("a.csv")


def test_the_balance_table_describes_the_file(allocate):
    result = json.loads(allocate("--balance", "weight,sex", "--out", "a.csv", "--json").out)
    rows = np.array(read("a.csv")[1:])
    weight, treated = rows[:, 2].astype(float), rows[:, 5] == "drug"
    means = {"control": weight[~treated].mean(), "drug": weight[treated].mean()}
    first, males, _ = result["balance"]
    assert first["arms"] == pytest.approx(means)
    gap = abs(means["drug"] - means["control"]) / weight.std(ddof=1)
    assert first["standardised_difference"] == pytest.approx(gap, abs=1e-12)
    assert males["arms"]["drug"] == (rows[treated, 1] == "M").sum()


@pytest.mark.parametrize(
    "table",
    [
        TABLE.replace(",", ";").replace(".", ","),
        "Mice of March\n\n" + TABLE.replace(",", "\t") + "\n# weighed on Monday\n",
        TABLE.removeprefix("id"),
    ],
)
@pytest.mark.parametrize("rule", [[], ["--balance", "Weight"]])
def test_tables_as_people_save_them(allocate, table, rule):
    allocate(*rule, "--seed", "1", "--out", "clean.tsv")
    assert allocate(*rule, "--seed", "1", "--out", "other.tsv", table=table).status == 0
    clean, other = ([(r[0], r[5]) for r in read(n, "\t")[1:]] for n in ("clean.tsv", "other.tsv"))
    assert other == clean


@pytest.mark.parametrize("rule", RULES)
def test_outcomes_are_tested_after_the_rows_are_sorted(allocate, run, rule):
    allocate(*rule, "--seed", "3", "--out", "a.csv")
    header, *rows = read("a.csv")
    rows = [[*row, float(row[2]) + 30 * (row[5] == "drug")] for row in rows]
    rows[0][-1] = "NA"
    write("a.csv", [[*header, "gain"], *rows])
    write("sorted.csv", [[*header, "gain"], *sorted(rows, key=lambda row: row[2])])
    result, again = (
        run("allocate", n, "--test", "gain", "--json") for n in ("a.csv", "sorted.csv")
    )
    assert result.out == again.out
    answer = json.loads(result.out)
    assert answer["p_value"] < 0.01
    assert sum(arm["missing"] for arm in answer["arms"].values()) == 1


def test_a_subject_is_not_taken_for_the_headings(allocate):
    assert "Allocated 3 subjects" in allocate(table="name,kind\nAnn,mouse\nBob,rat\nCy,rat").out


def test_a_workbook_is_tested_too(allocate, run):
    allocate("--balance", "weight", arms="0,0.5,=high")
    assert "rerandomisation" in run("allocate", "mice_allocated.xlsx", "--test", "weight").out


def test_a_changed_file_is_not_tested(allocate, run):
    allocate("--out", "a.csv")
    rows = read("a.csv")
    write("short.csv", rows[:-1])
    rows[2][5] = "drug" if rows[2][5] == "control" else "control"
    write("swapped.csv", rows)
    for name, message in [
        ("short.csv", "20 subjects were allocated"),
        ("swapped.csv", "allocation_order 2 has"),
        ("mice.csv", "no column 'allocation_rule'"),
    ]:
        assert message in run("allocate", name, "--test", "weight").err


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("002,", "001,", [], "line 2, column A 'id' (also line 3): '001' is a duplicate"),
        ("002,", ",", [], "line 3, column A 'id': a blank cell is no subject id"),
        (TABLE, "id\nA", [], "fewer subjects (1) than arms (2)"),
        (TABLE, "", [], "empty"),
        (TABLE, "# nothing yet", [], "empty"),
        ("", "", ["--arms", "drug"], "'drug' is a duplicate"),
        ("", "", ["--strata", "sexx"], "Did you mean 'sex'?"),
        ("", "", ["--id", "sex"], "duplicate subject id"),
        ("002,F", "002,", ["--strata", "sex"], "no value for the stratum"),
        ("21.5", "", ["--balance", "weight"], "no value for the covariate"),
        ("21.5", "2l.5", ["--balance", "weight"], "'2l.5' is not a number"),
        ("label", "Arm", [], "already a column 'Arm'"),
        (HEADER, "", [], "not a heading"),
        (ROWS[-1], "Total,,400", [], "a remark or a total"),
        (ROWS[-1], "```", [], "a remark or a total"),
        (TABLE, "name,sex\nAnn,F,31\nBob,M,45\nCy,M,50", [], "3 cells under 2 headings"),
        ("=1+1", '"big', [], "swallows"),
        ("", "", ["--blocks", "--balance", "weight"], "cannot be combined"),
        ("", "", ["--test", "weight"], "takes the rule from the file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_are_named_and_nothing_is_written(allocate, old, new, options, message):
    result = allocate(*options, table=TABLE.replace(old, new, 1))
    assert result.status == 2
    assert message in result.err
    assert [path.name for path in Path().iterdir()] == ["mice.csv"]


@pytest.mark.parametrize(
    ("rule", "stored"),
    [
        (RULES[0], "bbcbcaaccacbaccbbaaa"),
        (RULES[1], "acaacabcabccbcbbbacb"),
        (RULES[2], "cabbbaccccabbbaaacba"),
        (RULES[3], "aabbcabcabaccbcbbcaa"),
    ],
)
def test_a_seed_gives_the_arms_that_it_gave_in_version_0_1(
    allocate, run, monkeypatch, rule, stored
):
    other = np.random.Generator(np.random.MT19937(1))
    monkeypatch.setattr(np.random, "default_rng", lambda _: other)
    allocate(*rule, "--seed", "987654321012", "--out", "a.csv", arms="a,b,c")
    assert "".join(row[5] for row in read("a.csv")[1:]) == stored
    assert run("allocate", "a.csv", "--test", "weight").status == 0


def test_text_like_markup_is_kept_in_a_workbook(allocate):
    allocate(table="id,note\n1,<r>a & b</r>\n2,<r>\n")
    with CalamineWorkbook.from_path("mice_allocated.xlsx") as book:
        rows = book.get_sheet_by_name("subjects", load_merged_cells=False).to_python()
    assert [row[1] for row in rows[1:]] == ["<r>a & b</r>", "<r>"]


def test_text_too_long_for_a_workbook_is_refused_not_cut(allocate):
    done = allocate(arms=f"{'a' * 20_000},{'b' * 20_000}")
    assert done.status == 2
    assert "cell H2" in done.err
    assert not Path("mice_allocated.xlsx").exists()


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("000", ["001", "020", "1234"]),
        ('"M"-000', ["M-001", "M-020", "M-1234"]),
        (r"00\-00", ["00-01", "00-20", "12-34"]),
        ("0.00", ["1", "20", "1234"]),
        ("General", ["1", "20", "1234"]),
    ],
)
def test_a_workbooks_cells_are_copied_as_they_are_shown(run, code, shown):
    with xlsxwriter.Workbook("mice.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "fat (%)", "cage", "weight"])
        sheet.write_column(1, 0, [1, 20, 1234], book.add_format({"num_format": code}))
        sheet.write_column(1, 1, [0.07, 0.1, 0.2], book.add_format({"num_format": "0%"}))
        sheet.merge_range(1, 2, 3, 2, "top")
        sheet.write_column(1, 3, [9, 20, 31], book.add_format({"num_format": '00" g"'}))
    done = run("allocate", "mice.xlsx", "--arms=a,b", "--balance=weight", "--out=a.csv")
    columns = [list(column) for column in zip(*read("a.csv")[1:], strict=True)]
    assert columns[:4] == [shown, ["7", "10", "20"], ["top"] * 3, ["9", "20", "31"]]
    assert ("leading zeros" in done.out) == (code == "000")
    assert run("allocate", "a.csv", "--test", "weight").status == 0


def test_and_so_are_an_open_documents(run):
    cell = '<table:table-row><table:table-cell office:value-type="{}" office:value="{}">'
    end = "</text:p></table:table-cell></table:table-row>"
    cells = [("string", "", "id"), ("float", 1, "001"), ("float", 20, "M020")]
    rows = "".join(f"{cell.format(kind, value)}<text:p>{text}{end}" for kind, value, text in cells)
    with zipfile.ZipFile("mice.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="S">'
            + rows.replace(' office:value=""', "")
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    run("allocate", "mice.ods", "--arms=a,b", "--out=a.csv")
    assert [row[0] for row in read("a.csv")] == ["id", "001", "M020"]
