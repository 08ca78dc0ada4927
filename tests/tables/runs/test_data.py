import numpy as np
import pandas as pd
import pytest

from infoyield.model.outcomes import Outcome
from infoyield.model.runs import Runs


def test_no_data_gives_empty_columns(bench):
    bench.study({"conc": (1.0,), "strain": ("wild",)})
    runs = bench.read().runs
    assert {name: c.dtype.kind for name, c in runs.settings.items()} == {"conc": "f", "strain": "U"}
    assert runs.outcomes["rate"].shape == (0,)
    assert bench.values("conc,strain,rate\n") == {"conc": [], "strain": [], "rate": []}


def test_missing_outcomes_are_reported_by_cell(bench):
    bench.study(outcomes=[Outcome(name, "real") for name in "abc"])
    data = bench.read("conc,a,b\n1,2,NA\n3,,Failed\n4,5,6\n")
    assert data.runs.lines.tolist() == [2, 4]
    np.testing.assert_array_equal(data.runs.outcomes["b"], [np.nan, 6])
    assert np.isnan(data.runs.outcomes["c"]).all()
    assert data.notes == (
        "t1.csv: no column for c, which counts as not measured.",
        "t1.csv: a is missing in B3.",
        "t1.csv: b is missing in C2, C3.",
        "t1.csv: left out for having no outcome: line 3.",
    )


def test_labels_match_loosely_only_where_that_is_unique(bench):
    genotype = Outcome("genotype", "label", ("AA", "Aa", "aa", "failed"))
    bench.study({"strain": ("wild type", "1", "yes")}, [genotype])
    values = bench.values("strain,genotype\nWild  Type,aa\n1,A a\nTRUE,AA\n1,Failed\n")
    assert values == {"strain": ["wild type", "1", "yes", "1"], "genotype": [2, 1, 0, 3]}
    message = bench.refusal("strain,genotype\nwild tipe,aA\n")
    assert "Did you mean 'wild type'?" in message
    assert "'aA' could be any of 'AA', 'Aa', 'aa'" in message


def test_names_that_differ_in_case_stay_distinct(bench):
    bench.study({"S": (1.0,), "s": (1.0,)})
    assert bench.values("s (mM),S,rate\n1,2,3\n") == {"S": [2], "s": [1], "rate": [3]}
    assert "no column 's'" in bench.refusal("S,rate\n2,3\n")


def test_columns_maps_other_headings(bench):
    bench.study(columns={"conc": "Substrate", "replicates": "n"})
    runs = bench.read("conc,substrate (mM),rate,n\n9,1,2,3\n9,4,5,0\n").runs
    assert (runs.settings["conc"].tolist(), runs.counts.tolist()) == ([1], [3])


def test_a_factor_may_take_the_name_of_an_optional_column(bench):
    bench.study({"run": (1.0,), "replicates": (1.0,)})
    runs = bench.read("run,replicates,rate\n1,2.5,3\n1,2.5,4\n").runs
    assert (runs.total, runs.settings["replicates"].tolist()) == (2, [2.5, 2.5])


def test_mistakes_of_all_files_come_together(bench):
    bench.study(outcomes=[Outcome("rate", "count"), Outcome("alive", "binary")])
    message = bench.refusal(
        "conc,rate,alive,replicates\n1,2.5,yes,1\n,3,2,1\n1,13g,No,-1\n1,13g,no,1\n", "rate\n1\n"
    )
    for part in [
        "t1.csv, line 2, column B 'rate': '2.5' is not a count",
        "line 3, column A 'conc': a blank cell gives no value",
        "line 3, column C 'alive': '2' is not 0 or 1",
        "line 4, column B 'rate' (also line 5): '13g' is not a number",
        "line 4, column D 'replicates': '-1' is not a count",
        "t2.csv, line 1: there is no column 'conc'",
    ]:
        assert part in message


def test_many_faults_are_counted(bench):
    message = bench.refusal("conc,rate\n" + "".join(f"1,x{n}\n" for n in range(1000)))
    assert len(message.splitlines()) == 11
    assert "and 984 more" in message


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("5%", "percentage"), ("02-Mar", "date"), ("1e999", "finite"), ("\x1b[2J", r"'\x1b[2J'")],
)
def test_a_bad_cell_is_explained(bench, cell, cause):
    assert cause in bench.refusal(f"conc,rate\n1,{cell}\n")


def test_a_run_has_results_once(bench):
    first = "run,conc,rate\n7,1,2\n"
    assert bench.read(first, "run,conc,rate\n7,1,failed\n8,1,3\n").runs.total == 2
    message = bench.refusal(first, "run,conc,rate\n7,1,3\n")
    assert "t2.csv, line 2, column A 'run': '7' is a run that already has results, in t1" in message


def test_files_must_agree_on_units(bench):
    message = bench.refusal("conc (mM),rate\n1,2\n", "conc (µM),rate\n1,2\n")
    assert "conc is in 'μM' here, but in 'mM' in t1.csv" in message


def test_named_experiments(bench):
    own = {"experiment": np.array(["a", "b", "c"]), "p": np.array([0.1, 0.5, 0.5])}
    bench.study({}, named=Runs(np.ones(3, dtype=int), own))
    assert bench.values("experiment,rate\nB,1\n") == {"experiment": ["b"], "p": [0.5], "rate": [1]}
    assert bench.values("p,rate\n0.1,1\n0.3,2\n")["experiment"] == ["a", ""]
    data = bench.read("experiment,p,rate\na,0.2,1\nc,,2\n")
    assert data.runs.settings["p"].tolist() == [0.2, 0.5]
    assert "used as written: line 2" in data.notes[0]
    assert "does not say which experiment" in bench.refusal("p,rate\n0.5,1\n")
    assert "no column 'experiment'" in bench.refusal("rate\n1\n")


class ColumnsByName:
    """The interface of a polars frame."""

    columns = ("conc", "rate")

    def __getitem__(self, name):
        return np.array({"conc": [1, 2, 3], "rate": [1.234, np.nan, 5]}[name])


FRAME = pd.DataFrame({"conc": [1, 2, 3], "rate": pd.array([1.234, None, 5], dtype="Float64")})


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.set_index("conc"),
        FRAME.to_dict(),
        ColumnsByName(),
        {"Conc": range(1, 4), "rate": ["1.234", None, np.float32(5)]},
        [{"conc": True, "rate": 1.234}, {"conc": 2}, {"conc": np.int64(3), "rate": 5}],
    ],
)
def test_tables_from_python(bench, source):
    assert bench.values(source) == {"conc": [1, 3], "rate": [1.234, 5]}
    assert bench.read(source).runs.source(1) == "data frame, line 3"


def test_faulty_tables_from_python(bench):
    assert "differ in length" in bench.refusal({"conc": [1, 2], "rate": [1]})
    assert "this list is not a table" in bench.refusal([[1, 2]])
    assert "row 1, column 'rate': 'inf'" in bench.refusal({"conc": [1], "rate": [np.inf]})
