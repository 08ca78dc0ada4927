"""`infoyield curve`."""

from typing import Annotated

import typer

from infoyield.cli.answer import answer
from infoyield.cli.options import AsJson, Functions, Goal, Pairs, Seed, StudyPath, read_pairs


def curve(
    study: StudyPath,
    pairs: Pairs = None,
    replicates: Annotated[
        int, typer.Option(min=1, metavar="N", help="Go up to N replicates.")
    ] = 10,
    goal: Goal = None,
    as_json: AsJson = False,
    seed: Seed = None,
    functions: Functions = None,
) -> None:
    """Show what replicates and controls add to one experiment."""
    settings = read_pairs(pairs)
    answer(
        lambda opened: opened.curve(settings, goal=goal, replicates=replicates),
        study,
        as_json=as_json,
        seed=seed,
        functions=functions,
    )
