"""`infoyield simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from infoyield.cli.answer import answer
from infoyield.cli.options import AsJson, Functions, Goal, Seed, StudyPath, read_pairs


def simulate(
    study: StudyPath = Path(),
    campaigns: Annotated[
        int, typer.Option(min=1, metavar="N", help="Play N campaigns with each strategy.")
    ] = 100,
    max_runs: Annotated[
        int, typer.Option(min=1, metavar="M", help="Give a campaign up after M runs.")
    ] = 50,
    truth: Annotated[
        str | None, typer.Option(metavar="HYPOTHESIS", help="Suppose that this one is true.")
    ] = None,
    true: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Suppose a parameter's value. May be repeated."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="J", help="Use at most J cores. Default: all.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    ] = None,
    goal: Goal = None,
    as_json: AsJson = False,
    seed: Seed = None,
    functions: Functions = None,
) -> None:
    """Find how many runs the study will take, and how often it will mislead."""
    values = read_pairs(true)
    answer(
        lambda opened: opened.simulate(
            campaigns=campaigns,
            max_runs=max_runs,
            goal=goal,
            truth=truth,
            true=values,
            jobs=jobs,
            scheduler=scheduler,
        ),
        study,
        as_json=as_json,
        seed=seed,
        functions=functions,
    )
