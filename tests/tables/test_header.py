import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from infoyield.errors import InputError
from infoyield.tables.cells.grid import Grid
from infoyield.tables.header import Block, ByName, ByNameOrWidth, ByNewWords, OverNumbers

HEADINGS = ["id", "dose", "signal"]
FINDERS = {
    "names": ByName({"dose": "dose", "signal": "signal"}, ["dose", "signal"]),
    "one name": ByNameOrWidth({"dose": "dose"}, ["dose"]),
    "no name": ByNameOrWidth({}, []),
    "numbers": OverNumbers(10),
}


def grid(*rows, sheet=""):
    return Grid("book", [list(row) for row in rows], range(1, len(rows) + 1), sheet=sheet)


@pytest.mark.parametrize("finder", FINDERS.values(), ids=FINDERS)
@settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    titles=st.lists(st.sampled_from(["", "Assay of Monday", "dose", "Plate 3"]), max_size=3),
    delimiter=st.sampled_from(",;\t|"),
    signals=st.lists(st.integers(0, 999).map(str), min_size=4, max_size=9),
)
def test_every_finder_gives_the_same_cells_and_lines(finder, tmp_path, titles, delimiter, signals):
    rows = [HEADINGS, *([f"m{n}", str(2**n), signal] for n, signal in enumerate(signals))]
    (path := tmp_path / "t.csv").write_text("\n".join([*titles, *map(delimiter.join, rows)]))
    block = finder.open(path, "t.csv")
    assert (block.headings, block.cells(2)) == (HEADINGS, signals)
    assert block.place == f"t.csv, line {len(titles) + 1}"
    assert list(block.lines) == [len(titles) + 2 + n for n in range(len(signals))]


@pytest.mark.parametrize("finder", FINDERS.values(), ids=FINDERS)
def test_an_empty_sheet_has_no_header(finder):
    block = finder.choose([grid()])
    assert (block.headings, block.rows, block.score[0], block.place) == ([], [], 0, "book")


def test_new_words_head_a_sequence_and_its_own_symbols_do_not():
    rows = [("H", "T"), ("T", "T")]
    finder = ByNewWords({0: ["H", "T"], 1: ["T", "T"]}, 3)
    block = finder.find(grid(("my", "tosses"), ("left", "right"), *rows))
    assert (block.headings, block.cells(0)) == (["left", "right"], ["H", "T"])
    assert finder.find(grid(*rows)).score == (0,)


def test_a_block_with_no_header_has_every_row():
    assert Block(grid(("a", "b"), ("c",))).cells(1) == ["b", ""]


def test_the_sheet_with_the_table_is_chosen_and_a_second_is_refused():
    notes, table = grid(["About"], sheet="notes"), grid(HEADINGS, ["m", 1.0, 2.0], sheet="runs")
    for finder in (FINDERS["names"], FINDERS["numbers"]):
        block = finder.choose([notes, table])
        assert (block.grid.sheet, block.other_sheets) == ("runs", ("notes",))
    with pytest.raises(InputError, match="'runs', 'copy' all hold"):
        FINDERS["names"].choose([table, grid(*table.rows, sheet="copy")])
