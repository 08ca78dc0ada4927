"""Pending and excluded rows, copies, groups and replicates side by side."""

import numpy as np
import pytest

from infoyield.errors import InputError
from infoyield.model.outcomes import Outcome
from infoyield.model.runs import NEW_LEVEL
from infoyield.tables.runs.plans import read_plans

BLANK = "run,conc,rate,exclude\na,1,,\nb,2,,\nc,3,,\nd,4,,\n"


def test_excluded_rows_may_hold_junk(bench):
    data = bench.read('conc,rate,exclude\n1,2,No\n?,"0,5",bubble\n2,1.234,0\n3,x,yes\n4,5,FALSE\n')
    assert data.runs.outcomes["rate"].tolist() == [2, 1.234, 5]
    assert data.notes == ("t1.csv: excluded line 3 ('bubble'), line 5 ('yes').",)


def test_pending_rows_say_what_they_will_measure(bench):
    bench.study(outcomes=[Outcome(name, "real") for name in "ab"])
    data = bench.read("run,conc,a\n1,1,\n2,2,NA\n3,3,4\n,4,\n")
    assert (data.runs.ids.tolist(), data.pending.ids.tolist()) == (["3"], ["1"])
    assert data.pending.outcomes["a"].tolist() == [0]
    assert np.isnan(data.pending.outcomes["b"]).all()
    assert "t1.csv: a is missing in C3, C5." in data.notes
    assert "gives no value for conc" in bench.refusal("run,conc,a\n1,,\n")


@pytest.mark.parametrize("step", [1, -1])
def test_a_worked_copy_supersedes_the_blank_one(bench, step):
    copy = "run,conc,rate,exclude\na,1.5,7,\nb,2,,spilt\nc,3,failed,\nd,4.5,,\n"
    data = bench.read(*[BLANK, copy][::step])
    assert data.runs.settings["conc"].tolist() == [1.5]
    assert data.pending.settings["conc"].tolist() == [4.5]
    assert data.ids == set("abcd")


def test_blank_copies_count_once_and_must_agree(bench):
    assert bench.read(BLANK, BLANK).pending.total == 4
    assert "id of a different pending run" in bench.refusal(BLANK, BLANK.replace("a,1", "a,9"))
    assert "id of a different pending run" in bench.refusal(BLANK + "a,1,,\n")


def test_levels_of_groups(bench):
    bench.study(groups=("plate", "conc"))
    cells = ["1", "1.0", " 01", "1.10", "1.1", "P 2", "P2", "1_11", "11_1"]
    first = "Plate,conc,rate\n" + "".join(f"{cell},2,3\n" for cell in cells)
    runs = bench.read(first, {"plate": [1.0], "conc": [0.5], "rate": [1]}).runs
    levels = ["1", "1", "1", "1.10", "1.1", "P 2", "P 2", "1_11", "11_1", "1"]
    assert runs.groups["plate"].tolist() == levels
    assert runs.groups["conc"].tolist() == ["2"] * 9 + ["0.5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("conc,rate\n1,2\n", "no column 'plate'"),
        ("plate,conc,rate\n,1,2\n", "does not say which plate"),
        ("plate,conc,rate\nP1,1,2\np1,1,2\n", "'p1' differs only in letter case"),
    ],
)
def test_faulty_groups(bench, text, cause):
    bench.study(groups=("plate",))
    assert cause in bench.refusal(text)


def test_plans_may_leave_groups_open_and_share_the_levels_of_the_data(bench):
    bench.study(groups=("plate",))
    data = bench.read("plate,conc,rate\nP 1,1,2\n")

    def levels(text):
        return read_plans(bench.save(text), bench.layout, data)[0]["plan"].groups["plate"].tolist()

    assert levels("conc\n1\n") == [NEW_LEVEL]
    assert levels("conc,plate\n1,P1\n1,\n") == ["P 1", NEW_LEVEL]
    with pytest.raises(InputError, match="letter case"):
        levels("conc,plate\n1,p1\n")


def test_replicates_side_by_side_beside_a_plain_table(bench):
    bench.study(columns={"rate": ("rep1", "rep2", "rep3")})
    wide = "run,conc,Rep 1,rep2,rate (mean),rate (sd)\na,1,2,<4,3,1\nb,5,,6,6,0\nc,7,,,,\n"
    data = bench.read(wide, "conc,rate\n8,9\n")
    pairs = zip(data.runs.settings["conc"], data.runs.outcomes["rate"], strict=True)
    assert list(pairs) == [(1, 2), (1, 4), (5, 6), (8, 9)]
    assert data.runs.sides["rate"].tolist() == [0, -1, 0, 0]
    assert data.runs.lines.tolist() == [2, 2, 3, 2]
    assert data.pending.settings["conc"].tolist() == [7, 7]
    assert "ignored the columns 'rate (mean)', 'rate (sd)'" in data.notes[0]
    assert "no column for rate (replicate 3)" in data.notes[1]


def test_a_single_reading_beside_replicates_counts_once(bench):
    bench.study(outcomes=[Outcome(name, "real") for name in "ab"], columns={"a": ("x", "y")})
    outcomes = bench.read("conc,x,y,b\n1,2,3,4\n").runs.outcomes
    np.testing.assert_array_equal([outcomes["a"], outcomes["b"]], [[2, 3], [4, np.nan]])
