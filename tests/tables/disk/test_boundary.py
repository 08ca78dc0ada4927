"""A study's folder, with links and paths that lead out of it."""

import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield import InputError, Study, load
from infoyield.cli import main
from infoyield.tables.disk.boundary import check_stays_inside, real

STUDY = """
[factors]
x = [1, 2]
[parameters]
m = [0, 1]
[predict]
y = "normal(m*x, 1)"
"""
TABLE = "x,y\n1,0.5\n2,1.5\n"
PRIVATE = "PRIVATE"


@pytest.fixture(autouse=True)
def _folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("s/study.toml", STUDY)
    Path("away").mkdir()


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def link(name, target):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).symlink_to(Path(target).absolute())


def reading(data):
    save("s/study.toml", f"data = {data!r}\n{STUDY}")
    return load("s").data


def away():
    return {path: path.is_file() and path.read_bytes() for path in Path("away").rglob("*")}


@pytest.fixture
def run(capsys):
    def run(line):
        with pytest.raises(SystemExit) as ending:
            main(line.split())
        return ending.value.code, " ".join("".join(capsys.readouterr()).split())

    return run


@pytest.mark.parametrize("name", ["journal.csv", ".journal.csv.new", ".journal.csv.lock"])
@pytest.mark.parametrize("contents", [None, "", PRIVATE])
def test_record_writes_through_no_link(run, name, contents):
    if contents is not None:
        save("away/file.csv", contents)
    link(f"s/{name}", "away/file.csv")
    before = away()
    status, said = run("record s x=1 y=2")
    assert away() == before
    assert PRIVATE not in said
    assert status == (0 if name.endswith("new") else 2)


@pytest.mark.parametrize("name", [".journal.csv.new", ".journal.csv.lock"])
def test_nor_through_a_hard_link(run, name):
    save("away/file", PRIVATE)
    os.link("away/file", f"s/{name}")
    run("record s x=1 y=2")
    assert Path("away/file").read_text() == PRIVATE


@pytest.mark.parametrize(
    "line",
    [
        "plan s --runs 2 --sheet s/out/round.csv",
        "plan s --runs 2 --sheet s/out/deeper/round.xlsx",
        "plan s --runs 2 --sheet s/out/../away/round.csv",
        "report s --out s/out/page.html",
        "allocate s/out/mice.csv --arms a,b",
        "new s/out",
        "new s/out/next --example pcr",
        "mendel --notebook s/out/book.html",
    ],
)
def test_no_command_writes_in_a_linked_folder(run, line):
    save("away/mice.csv", "id\na\nb\n")
    link("s/out", "away")
    before = away()
    status, said = run(line)
    assert (status, away()) == (2, before)
    assert "'out' is a link that leads out of the study" in said


def test_a_study_file_of_another_name_has_the_same_edge():
    Path("s/study.toml").rename("s/other.toml")
    link("s/out", "away")
    study = load("s/other.toml")
    with pytest.raises(InputError, match="leads out"):
        study.live("out/trials.csv")
    with pytest.raises(InputError, match="leads out"):
        study.plan(runs=2, sheet="s/out/round.csv")
    assert not away()


def test_links_that_stay_inside_and_paths_named_outright_are_written(run):
    link("alias", "s")
    Path("s/kept").mkdir()
    link("s/data", "s/kept")
    link("s/journal.csv", "s/kept/trials.csv")
    assert run("record alias x=1 y=2")[0] == 0
    assert run("plan alias --runs 2 --sheet alias/data/round.csv")[0] == 0
    assert run("plan s --runs 2 --sheet s/../away/round.csv")[0] == 0
    for _ in range(2):
        load("s").live("../away/.own/trials.csv").tell({"x": 1}, y=1)
    assert load("s").data.runs.total == 1


def test_a_path_that_passes_the_check_ends_inside():
    link("s/out", "away")
    link("s/up", ".")
    link("s/same", "s")
    link("s/hop", "s/out")
    link("s/loop", "s/loop")

    @settings(derandomize=True, deadline=None, database=None)
    @given(st.lists(st.sampled_from(["out", "up", "same", "hop", "plain", "s", "away"])))
    def check(names):
        path = Path("s", *names, "new.csv")
        try:
            check_stays_inside(path)
        except InputError:
            assert not real(path).is_relative_to(real(Path("s")))
        else:
            assert real(path).is_relative_to(real(Path("s")))

    check()


@pytest.mark.parametrize(
    "text",
    [
        f"{PRIVATE}\n",
        f"name,{PRIVATE}\n1,2\n3,4\n",
        f"x,{PRIVATE}\n1,2\n",
        f"x,y\n{PRIVATE},{PRIVATE}\n",
        f'token = "{PRIVATE}"\n{PRIVATE} = 1\n',
        f"run,{PRIVATE},journal_end\n1,{PRIVATE},end\n",
    ],
)
@pytest.mark.parametrize(
    "way", ["data", "folder", "pattern", "experiments", "data/a.csv", "journal.csv", "study.toml"]
)
def test_nothing_is_quoted_from_a_file_outside_that_is_not_the_studys(run, way, text):
    save("away/file.txt", text)
    keys = {
        "data": 'data = "../away/file.txt"',
        "folder": 'data = "../away"',
        "pattern": 'data = "../away/*"',
        "experiments": 'experiments = "../away/file.txt"',
    }
    save("s/study.toml", keys.get(way, "") + STUDY)
    if way not in keys:
        Path("s", way).unlink(missing_ok=True)
        link(f"s/{way}", "away/file.txt")
    status, said = run("status s")
    assert PRIVATE not in said
    assert "outside the study" in said if status else "Taken for notes" in said


