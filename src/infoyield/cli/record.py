"""`infoyield record`."""

import json
from typing import Annotated

import typer

from infoyield.cli.options import AsJson, Functions, StudyPath, read_pairs
from infoyield.display.wording import printable

Values = Annotated[
    list[str] | None,
    typer.Argument(metavar="NAME=VALUE...", help="The settings and results, as in dose=5 dead=3."),
]


def record(
    study: StudyPath, pairs: Values = None, as_json: AsJson = False, functions: Functions = None
) -> None:
    """Add one run to the study's journal."""
    from infoyield.cli.functions import read_functions
    from infoyield.study import load

    values = read_pairs(pairs)
    run = load(study, functions=read_functions(functions) if functions else {}).record(values)
    typer.echo(json.dumps({"run": run}) if as_json else printable(f"Recorded run {run}."))
