"""Tables 1 to 5, and the two other paths: what each cross is worth as the beliefs change."""

from collections.abc import Iterator

from infoyield.display.blocks import Paragraph
from infoyield.mendel import story
from infoyield.mendel.story.studies import CLAIMS
from infoyield.papers.parts import Part, Section, Value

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
