"""The paper's expected yields, computed by `mendel.story`.

- Figures 2 to 4: what replicates and a control add to an experiment.
- Tables 1 to 5, and the two other paths: what each cross is worth as the beliefs change.
- Section 3.2.7: what a new trait is worth, and how many plants to self in search of one.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from infoyield.display.blocks import Paragraph
from infoyield.mendel import story
from infoyield.mendel.story.studies import CLAIMS
from infoyield.papers.parts import Drawing, Part, Section, Value

FAILURES = tuple(step / 30 for step in range(31))


def yield_curves() -> Iterator[Section]:
    yield _replicates(
        "Figure 2",
        "Wh x Pu in bad weather",
        "Bad weather ruins 30% of sowings, and a ruined sowing looks like a cross of two species."
        " A control of Pu x Pu tells the two apart. It speeds the answer, but replicates alone"
        " reach the same limit.",
        story.figure2(),
    )
    yield _broken_design()
    yield _replicates(
        "Figure 4",
        "Wh x Wh when the soil may whiten flowers",
        "If white is not heritable, the soil whitens 30% of sowings. With a control of Pu x Pu"
        " beside it, one sowing settles the matter. Only the heritable case counts towards the"
        " robot's goal, so the limit is half a bit.",
        story.figure4(),
    )


def _replicates(label: str, subject: str, text: str, curves: story.ControlCurves) -> Section:
    def draw(figure: Any) -> None:
        axes = _both(figure, curves, "o-")
        axes.set(xlabel="replicates", xticks=curves.x)
        axes.legend(loc="lower right")

    values = (
        Value(f"bits at n = {curves.x[place]}, {kind} the control", None, bits[place])
        for place in (0, -1)
        for kind, bits in (("without", curves.without_control), ("with", curves.with_control))
    )
    drawing = Drawing("The yield of n replicates, from even odds.", draw)
    return Section(label, subject, (Paragraph(text), drawing, *values))


def _broken_design() -> Section:
    curves = story.figure3(FAILURES)
    peak = int(np.argmax(curves.control_information))

    def draw(figure: Any) -> None:
        axes = _both(figure, curves, "-")
        axes.plot(curves.x, curves.control_information, "--", label="what the control adds, Ic")
        axes.set_xlabel("chance that the design is broken")
        axes.legend()

    parts = (
        Paragraph(
            "A broken design says “no” every time, so replicates cannot mend it. A positive"
            " control shows when a “no” means nothing, and so saves part of the yield."
        ),
        Drawing("The most that the design can yield, from even odds.", draw),
        Value("most bits that the control adds", None, curves.control_information[peak]),
        Value("chance of failure at which it does", None, curves.x[peak]),
    )
    return Section("Figure 3", "technical failure", parts)


def _both(figure: Any, curves: story.ControlCurves, style: str) -> Any:
    axes = figure.subplots()
    axes.plot(curves.x, curves.without_control, style, label="without the control")
    axes.plot(curves.x, curves.with_control, style, label="with the control")
    axes.set(ylabel="expected yield, bits", ylim=(0, 1.05 * max(curves.with_control)))
    return axes


SUBJECTS = {
    "Table 1": "yields at the start",
    "Table 2": "yields after Wh x Wh",
    "Table 3": "yields after Wh x Pu",
    "Table 4": "yields after the swap",
    "Table 5": "yields after Hy x Hy and Hy x Wh",
    "Section 3.3.1": "the path on which purple cannot be diluted",
    "Section 3.3.2": "the path on which Hy is a sterile hybrid",
}

_KEY = Paragraph(
    "Pu is a purple plant, Wh a white one and Hy their child. A swap makes a cross both ways"
    " round. Each yield is in bits, and is the planner's, from the study files that"
    " “infoyield new peas --example robomendel” copies. In the tables, agreement is judged to at"
    " least two decimals, and a printed 0 to three, since the paper tells 0 from 0.001."
)


def yield_tables() -> Iterator[Section]:
    for place, table in enumerate(story.tables()):
        beliefs = "; ".join(f"{CLAIMS[claim]}, {p:g}" for claim, p in table.beliefs.items())
        parts: list[Part] = [] if place else [_KEY]
        parts.append(Paragraph(f"The robot's probabilities here: {beliefs}."))
        parts += [
            Value(row.cross, f"{row.printed:g}", row.computed, row.reason, row.error, row.agrees)
            for row in table.rows
        ]
        parts += [
            Value(f"{row.cross}, with the weather of Figure 2", None, table.with_weather[row.cross])
            for row in table.rows
            if row.printed and row.cross in table.with_weather
        ]
        parts += _AFTER.get(table.name, list)()
        yield Section(table.name, SUBJECTS[table.name], parts)


def _tie() -> list[Part]:
    return [
        Paragraph(
            "So by the stated inputs the first step is a tie between Wh x Wh and Wh x Pu. The"
            " paper's order returns if bad weather can ruin a sowing."
        )
    ]


def _dilution() -> list[Part]:
    factors = story.dilution().factors
    return [
        Value(f"dilution after {len(factors)} generations", "5.9e14", factors[-1]),
        Paragraph(
            f"Each generation shares a plant's purple among {factors[0]:g} seeds. One is enough:"
            " half its plants are white, which refutes the idea and points to a hidden factor."
        ),
    ]


_AFTER = {"Table 1": _tie, "Section 3.3.1": _dilution}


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
