"""`infoyield status`."""

from pathlib import Path
from typing import Annotated

import typer

from infoyield.cli.answer import answer
from infoyield.cli.options import AsJson, Functions, Seed, StudyPath


def status(
    study: StudyPath = Path(),
    sensitivity: Annotated[
        bool, typer.Option("--sensitivity", help="Try wider, narrower and other priors too.")
    ] = False,
    as_json: AsJson = False,
    seed: Seed = None,
    functions: Functions = None,
) -> None:
    """Show what to believe, given the results so far."""
    answer(
        lambda opened: opened.status(sensitivity=sensitivity),
        study,
        as_json=as_json,
        seed=seed,
        functions=functions,
    )
