"""`infoyield plan`."""

from pathlib import Path
from typing import Annotated

import typer

from infoyield.cli.answer import answer
from infoyield.cli.options import AsJson, Functions, Goal, Seed, StudyPath


def plan(
    study: StudyPath = Path(),
    top: Annotated[int, typer.Option(min=1, metavar="K", help="How many to list.")] = 10,
    goal: Goal = None,
    as_json: AsJson = False,
    seed: Seed = None,
    functions: Functions = None,
) -> None:
    """Find the most informative experiment to run next."""
    answer(
        lambda opened: opened.plan(top=top, goal=goal),
        study,
        as_json=as_json,
        seed=seed,
        functions=functions,
    )
