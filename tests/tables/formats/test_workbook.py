import zipfile
from datetime import date

import pytest

from infoyield.tables.formats.workbook import MOST_UNPACKED

HEADINGS = ["Conc (mM)", "rate"]


def test_the_sheet_that_holds_the_names_is_read(bench):
    path = bench.workbook(
        Notes={(0, 0): ["rate"]},
        Blank={(0, 0): HEADINGS},
        Results={(1, 1): ["Title"], (3, 1): HEADINGS, (4, 1): [1.234, "76"], (6, 1): [True, 2]},
    )
    assert bench.values(path) == {"conc": [1.234, 1], "rate": [76, 2]}
    data = bench.read(path.rename(path.with_suffix(".csv")))
    assert data.runs.lines.tolist() == [5, 7]
    assert "ignored the other sheets: 'Notes', 'Blank'" in data.notes[0]


def test_two_sheets_with_runs_are_refused(bench):
    rows = {(0, 0): HEADINGS, (1, 0): [1, 2]}
    assert "'One', 'Two' all hold" in bench.refusal(bench.workbook(One=rows, Two=rows))


def test_dates_and_errors_are_not_taken_for_numbers_or_blanks(bench):
    path = bench.workbook(S={(0, 0): HEADINGS, (1, 0): [date(2024, 5, 1), "=1/0"]})
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            error = b' t="e"><f>1/0</f><v>#DIV/0!</v>'
            archive.writestr(name, part.replace(b"><f>1/0</f><v>0</v>", error))
    message = bench.refusal(path)
    assert "sheet 'S', row 2, column A 'Conc (mM)': '2024-05-01' is a date" in message
    assert "column B 'rate': '#DIV/0!' is a spreadsheet error" in message


def test_a_far_cell_is_refused_before_it_fills_memory(bench):
    path = bench.workbook(S={(0, 0): HEADINGS, (1_048_575, 16_383): [1]})
    assert "spans 17,179,869,184 cells" in bench.refusal(path)


def test_an_archive_that_unpacks_too_far_is_refused(bench):
    path = bench.workbook(S={(0, 0): HEADINGS})
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/padding.xml", "w") as file,
    ):
        for _ in range(100):
            file.write(bytes(MOST_UNPACKED // 100))
    assert "unpacks to" in bench.refusal(path)


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"])
def test_a_damaged_workbook_is_refused(bench, start):
    path = bench.folder / "book.xlsx"
    path.write_bytes(start + bytes(600))
    assert "cannot be opened as a workbook" in bench.refusal(path)


def open_document(bench, gap):
    """An .ods file with `gap` empty rows and columns before its last cell."""
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'
    blanks = f'<table:table-cell table:number-columns-repeated="{gap}"/>'
    content = (
        '<office:document-content><office:body><office:spreadsheet><table:table table:name="S">'
        f"<table:table-row>{text.format('conc')}{text.format('rate')}</table:table-row>"
        f'<table:table-row table:number-rows-repeated="{gap}">{blanks}</table:table-row>'
        f"<table:table-row>{number.format(1)}{number.format(2)}{blanks}{text.format('x')}"
        "</table:table-row></table:table></office:spreadsheet></office:body>"
        "</office:document-content>"
    )
    path = bench.folder / "book.ods"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", content)
    return path


def test_open_document_workbooks(bench):
    assert bench.values(open_document(bench, 2)) == {"conc": [1], "rate": [2]}
    assert "spans 100,050,006 cells" in bench.refusal(open_document(bench, 10_000))
