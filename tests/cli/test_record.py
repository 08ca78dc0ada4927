import json
from pathlib import Path

import pytest


@pytest.mark.parametrize("data", ["[]", '"*.csv"'])
def test_status_counts_a_recorded_run_once(run, signal, data):
    signal.write_text(f"data = {data}\n{signal.read_text()}")
    assert run("record", ".", "accuracy=0.9", "positive=yes").out == "Recorded run journal_r1.\n"
    done = run("record", ".", "accuracy=0.75", "positive=0", "--json")
    assert json.loads(done.out) == {"run": "journal_r2"}
    status = json.loads(run("status", "--json").out)
    assert status["rows"] == 2
    assert status["hypotheses"]["present"]["probability"] == pytest.approx(0.75)


def test_mistakes_are_named_together_and_nothing_is_written(run, signal):
    done = run("record", ".", "positive=2", "colour=red")
    assert done.status == 2
    assert all(words in done.err for words in ("not 0 or 1", "'colour'", "accuracy has no value"))
    assert list(Path().iterdir()) == [signal]
