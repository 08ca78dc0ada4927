"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

StudyPath = Annotated[
    Path, typer.Argument(metavar="STUDY", help="The study's folder, or its .toml file.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON for a program to read.")]
Seed = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="Use this seed for random numbers, not the study's."),
]
Functions = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Run this Python file and let formulas call its functions."),
]
Goal = Annotated[
    str | None,
    typer.Option(
        metavar="G",
        help="What to learn about: hypotheses, parameters or everything. Default: the study's.",
    ),
]
