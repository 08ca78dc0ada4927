"""Run sheets, written and then read back."""

import csv
import io
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from infoyield.errors import InputError
from infoyield.tables.disk.paths import find_data, would_find
from infoyield.tables.runs.plans import read_plans
from infoyield.tables.runs.sheets import check_sheet, write_sheet

SUFFIXES = [".csv", ".tsv", ".xlsx"]
LABELS = ("=1+1", "+x", "-x", "@x", "007", "1-2", "MAR1", "1E5", 'µ, "a"; b', "<r>x</r>", "3", "NA")


def write(bench, name, runs, *earlier, seed=0, wells=None):
    path = bench.folder / name
    write_sheet(path, runs, ["rate"], bench.layout, bench.read(*earlier), seed=seed, wells=wells)
    return path


def concs(count):
    return [{"conc": conc} for conc in range(count)]


def table(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(derandomize=True, max_examples=15, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=20))
def test_numbers_come_back_exactly(bench, suffix, numbers):
    numbers = [*numbers, 0.1 + 0.2, 1.125, 1125]
    name = Path(tempfile.mkdtemp(dir=bench.folder)) / f"round{suffix}"
    data = bench.read(write(bench, name, [{"conc": number} for number in numbers]))
    assert sorted(data.pending.settings["conc"]) == sorted(numbers)
    assert data.notes == ()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_labels_stay_text(bench, suffix):
    bench.study({"strain": LABELS}, columns={"rate": "=rate", "run": "Id"})
    path = write(bench, f"=round{suffix}", [{"strain": label} for label in LABELS])
    assert sorted(bench.read(path).pending.settings["strain"]) == sorted(LABELS)
    if suffix == ".xlsx":
        with zipfile.ZipFile(path) as book:
            sheet = book.read("xl/worksheets/sheet1.xml")
        assert b"<f>" not in sheet
        assert b'state="frozen"' in sheet
    elif suffix == ".csv":
        assert path.read_bytes().startswith(b"\xef\xbb\xbfId,strain,'=rate,")
        assert {row[1] for row in table(path)} >= {f"'{label}" for label in LABELS[:8]}


def test_a_copy_saved_with_decimal_commas_is_read_beside_the_blank_sheet(bench):
    bench.study({"conc": (1.125, 2.0)}, columns={"rate": ("a", "b")}, groups=("plate",))
    blank = write(bench, "data/round1.csv", [{"conc": 1.125}, {"conc": 2}], wells=96)
    header, *rows = table(blank)
    assert header == ["run", "well", "conc", "plate", "rate", "exclude", "order_seed"]
    for row in rows:
        row[2], row[4] = f"{float(row[2]):g}".replace(".", ","), "7"
    copy = bench.save("".join(";".join(row) + "\r\n" for row in [header, *rows]), encoding="cp1252")
    data = bench.read(blank, copy)
    assert (sorted(data.runs.settings["conc"]), len(data.pending)) == ([1.125, 2], 0)
    assert set(data.runs.groups["plate"]) == {"round1_plate"}


def test_a_later_sheet_of_the_same_name_has_new_ids_levels_and_order(bench):
    bench.study(groups=("plate",))
    first = write(bench, "a/round.csv", concs(12))
    first.write_text(first.read_text("utf-8").removesuffix(",0\n") + "lost,0\n", "utf-8")
    second = write(bench, "b/round.csv", concs(12), first)
    pending = bench.read(first, second).pending
    assert (len(set(pending.ids)), len(set(pending.groups["plate"]))) == (23, 2)
    assert table(second)[1][0] == "round_r13"
    assert [row[1] for row in table(first)] != [row[1] for row in table(second)]


def test_the_seed_fixes_the_order_and_every_place_is_as_likely(bench):
    again = [write(bench, f"{n}/r.csv", concs(9), seed=5, wells=384).read_bytes() for n in "xy"]
    assert again[0] == again[1]
    firsts = [table(write(bench, f"{n}/r.csv", concs(3), seed=n))[1][1] for n in range(300)]
    assert all(70 < count < 130 for count in Counter(firsts).values())


def test_a_full_plate_uses_every_well_and_is_one_plan(bench):
    path = write(bench, "round.csv", concs(96), wells=96)
    assert len({row[1] for row in table(path)[1:]}) == 96
    plans, _ = read_plans(path, bench.layout)
    assert (plans["plan"].total, plans["plan"].ids[0]) == (96, "round_r01")


def test_a_study_may_have_its_own_run_and_well(bench):
    bench.study({"run": (1.0,), "well": ("deep",)})
    path = write(bench, "r.csv", [{"run": 1, "well": "deep"}], wells=96)
    assert table(path)[0][:4] == ["sheet run", "sheet well", "run", "well"]
    assert bench.read(path).pending.setting(0) == {"run": 1, "well": "deep"}


def test_nothing_is_overwritten(bench, monkeypatch):
    path = bench.save("precious", "round.csv")
    monkeypatch.setattr("infoyield.tables.runs.sheets.check_sheet", lambda *_: None)  # Too late.
    with pytest.raises(InputError, match="never overwritten"):
        write(bench, "round.csv", concs(1))
    assert path.read_text() == "precious"


@pytest.mark.parametrize(
    ("name", "count", "wells", "cause"),
    [
        ("data.csv", 1, None, "already exists"),
        ("round.xls", None, None, ".xlsx, .csv or .tsv"),
        ("data.csv/round.csv", 1, None, "not a folder"),
        ("round.csv", 97, 96, "97 runs do not fit in 96 wells"),
        ("round.csv", 1, 48, "96 or 384"),
        ("round.csv", 0, None, "cannot hold 0 runs"),
    ],
)
def test_a_bad_sheet_is_refused_early(bench, name, count, wells, cause):
    bench.save("")
    with pytest.raises(InputError, match=cause):
        check_sheet(bench.folder / name, count, wells)


@pytest.mark.parametrize(
    "patterns",
    [
        None,
        [],
        ["data"],
        ["*.csv"],
        ["data/*.csv"],
        ["**/r?.*"],
        ["*/*/*"],
        ["data/**"],
        ["r1.csv"],
    ],
)
def test_would_find_agrees_with_find_data(tmp_path, patterns):
    names = ["r1.csv", "data/r1.CSV", "data/r2.xlsx", "data/.r.csv", "data/a/r1.csv", ".b/r1.csv"]
    paths = [tmp_path / name for name in names]
    expected = {path for path in paths if would_find(path, patterns, tmp_path)}
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert set(find_data(patterns, tmp_path)) == expected
