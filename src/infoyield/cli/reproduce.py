"""`infoyield reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from infoyield.cli.options import AsJson


def reproduce(
    paper: Annotated[
        str | None, typer.Argument(metavar="[PAPER]", help="harper-lee or stern. Default: both.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Where to write the pages. Default: the working folder; with --json, nowhere.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Recompute the tables and figures of the two papers behind infoyield."""
    from infoyield import papers
    from infoyield.cli.answer import deliver

    folder = Path() if out is None and not as_json else out
    deliver(papers.reproduce(paper, out=folder), as_json=as_json)
