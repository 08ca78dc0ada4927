"""What a command prints: its answer on stdout, and its progress on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from infoyield.display.wording import printable
from infoyield.progress import listening

if TYPE_CHECKING:
    from infoyield.display.result import Result


def deliver(result: "Result", *, as_json: bool) -> None:
    from infoyield.display.render import show

    if as_json:
        typer.echo(result.to_json())
        for note in result.notes:
            typer.echo(f"Note: {printable(note)}", err=True)
    else:
        show(result.blocks())


PATIENCE_SECONDS = 1.0


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the steps that the block announces: only on a terminal, and once they prove long."""
    if not sys.stderr.isatty():
        yield
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    task = bar.add_task("")
    began = time.monotonic()

    def listen(work: str, done: int, total: int) -> None:
        bar.update(task, description=printable(work), completed=done, total=total)
        bar.tasks[0].finished_time = None  # the clock runs on from one piece of work to the next
        if time.monotonic() - began >= PATIENCE_SECONDS:
            bar.start()

    try:
        with listening(listen):
            yield
    finally:
        bar.live.stop()
