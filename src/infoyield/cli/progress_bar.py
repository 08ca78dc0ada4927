"""A progress bar on stderr: only on a terminal, and only once the work has proved long."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from infoyield.display.wording import printable
from infoyield.progress import listening

PATIENCE_SECONDS = 1.0


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the steps that the block announces, and clear the bar when it ends."""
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
