"""The story as a report."""

from collections.abc import Iterator

from infoyield.display.blocks import Block, Heading, Paragraph, Table
from infoyield.display.wording import with_error
from infoyield.mendel.story.figures import NewTrait
from infoyield.mendel.story.printed import YieldTable
from infoyield.mendel.story.studies import CLAIMS, PROPOSED, WEATHER
from infoyield.mendel.story.telling import Step, Story
from infoyield.words import listed


def describe_story(story: Story) -> Iterator[Block]:
    yield Paragraph(
        'A robot knows only "like father, like son". Among purple pea plants (Pu) it finds a white'
        " one (Wh); their child will be Hy. Each season it grows the cross with the highest yield."
        " A yield of 1 bit settles one evenly balanced question."
    )
    explained: dict[str, int] = {}
    for place, step in enumerate(story.steps, start=1):
        yield Heading(f"Step {place}: {listed([step.chosen, *step.alongside])}")
        yield Table(("Belief", "Chance"), [(CLAIMS[c], f"{p:g}") for c, p in step.beliefs.items()])
        yield from _yields(step, explained)
        if step.new_trait:
            yield _new_trait(step.new_trait)
        yield Paragraph(_choice(step))
        yield Paragraph(f"Result: {step.result}")
        yield Paragraph(_conclusion(step), strong=True)


def _yields(step: Step, explained: dict[str, int]) -> Iterator[Block]:
    """Each reason for a difference is given once, and keeps its number in later tables."""
    rows = [(cross, _bits(bits, step.errors[cross])) for cross, bits in step.yields.items()]
    if step.paper is None:
        yield Table(("Cross", "Bits"), rows)
        return
    known = len(explained)
    cells = {}
    for row in step.paper.rows:
        mark = f"[{explained.setdefault(row.reason, len(explained) + 1)}]" if row.reason else ""
        cells[row.cross] = (f"{row.printed:g}", mark)
    header = ("Cross", "Bits", f"Paper, {step.paper.name}", "Why")
    table = [(*row, *cells.get(row[0], ("", ""))) for row in rows]
    columns = 4 if any(row.reason for row in step.paper.rows) else 3
    yield Table(header[:columns], [row[:columns] for row in table])
    for reason, place in list(explained.items())[known:]:
        yield Paragraph(f"[{place}] {reason}")
    if step.beliefs["same_species"] == PROPOSED:
        yield _weather(step.paper)


def _bits(bits: float, error: float) -> str:
    return "0" if bits <= error else with_error(bits, error, 4)


def _weather(table: YieldTable) -> Paragraph:
    worth = listed([f"{cross} is worth {bits:.4f}" for cross, bits in table.with_weather.items()])
    return Paragraph(
        f"If the weather ruins {WEATHER:.0%} of sowings, as in the paper's Figure 2, {worth} bits."
    )


def _new_trait(trait: NewTrait) -> Paragraph:
    return Paragraph(
        f"A trait as striking as white would diverge from what the robot expects by"
        f" {trait.divergence:.4f} bits. The paper takes half of that, {trait.by_paper_rule:.4f},"
        " and leaves out the case of no trait. The planner averages over every trait and none,"
        f" and expects {with_error(trait.bits, trait.error, 4)} bits from one reading."
    )


def _choice(step: Step) -> str:
    if step.ties:
        return (
            f"Choice: {listed([step.chosen, *step.ties])} tie. Like the paper, the robot takes"
            f" {step.chosen}, which comes first in the paper's list of crosses."
        )
    choice = f"Choice: {step.chosen} has the highest yield."
    if step.alongside:
        choice += f" {listed(step.alongside)} is nearly as good, and is grown with it."
    return choice


def _conclusion(step: Step) -> str:
    verdict = f"{'Accepted' if step.held else 'Refuted'}: {CLAIMS[step.claim]}."
    if step.proposed is None:
        return verdict
    if step.proposed == "transmission" and any(brood.white for brood in step.broods):
        verdict += " Hy looks like Pu but breeds differently, so it carries something hidden."
    return f"{verdict} Proposed: {CLAIMS[step.proposed]}."
