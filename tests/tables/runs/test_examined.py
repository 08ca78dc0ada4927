"""Columns under `groups` are read for the fit check, and change nothing else."""

import csv

import pytest

from infoyield import InputError, Study
from infoyield.inference import fit_belief
from infoyield.tables.layout import Layout
from infoyield.tables.runs.sheets import write_sheet

KEYS = {
    "factors": {"x": [1, 2]},
    "parameters": {"p": "uniform(0, 0.5)"},
    "predict": {"y": "bernoulli(p*x)"},
}
ROWS = {"x": [1, 1, 1, 2], "y": [1, 1, 1, 0], "Plant": ["a", "b", None, "a"]}


def test_blanks_and_tables_without_the_column_are_one_level(tmp_path):
    (tmp_path / "1.csv").write_text("x,y,Pot\n1,1,a\n1,0,\n")
    (tmp_path / "2.csv").write_text("x,y\n2,1\n")
    study = Study(**KEYS, groups=["plant", "x"], columns={"plant": "Pot"}, data=tmp_path)
    groups = {name: column.tolist() for name, column in study.data.runs.groups.items()}
    assert groups == {"plant": ["a", "", ""], "x": ["1", "1", "2"]}
    assert study.model.examined == ("plant", "x")
    assert not study.data.notes


def test_a_column_that_no_table_has_is_refused():
    with pytest.raises(InputError, match=r"groups: .*'plnat'.*Did you mean 'Plant'"):
        Study(**KEYS, groups=["plnat"], data=ROWS)
    assert not len(Study(**KEYS, groups=["plant"]).data.runs.groups["plant"])


def test_a_nuisance_still_needs_its_column_filled():
    keys = KEYS | {"predict": {"y": "normal(p*x + shift, 1)"}}
    nuisance = {"shift": {"prior": "normal(0, 1)", "per": "plant"}}
    with pytest.raises(InputError, match="does not say which plant"):
        Study(**keys, nuisance=nuisance, groups=["plant"], data=ROWS)
    rows = ROWS | {"Plant": list("abba")}
    study = Study(**keys, nuisance=nuisance, groups=["plant"], data=rows)
    assert set(study.model.merged(study.data.runs).groups["plant"]) == {"a", "b"}


def test_beliefs_and_scores_are_those_without_groups():
    plain, grouped = Study(**KEYS, data=ROWS), Study(**KEYS, groups="plant", data=ROWS)
    belief = fit_belief(grouped.model, grouped.data.runs)
    assert len(belief.strata[0].posterior.runs) == 2
    assert belief.log_evidences == plain.belief.log_evidences
    assert belief.judging.groups["plant"].tolist() == ["a", "b", "", "a"]
    plan = {"x": [2, 2], "plant": ["a", "b"]}
    assert grouped.score(plan).plans == plain.score({"x": [2, 2]}).plans
    assert grouped.predict(x=2, plant="a") == grouped.predict(x=2)


def test_a_run_sheet_has_a_blank_column_and_is_pending_without_it(tmp_path):
    study = Study(**KEYS, groups=["plant"])
    layout = Layout(study.model.design, study.model.outcomes, {}, examined=("plant",))
    write_sheet(tmp_path / "round.csv", [{"x": 2}] * 2, ["y"], layout, study.data, seed=0)
    rows = csv.DictReader((tmp_path / "round.csv").read_text("utf-8-sig").splitlines())
    assert [row["plant"] for row in rows] == ["", ""]
    pending = Study(**KEYS, groups=["plant"], data=tmp_path).data.pending
    assert (pending.total, pending.groups) == (2, {})
