"""Workbooks are read as they look: percentages, merged cells, hidden rows and formulas."""

import zipfile

import pytest
import xlsxwriter

from infoyield.errors import InputError
from infoyield.tables.runs.plans import read_experiments, read_plans


def workbook(bench, rows, edit=lambda sheet, style: None):
    """`edit` is given the sheet, and a function that makes a number format."""
    path = bench.folder / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write(0, 0, "nothing")
        sheet = book.add_worksheet("S")
        for line, row in enumerate(rows):
            sheet.write_row(line, 0, row)
        edit(sheet, lambda code: book.add_format({"num_format": code}))
    return path


def replaced(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return path


@pytest.mark.parametrize(
    ("heading", "code", "expected"),
    [
        ("rate (%)", 9, [7, 58]),
        ("rate [% of control]", "0.0%;[Red]-0.0%", [7, 58]),
        ("rate", "0%", [0.07, 0.58]),
        ("rate (%)", '0.00"%"', [0.07, 0.58]),
        ("rate (%)", r"0.00\%", [0.07, 0.58]),
    ],
)
def test_a_percentage_is_as_shown_under_a_heading_with_the_sign(bench, heading, code, expected):
    path = workbook(
        bench,
        [["conc", heading], [1], [2]],
        lambda sheet, style: sheet.write_column(1, 1, [0.07, 0.58], style(code)),
    )
    assert bench.values(path)["rate"] == expected
    is_literal = code in ('0.00"%"', r"0.00\%")
    assert (f"7% is read as {expected[0]}." in " ".join(bench.read(path).notes)) != is_literal


def test_percentages_in_plans_candidates_and_under_a_merged_heading(bench):
    def percents(sheet, style):
        sheet.write_row(2, 0, [0.05, 0.5, 0.6], style("0%"))
        sheet.merge_range(0, 1, 0, 2, "Alive (%)")

    bench.study(columns={"rate": ["a", "b"]})
    path = workbook(bench, [[], ["conc (%)", "a", "b", "experiment"], [0, 0, 0, "x"]], percents)
    assert bench.values(path) == {"conc": [5, 5], "rate": [50, 60]}
    assert read_plans(path, bench.layout)[0]["plan"].settings["conc"].tolist() == [5]
    assert read_experiments(path).settings["conc"].tolist() == [5]


def test_percentages_in_a_plate_readers_grid(bench):
    rows = [["rate (%)", *range(1, 13)], *([letter] for letter in "ABCDEFGH")]
    path = workbook(bench, rows, lambda sheet, style: sheet.write(2, 3, 0.74, style("0%")))
    assert bench.values("run,well,conc,rate\nr1,B3,1,\n", path)["rate"] == [74]


def test_merged_settings_groups_and_reasons_hold_for_all_their_rows(bench):
    def merge(sheet, _):
        sheet.merge_range("A2:A3", 1)
        sheet.merge_range("A4:A6", 2)
        sheet.merge_range("C2:C6", "P1")
        sheet.merge_range("D3:E4", "spilt")

    bench.study(groups=("plate",))
    rows = [["conc", "rate", "plate", "note", "exclude"], *([None, n] for n in range(10, 15))]
    path = workbook(bench, rows, merge)
    assert bench.values(path) == {"conc": [1, 2, 2], "rate": [10, 13, 14]}
    assert bench.read(path).runs.groups["plate"].tolist() == ["P1"] * 3
    assert read_plans(path, bench.layout)[0]["plan"].settings["conc"].tolist() == [1, 2, 2]


def test_a_merged_reading_is_one_reading(bench):
    def book(*concs):
        rows = [["conc", "rate"], *([conc] for conc in concs)]
        return workbook(bench, rows, lambda sheet, _: sheet.merge_range("B2:B3", 7))

    assert bench.values(book(1, 1)) == {"conc": [1], "rate": [7]}
    assert "'7' is merged over rows with different settings" in bench.refusal(book(1, 2))


def test_hidden_rows_count_and_are_listed(bench):
    rows = [["conc", "rate"], [1, 5], [2, 6], [3, 7]]
    data = bench.read(workbook(bench, rows, lambda s, _: s.set_row(2, options={"hidden": True})))
    assert data.runs.total == 3
    assert "book.xlsx, sheet 'S': hidden, but read like any other: row 3." in data.notes


@pytest.mark.parametrize("column", ["conc", "rate", "exclude", "run"])
@pytest.mark.parametrize("saved", [b"<v>0</v>", b"<v></v>", b""])
def test_a_formula_that_was_never_calculated_is_refused(bench, column, saved):
    cells = {"conc": 1, "rate": 2, column: "=1+1"}
    path = replaced(workbook(bench, [cells, cells.values()]), b"</f><v>0</v>", b"</f>" + saved)
    assert f"'{column}': this is a formula that was never calculated" in bench.refusal(path)


def test_formulas_with_values_and_those_of_other_columns_are_no_fault(bench):
    def supplied(sheet, _):
        sheet.write_formula("B2", "=A2-1", None, 0)
        sheet.write_formula("B3", "=A3-1", None, 1)

    rows = [["conc", "rate", "half"], [1, 0, "=A2/2"], [2, 0, "=A3/2"]]
    assert bench.values(workbook(bench, rows, supplied))["rate"] == [0, 1]
    path = workbook(bench, [["conc", "rate"], [1, "=A2-1"]])
    assert bench.values(replaced(path, b' fullCalcOnLoad="1"', b""))["rate"] == [0]


def test_candidates_with_uncalculated_formulas_are_refused(bench):
    with pytest.raises(InputError, match="never calculated"):
        read_experiments(workbook(bench, [["experiment", "dose"], ["a", "=2*3"]]))


@pytest.mark.parametrize("code", ["[h]:mm", "[mm]:ss", 46])
def test_a_huge_duration_spoils_nothing_else(bench, code):
    def durations(position):
        def edit(sheet, style):
            sheet.write(1, 2, -1.8e9, style(code))
            sheet.write(1, position, 0.5, style(code))

        return workbook(bench, [["conc", "rate", "a", "b"], [1, 2]], edit)

    assert bench.values(durations(3)) == {"conc": [1], "rate": [2]}
    assert "is a date or a time" in bench.refusal(durations(1))


@pytest.mark.parametrize("code", ["[h]:mm", "yyyy-mm-dd"])
@pytest.mark.parametrize("number", [-2e12, -1e300])
def test_nor_does_a_time_far_below_zero(bench, capfd, code, number):
    def edit(sheet, style):
        sheet.write(1, 2, number, style(code))
        sheet.write_formula(1, 3, "=C2", style(code), number)

    book = workbook(bench, [["conc", "rate", "a", "b"], [1, 2]], edit)
    assert bench.values(book) == {"conc": [1], "rate": [2]}
    assert not capfd.readouterr().err


def open_document(bench, *rows):
    """Each row is its attributes and then those of its cells."""
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(
        f"<table:table-row {own}>"
        + "".join(f"<table:{'' if c else 'covered-'}table-cell {c}/>" for c in cells)
        + "</table:table-row>"
        for own, *cells in rows
    )
    path = bench.folder / "book.ods"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="S">'
            f"<table:table-row>{text.format('conc')}{text.format('rate (%)')}</table:table-row>"
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_the_same_holds_in_open_documents(bench):
    one = 'office:value-type="float" office:value="1"'
    percent = 'office:value-type="percentage" office:value="0.74"'
    path = open_document(
        bench,
        ("", f'{one} table:number-rows-spanned="3"', percent),
        ('table:visibility="filter" table:number-rows-repeated="2"', "", percent),
    )
    assert bench.values(path) == {"conc": [1, 1, 1], "rate": [74, 74, 74]}
    assert "hidden, but read like any other: row 3, 4." in bench.read(path).notes[0]
    path = open_document(bench, ("", one, 'table:formula="of:=1+1"'))
    assert "never calculated" in bench.refusal(path)
