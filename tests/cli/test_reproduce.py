import json
from dataclasses import replace
from pathlib import Path

import pytest

from infoyield.papers.reproduction import PAPERS
from infoyield.papers.stern.randomness import van_der_corput


@pytest.fixture(autouse=True)
def _one_table_only(monkeypatch):
    monkeypatch.setitem(PAPERS, "stern", replace(PAPERS["stern"], topics=[van_der_corput]))


def test_a_page_takes_a_fresh_name(run):
    Path("stern.html").write_text("mine")
    assert "stern-2.html" in run("reproduce", "stern").out
    assert Path("stern.html").read_text() == "mine"
    assert "van der Corput" in Path("stern-2.html").read_text("utf-8")


def test_json_writes_pages_only_when_given_a_folder(run):
    answer = json.loads(run("reproduce", "stern", "--json").out)
    wanted = {"paper": "stern", "printed": 0.21, "computed": 0.25, "agrees": False}
    assert wanted.items() <= answer["items"][1].items()
    assert list(Path().iterdir()) == []
    answer = json.loads(run("reproduce", "stern", "--json", "--out", "new/pages").out)
    assert Path(answer["pages"]["stern"]).is_file()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["harper"], "Did you mean 'harper-lee'?"),
        (["stern", "--out", "file"], "not a folder"),
        (["stern", "--out", "file/inside"], "cannot be written"),
    ],
)
def test_mistakes_are_named(run, words, message):
    Path("file").touch()
    refused = run("reproduce", *words)
    assert refused.status == 2
    assert message in refused.err
