"""`Sensitivity` in words."""

from collections.abc import Iterator

from infoyield.display.blocks import Block, Paragraph, Table
from infoyield.results import Sensitivity
from infoyield.words import listed, percent


def describe_sensitivity(found: Sensitivity, leader: str | None) -> Iterator[Block]:
    """`leader` is the likeliest hypothesis, if there are rivals."""
    yield Paragraph(found.reason, strong=True)
    if found.tried:
        rows = [
            [
                own.parameter or "all",
                own.change,
                *([percent(own.probability)] if leader else []),
                f"{own.moved} by {own.shift:.1f} sd" if own.shift >= 0.05 else "none",
            ]
            for own in found.tried
        ]
        header = ["prior of", "made", *([leader] if leader else []), "estimate that moves most"]
        yield Table(header, rows, labels=2)
    if found.not_varied:
        yield Paragraph(f"Not varied: {listed(found.not_varied)}.")
