"""`infoyield score`."""

from pathlib import Path
from typing import Annotated

import typer

from infoyield.cli.answer import answer
from infoyield.cli.options import AsJson, Functions, Goal, Seed, StudyPath


def score(
    study: StudyPath,
    plans: Annotated[
        Path,
        typer.Argument(
            metavar="PLANS", help="A table with a column for each factor, and 'plan' for names."
        ),
    ],
    goal: Goal = None,
    as_json: AsJson = False,
    seed: Seed = None,
    functions: Functions = None,
) -> None:
    """Show what your own plans are worth."""
    answer(
        lambda opened: opened.score(plans, goal=goal),
        study,
        as_json=as_json,
        seed=seed,
        functions=functions,
    )
