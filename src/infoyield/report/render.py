"""A result as terminal text, as HTML for a notebook, or as JSON."""

import html
import io
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from infoyield.commands.allocate import (
    Allocated,
    ArmsCompared,
    describe_allocated,
    describe_compared,
)
from infoyield.commands.audit import FileAudit, describe_audit
from infoyield.commands.claim import ClaimTest, describe_claim
from infoyield.commands.curve import Curve, describe_curve
from infoyield.commands.plan import Plan, describe_plan
from infoyield.commands.predict import Predictions, describe_predictions
from infoyield.commands.propose import Proposals, describe_proposals
from infoyield.commands.score import Scores, describe_scores
from infoyield.commands.simulate import Simulation, describe_simulation
from infoyield.commands.status import Status, describe_status
from infoyield.display.blocks import (
    Block,
    Callout,
    Chart,
    Heading,
    Paragraph,
    Table,
    Verbatim,
    framed,
)
from infoyield.display.result import Result
from infoyield.display.wording import printable

if TYPE_CHECKING:
    from rich.console import Console

WIDEST = 100
LONG_CELL = 24
"""On a page, only a cell with more letters than this may wrap, except on a phone."""
PHONE_LETTERS = 41
"""A phone stacks the cells of a table that is wider than this even when it is wrapped."""
_EXPONENT = re.compile(r"\de-\d+")
"""A browser would break such a number at its minus sign."""
_LONG, _STACKED = ' class="long"', ' class="stacked"'
DESCRIBE: dict[type, Callable[[Any], Iterator[Block]]] = {
    Status: describe_status,
    Plan: describe_plan,
    Scores: describe_scores,
    Curve: describe_curve,
    Simulation: describe_simulation,
    ClaimTest: describe_claim,
    Predictions: describe_predictions,
    Proposals: describe_proposals,
    FileAudit: describe_audit,
    Allocated: describe_allocated,
    ArmsCompared: describe_compared,
}
_ONLY_IF_PRESENT = ("round", "without_controls")


def to_json(result: Result) -> str:
    """Strict JSON: a figure with no finite value is null."""
    return json.dumps(_plain(result), indent=2, allow_nan=False)


def show(result: Result) -> None:
    """Print to stdout, fitted to the terminal."""
    from rich.console import Console

    console = Console()
    console.width = min(console.width, WIDEST)
    _print(result, console)


def to_text(result: Result, width: int = 80) -> str:
    from rich.console import Console

    text = io.StringIO()
    _print(result, Console(file=text, width=width, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def to_html(result: Result) -> str:
    return "\n".join(map(block_html, _blocks(result)))


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        plain = {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
        return {k: v for k, v in plain.items() if v is not None or k not in _ONLY_IF_PRESENT}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _blocks(result: Result) -> list[Block]:
    return framed(result.title, DESCRIBE[type(result)](result), result.notes)


def _print(result: Result, console: "Console") -> None:
    from rich import box, table
    from rich.text import Text

    for place, block in enumerate(b for b in _blocks(result) if not isinstance(b, Chart | Callout)):
        if place:
            console.print()
        if isinstance(block, Paragraph | Heading):
            strong = isinstance(block, Heading) or block.strong
            console.print(Text(printable(block.text), style="bold" if strong else ""))
            continue
        if isinstance(block, Verbatim):
            console.print(Text(_lines(block)), soft_wrap=True)
            continue
        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
        for column, heading in enumerate(block.header):
            grid.add_column(
                Text(printable(heading)),
                justify="left" if column < block.labels else "right",
                overflow="fold",
            )
        for row in block.rows:
            grid.add_row(*(Text(printable(cell)) for cell in row))
        console.print(grid)


def _lines(block: Verbatim) -> str:
    return "\n".join(map(printable, block.text.split("\n")))


def block_html(block: Block) -> str:
    if isinstance(block, Heading):
        return f"<h{block.level}>{html.escape(printable(block.text))}</h{block.level}>"
    if isinstance(block, Callout):
        return f'<div class="callout">{"".join(map(block_html, block.blocks))}</div>'
    if isinstance(block, Chart):
        caption = html.escape(printable(block.caption))
        return f"<figure>{block.svg}<figcaption>{caption}</figcaption></figure>"
    if isinstance(block, Verbatim):
        return f"<pre>{html.escape(_lines(block))}</pre>"
    if isinstance(block, Table):
        return _html_table(block)
    text = html.escape(printable(block.text))
    return f"<p><strong>{text}</strong></p>" if block.strong else f"<p>{text}</p>"


def _html_table(table: Table) -> str:
    columns = zip_longest(table.header, *table.rows, fillvalue="")
    least = sum(1 + max(map(len, " ".join(column).split()), default=0) for column in columns)
    stacked = least > PHONE_LETTERS
    head = _html_row("th", table.header, table.labels, ())
    rows = (
        _html_row("td", row, table.labels, table.header if stacked else ()) for row in table.rows
    )
    return f"<table{_STACKED * stacked}><thead>{head}</thead>{''.join(rows)}</table>"


def _html_row(tag: str, row: Sequence[str], labels: int, headings: Sequence[str]) -> str:
    """Cells that may be stacked carry their `headings`."""
    cells = []
    for column, cell in enumerate(row):
        heading = f' data-heading="{html.escape(printable(headings[column]))}"' if headings else ""
        text = _EXPONENT.sub(r'<span class="number">\g<0></span>', html.escape(printable(cell)))
        cells.append(
            f'<{tag}{_LONG * (len(cell) > LONG_CELL)}{heading} style="text-align: '
            f'{"left" if column < labels else "right"}">{text}</{tag}>'
        )
    return f"<tr>{''.join(cells)}</tr>"
