"""What a reproduction is made of: text, drawings, and computed values beside printed ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from infoyield.display.blocks import Block

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
