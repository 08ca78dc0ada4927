"""Section 3.2.7: what a new trait is worth, and how many plants to self in search of one."""

from collections.abc import Iterator
from typing import Any

from infoyield.display.blocks import Paragraph
from infoyield.mendel import story
from infoyield.papers.parts import Drawing, Part, Section, Value

SUGGESTED = (20, 100)
"""The paper's range of plants, which it gives as a rule of thumb."""


def new_traits() -> Iterator[Section]:
    trait, search = story.new_trait(), story.plants_to_self()

    def draw(figure: Any) -> None:
        curves = {"chance of finding it": search.found, "expected yield, bits": search.bits}
        for axes, (name, curve) in zip(figure.subplots(1, 2), curves.items(), strict=True):
            axes.axvspan(*SUGGESTED, color="0.92")
            axes.plot(search.plants, curve)
            axes.set(xlabel="plants selfed", ylabel=name, ylim=(0, 1.05))

    parts: tuple[Part, ...] = (
        Paragraph(
            "The paper values a search for new traits by how far one such trait would lie from"
            " what the robot expects, times the even chance that it exists. That leaves out the"
            " case of no trait, and is not an expected yield, so the planner's is given too."
        ),
        Value("divergence of a new trait, bits", "3.27", trait.divergence),
        Value("yield by the paper's rule, bits", "1.64", trait.by_paper_rule),
        Value("the planner's yield of one reading, bits", None, trait.bits, error=trait.error),
        Paragraph(
            f"It suggests selfing {SUGGESTED[0]} to {SUGGESTED[1]} plants, and computes nothing."
            f" Suppose that a trait, if it exists, is carried by {search.carriers:.0%} of plants."
        ),
        Drawing("The search for a trait, with the paper's range shaded.", draw, 2.8),
        *(
            Value(f"chance of finding it in {plants} plants", None, found)
            for plants, found in zip(search.plants, search.found, strict=True)
            if plants in SUGGESTED
        ),
    )
    yield Section("Section 3.2.7", "the search for new traits", parts)
