import json
import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_page_goes_beside_the_study_and_a_second_run_replaces_it(run, signal):
    Path("sub").mkdir()
    study, page = str(signal.rename("sub/study.toml")), Path("sub/report.html")
    first = run("report", study)
    assert "Next, run accuracy = 0.9." in first.out
    assert str(page) in first.out
    page.write_bytes(page.read_bytes().replace(b"\n", b"\r\n"))

    options = ["sub", "--fix", "accuracy=0.8", "--seed", "5", "--budget", "3", "--json"]
    answer = json.loads(run("report", *options).out)
    assert answer["plan"] == json.loads(run("plan", *options).out)
    assert answer["page"] == str(page)
    assert "random seed 5" in page.read_text("utf-8")
    assert sorted(path.name for path in page.parent.iterdir()) == ["report.html", "study.toml"]


def test_an_edited_page_is_kept(run, signal):
    run("report", "--out", "new/page.html")
    page = Path("new/page.html")
    page.write_bytes(edited := page.read_bytes().replace(b"</h1>", b"</h1>My own remark"))
    assert "never overwritten" in run("report", "--out", str(page)).err
    assert page.read_bytes() == edited


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("mine.html", "never overwritten"),
        ("link.html", "never overwritten"),
        ("folder.html", "never overwritten"),
        ("study.toml", "End its name with .html"),
        ("mine.html/inside.html", "not a folder"),
    ],
)
def test_no_other_file_is_touched(run, signal, out, message):
    Path("mine.html").write_text("mine")
    Path("link.html").symlink_to("nowhere")
    Path("folder.html").mkdir()
    result = run("report", "--out", out)
    assert (result.status, result.out) == (2, "")
    assert message in " ".join(result.err.split())
    assert Path("mine.html").read_text() == "mine"


def test_a_plan_loads_nothing_of_the_report(signal):
    code = "import sys, infoyield; str(infoyield.load('.').plan()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "infoyield.commands.plan" in loaded
    assert not re.search("matplotlib|(loop|results).report|loop.(campaigns|propose)", loaded)
