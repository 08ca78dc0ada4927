"""`infoyield propose`."""

from pathlib import Path
from typing import Annotated

import typer

from infoyield.cli.answer import answer
from infoyield.cli.options import AsJson, Functions, Seed, StudyPath


def propose(
    study: StudyPath = Path(),
    top: Annotated[int, typer.Option(min=1, metavar="K", help="The most proposals to list.")] = 3,
    as_json: AsJson = False,
    seed: Seed = None,
    functions: Functions = None,
) -> None:
    """Suggest new hypotheses that explain the results better."""
    answer(
        lambda opened: opened.propose(top=top),
        study,
        as_json=as_json,
        seed=seed,
        functions=functions,
    )
