"""What a reproduction is made of, and the page on which it is set out.

The parts are text, drawings, and computed values beside printed ones.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby
from typing import TYPE_CHECKING, Any

from infoyield.display.blocks import Block, Heading, Paragraph, TextTable
from infoyield.report.charts import chart
from infoyield.report.page import page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


KEY = (
    "A computed value agrees if it rounds to the printed one. A dash means that the paper prints no"
    " number there. A figure after ± is a standard error. No model was adjusted"
    " to match a printed value. The charts are drawn afresh, and show no data from the paper."
)
_VERDICTS = {True: "agrees", False: "DIFFERS", None: ""}


@dataclass(frozen=True)
class Value:
    """`printed` is text, which keeps its precision. `error` is that of a simulated value.

    `judged` is the verdict of a table that has its own rule for precision.
    """

    name: str
    printed: str | None
    computed: float
    reason: str = ""
    error: float | None = None
    judged: bool | None = None

    @property
    def agrees(self) -> bool | None:
        """Whether the computed value is within half a unit of the last printed digit."""
        if self.printed is None or self.judged is not None:
            return self.judged
        unit = 10.0 ** int(Decimal(self.printed).as_tuple().exponent)
        return bool(abs(self.computed - float(self.printed)) <= unit / 2)


@dataclass(frozen=True)
class Drawing:
    """The arguments of `charts.chart`, which is called only if a page is wanted."""

    caption: str
    draw: Callable[["Figure"], object]
    height: float = 3.2


Part = Block | Drawing | Value


@dataclass(frozen=True)
class Section:
    """`label` starts the heading, and the full name of each value."""

    label: str
    subject: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Paper:
    title: str
    citation: str
    topics: Sequence[Callable[[], Iterator[Section]]]


def logarithmic(*axes: Any) -> None:
    """Give each x or y axis a logarithmic scale, labelled in plain numbers."""
    for axis in axes:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter("")


def paper_page(paper: Paper, sections: Sequence[Section]) -> str:
    contents = [[s.label, s.subject, *map(str, _tally(s))] for s in sections]
    opening: list[Block] = [
        Paragraph(f"Recomputed by infoyield from: {paper.citation}"),
        Paragraph(KEY),
        TextTable(["part", "subject", "agree", "differ"], contents, labels=2),
    ]
    return page(paper.title, [*opening, *(block for s in sections for block in _blocks(s))])


def _tally(section: Section) -> tuple[int, int]:
    verdicts = [part.agrees for part in section.parts if isinstance(part, Value)]
    return verdicts.count(True), verdicts.count(False)


def _blocks(section: Section) -> Iterator[Block]:
    yield Heading(f"{section.label}: {section.subject}")
    for _, group in groupby(section.parts, type):
        parts = list(group)
        if values := [part for part in parts if isinstance(part, Value)]:
            yield from _comparison(values)
        for part in parts:
            if isinstance(part, Drawing):
                yield chart(part.caption, part.draw, part.height)
            elif not isinstance(part, Value):
                yield part


def _comparison(values: Sequence[Value]) -> Iterator[Block]:
    """A table, and below it each distinct reason once, as a numbered note."""
    reasons = dict.fromkeys(value.reason for value in values if value.reason)
    marks = {reason: f"[{number}]" for number, reason in enumerate(reasons, start=1)}
    rows = [
        [v.name, v.printed or "–", _computed(v), _VERDICTS[v.agrees], marks.get(v.reason, "")]
        for v in values
    ]
    yield TextTable(["quantity", "printed", "computed", "", "note" if marks else ""], rows)
    yield from (Paragraph(f"{mark} {reason}") for reason, mark in marks.items())


def _computed(value: Value) -> str:
    if not value.error:
        return f"{round(value.computed, 12) + 0.0:.6g}"
    places = max(0, 1 - int(f"{value.error:.1e}".partition("e")[2]))
    return f"{value.computed:.{places}f}\xa0±\xa0{value.error:.{places}f}"
