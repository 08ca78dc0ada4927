"""`infoyield new`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from infoyield.files.new_study import EXAMPLES, create_study
from infoyield.report.wording import printable


def new(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to put the study.")],
    example: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of: {', '.join(EXAMPLES)}.")
    ] = "blank",
) -> None:
    """Start a study to edit, blank or from an example."""
    created = create_study(folder, example)
    here = shlex.quote(str(folder))
    lines = [
        "Created:",
        *(f"  {path}" for path in created),
        "",
        "Write your hypotheses in study.toml, and keep your results in the folder data,",
        "one row for each run. The study also works as it stands:",
        f"  infoyield status {here}           # what to believe now",
        f"  infoyield plan {here}             # what to run next",
        f"  infoyield plan {here} --runs 8    # a whole round",
    ]
    typer.echo("\n".join(map(printable, lines)))
