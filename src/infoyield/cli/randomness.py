"""`infoyield randomness`."""

from pathlib import Path
from typing import Annotated

import typer

from infoyield.cli.options import AsJson
from infoyield.errors import Mistakes


def randomness(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A typed sequence, or a table that holds one.")
    ],
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The heading of the sequence's column.")
    ] = None,
    alphabet: Annotated[
        str | None,
        typer.Option(
            metavar="SYMBOLS",
            help="Every possible symbol, as in 123456 or heads,tails. Default: those in the file.",
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="The seed of the simulated sequences.")
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """Say whether a sequence looks random, and if not, why."""
    from infoyield.cli.answer import deliver
    from infoyield.commands.audit import FileAudit
    from infoyield.randomness import audit
    from infoyield.streams import stream
    from infoyield.tables.sequences import read_sequence

    read = read_sequence(file, column, alphabet)
    mistakes = Mistakes()
    with mistakes.at(str(file)):
        found = audit(read.symbols, alphabet=read.alphabet, rng=stream(seed, "audit"))
    mistakes.raise_any()
    deliver(FileAudit(**vars(found), title="", notes=read.notes), as_json=as_json)