def test_nor_from_plans_behind_a_link(run):
    save("away/file.txt", PRIVATE)
    link("s/plans.csv", "away/file.txt")
    status, said = run("score s s/plans.csv")
    assert status == 2
    assert PRIVATE not in said
    save("away/file.txt", "x\n1\n")
    assert "outside the study's folder: plans.csv (a link" in run("score s s/plans.csv")[1]


def test_a_slip_in_the_studys_own_table_outside_is_shown():
    save("away/runs.csv", TABLE + "2,1.5oops\n")
    with pytest.raises(InputError, match=r"line 4.*1\.5oops"):
        reading("../away/runs.csv")


@pytest.mark.parametrize("name", ["away/.runs.csv", "away/.kept/runs.csv"])
def test_a_hidden_file_outside_is_not_read(name):
    save(name, TABLE)
    with pytest.raises(InputError, match="hidden"):
        reading(f"../{name}")
    link("s/data/runs.csv", name)
    with pytest.raises(InputError, match="hidden"):
        reading("data")


def test_a_study_may_itself_lie_in_a_hidden_folder():
    save(".work/s/study.toml", f'data = "../runs.csv"\n{STUDY}')
    save(".work/runs.csv", TABLE)
    assert load(".work/s").data.runs.total == 2


@pytest.mark.parametrize(
    "pattern", ["../**/*.csv", "../*/runs.csv", "**/*.csv", "*/*.csv", "d*/../../away/*", "data/**"]
)
def test_no_wildcard_walks_outside(pattern):
    save("away/runs.csv", TABLE)
    link("s/data/more", "away")
    link("s/other", "away")
    with pytest.raises(InputError, match="a wildcard would search"):
        reading(pattern)


def test_a_wildcard_goes_round_no_loop():
    save("s/data/a/runs.csv", TABLE)
    link("s/data/a/back", "s/data")
    assert reading("data/**/*.csv").runs.total == 2


def test_a_name_outside_is_never_suggested():
    save("away/salaries.csv", TABLE)
    with pytest.raises(InputError) as caught:
        reading("../away/salary.csv")
    assert "salaries" not in str(caught.value)


def test_every_outside_file_that_was_used_is_named():
    for number in range(30):
        save(f"away/many/r{number}.csv", f"x,y\n1,{number}\n")
    save("away/one.csv", TABLE)
    save("away/kinds.csv", "experiment\nonly\n")
    link("s/data/linked.csv", "away/one.csv")
    save("s/data/own.csv", "x,y\n2,7\n")
    data = reading(["data", "../away/many/*.csv"])
    [note] = data.notes
    assert data.runs.total == 33
    assert all(f"../away/many/r{number}.csv" in note for number in range(30))
    assert f"data/linked.csv (a link to {real(Path('away/one.csv'))})" in note
    assert "own.csv" not in note
    save("s/study.toml", f'data = []\nexperiments = "../away/kinds.csv"\n{STUDY}')
    assert "../away/kinds.csv" in load("s").data.notes[0]


@pytest.mark.parametrize(
    "line",
    [
        "status s",
        "plan s",
        "curve s x=1",
        "predict s x=1",
        "propose s",
        "simulate s --campaigns 2 --max-runs 2 --jobs 1",
    ],
)
def test_every_answer_names_it(run, line):
    save("away/runs.csv", TABLE)
    reading("../away/runs.csv")
    assert "outside the study's folder: ../away/runs.csv" in run(line)[1]


def test_the_paths_of_a_study_made_in_python_are_the_callers_own(monkeypatch):
    save("away/.kept/a/runs.csv", TABLE)
    monkeypatch.chdir("s")
    study = Study(
        factors={"x": [1, 2]}, predict={"y": "normal(x, 1)"}, data="../away/.kept/*/*.csv"
    )
    assert (study.data.runs.total, study.data.notes) == (2, ())


def test_a_study_file_of_any_name_guards_its_folder():
    save("k/kinetics.toml", STUDY)
    save("p/pyproject.toml", "[project]")
    link("k/sheets", "away")
    link("p/sheets", "away")
    check_stays_inside(Path("p/sheets/a.csv"))
    with pytest.raises(InputError, match="leads out of the study"):
        check_stays_inside(Path("k/sheets/a.csv"))


@pytest.mark.parametrize(
    "line",
    [
        "allocate s/t.csv --arms a,b --strata z",
        "allocate s/t.csv --test z",
        "new d --from s/t.csv --template decay",
        "randomness s/t.csv",
    ],
)
def test_no_command_quotes_a_file_through_a_link_that_leads_out(line, capsys):
    save("away/t.csv", f"{PRIVATE},b\n1,2\n")
    link("s/t.csv", "away/t.csv")
    with pytest.raises(SystemExit):
        main(line.split())
    said = " ".join("".join(capsys.readouterr()).split())
    assert "leads out of the study" in said
    assert PRIVATE not in said
