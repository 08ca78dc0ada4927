"""`infoyield status`."""

from pathlib import Path

from infoyield.cli.answer import answer
from infoyield.cli.options import AsJson, Functions, Seed, StudyPath


def status(
    study: StudyPath = Path(),
    as_json: AsJson = False,
    seed: Seed = None,
    functions: Functions = None,
) -> None:
    """Show what to believe, given the results so far."""
    answer(lambda opened: opened.status(), study, as_json=as_json, seed=seed, functions=functions)
