import json
import math
from pathlib import Path

import pytest

from infoyield.files.new_study import EXAMPLES


@pytest.mark.parametrize("example", EXAMPLES)
def test_every_example_is_reliable_and_has_something_to_learn(run, example):
    assert "infoyield plan 'my study'" in run("new", "my study", "--example", example).out
    done = run("plan", "my study", "--json")
    assert json.loads(done.out)["experiments"][0]["bits"] > 0
    status = json.loads(run("status", "my study", "--json").out)
    assert all(hypothesis["reliable"] for hypothesis in status["hypotheses"].values())


def test_mendels_rule_has_its_binomial_evidence(run):
    run("new", ".", "--example", "mendel")
    status = json.loads(run("status", "--json").out)
    assert status["rows"] == 929
    assert status["hypotheses"]["equally_often"]["log_evidence"] == pytest.approx(
        705 * math.log(3 / 4) + 224 * math.log(1 / 4)
    )


@pytest.mark.parametrize("mine", ["study.toml", "data/results.csv", "data/monday.csv"])
def test_nothing_is_written_among_a_users_files(run, mine):
    Path(mine).parent.mkdir(exist_ok=True)
    Path(mine).write_text("mine")
    done = run("new", ".", "--example", "puromycin")
    assert done.status == 2
    assert "exists already" in done.err
    files = {path: path.read_text() for path in Path().rglob("*") if path.is_file()}
    assert files == {Path(mine): "mine"}


def test_a_file_is_not_a_folder(run):
    Path("notes").write_text("mine")
    assert run("new", "notes").status == 2
    assert Path("notes").read_text() == "mine"


def test_a_misspelt_example_gets_a_suggestion(run):
    done = run("new", "study", "--example", "beetle")
    assert done.status == 2
    assert "'beetles'" in done.err
    assert not Path("study").exists()
