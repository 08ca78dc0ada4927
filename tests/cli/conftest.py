from pathlib import Path
from types import SimpleNamespace

import pytest

from infoyield.cli import main

# One run at "accuracy" a gives 1 - H(a) bits.
SIGNAL = """
[factors]
accuracy = [0.5, 0.75, 0.9]

[hypotheses.present]
predict.positive = "bernoulli(accuracy)"

[hypotheses.absent]
predict.positive = "bernoulli(1 - accuracy)"
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(arguments)
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ending.value.code, out=out, err=err)

    return run


@pytest.fixture
def signal(run):
    """A study with closed-form answers, in the working folder."""
    path = Path("study.toml")
    path.write_text(SIGNAL)
    return path
