"""What every reporting command does: open the study, put a question to it, print the answer."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from infoyield.display.result import Result
    from infoyield.study import Study


def answer(
    question: Callable[["Study"], "Result"],
    path: Path,
    *,
    as_json: bool,
    seed: int | None,
    functions: Path | None,
) -> None:
    """Only the answer goes to stdout, whatever a user's own functions may print."""
    from infoyield.cli.functions import read_functions
    from infoyield.cli.progress_bar import progress_bar
    from infoyield.study import load

    with redirect_stdout(sys.stderr), progress_bar():
        own = read_functions(functions) if functions else {}
        result = question(load(path, functions=own, seed=seed))
    deliver(result, as_json=as_json)


def deliver(result: "Result", *, as_json: bool) -> None:
    from infoyield.display.render import show
    from infoyield.display.wording import printable

    if as_json:
        typer.echo(result.to_json())
        for note in result.notes:
            typer.echo(f"Note: {printable(note)}", err=True)
    else:
        show(result.blocks())
