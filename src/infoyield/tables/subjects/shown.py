"""A workbook's subjects as they are shown. Formats are not copied, so what they add is put in."""

import re
from collections.abc import Collection

from infoyield.tables.shown import read_as_shown
from infoyield.tables.table import Table

_PIECE = re.compile(r'"([^"]*)"|\\(.)|(.)')
"""Of a number format: quoted text, an escaped letter or a plain one."""


def keep_as_shown(table: Table, measurements: Collection[str]) -> None:
    """Rewrite every column. Those of `measurements` stay numbers."""
    named = table.positions
    table.positions = {str(at): at for at in range(len(table.headings))}
    table.refuse_uncalculated()
    read_as_shown(table)
    table.positions = named
    for at in table.grid.formatting.padded.keys() - {named[name] for name in measurements}:
        codes = table.grid.formatting.padded[at]
        for row, line in enumerate(table.lines.tolist()):
            cell = table.cell(row, at)
            if line in codes and isinstance(cell, float) and cell.is_integer() and cell >= 0:
                table.rewrite(row, at, padded(int(cell), codes[line]))


def padded(number: int, code: str) -> str:
    """As in M-007 for 7 and `"M"-000`. Digits fill the zeros from the right."""
    pieces = _PIECE.findall(code)
    zeros = [at for at, (_, _, plain) in enumerate(pieces) if plain == "0"]
    texts, digits = ["".join(piece) for piece in pieces], list(str(number).zfill(len(zeros)))
    for at in reversed(zeros):
        texts[at] = digits.pop() if at != zeros[0] else "".join(digits)
    return "".join(texts).strip()
