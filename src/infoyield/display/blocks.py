"""The pieces of a report. They hold plain text, which is never read as markup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Paragraph:
    text: str
    strong: bool = False


@dataclass(frozen=True)
class TextTable:
    """The first `labels` columns name a row and align left; the figures after them align right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


@dataclass(frozen=True)
class Verbatim:
    """Lines to be copied, which are never wrapped."""

    text: str


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Chart:
    """A picture made in `charts`. A terminal leaves it out."""

    svg: str
    caption: str


@dataclass(frozen=True)
class Callout:
    """Blocks that a page sets in a box."""

    blocks: Sequence["Block"]


Block = Paragraph | TextTable | Verbatim | Heading | Chart | Callout


def framed(title: str, body: Iterator[Block], notes: Sequence[str]) -> list[Block]:
    """A whole report: the study's title, the answer, and the notes last."""
    heading = [Paragraph(title)] if title else []
    return [*heading, *body, *(Paragraph(f"Note: {note}") for note in notes)]
