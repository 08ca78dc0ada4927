"""A `Discovery` in brief: the verdict, the turning points, and the theory beside the truth."""

from collections.abc import Iterator

from infoyield.display.blocks import Block, Paragraph, Table
from infoyield.mendel.notebook.ending import CENTIMORGAN, agreement, comparison, verdict
from infoyield.mendel.notebook.entries import Discovery
from infoyield.mendel.notebook.events import Chapter, chapters, mapped
from infoyield.words import count, listed

MOST_EVENTS = 6


def describe_discovery(found: Discovery) -> Iterator[Block]:
    yield verdict(found)
    lines = (
        f"{line} ({', '.join(looks[trait] for trait in found.varying or looks)})"
        for line, looks in found.founders.items()
    )
    chance = " Its crosses were picked by chance." * (found.strategy == "random")
    yield Paragraph(
        f"It began with the lines {listed(list(lines))}, and one idea: children look like their"
        f" parents.{chance}"
    )
    events = [chapter for chapter in chapters(found.pages) if not chapter.is_quiet]
    if events:
        yield Table(["season", "sown", "what followed"], list(map(_row, events[:MOST_EVENTS])), 3)
    if later := events[MOST_EVENTS:]:
        yield Paragraph(
            f"There were surprises or changes of mind in {count(len(later), 'more season')},"
            f" up to season {later[-1].seasons}."
        )
    yield comparison(found)
    linked = any(own[1:] for own in (*found.theory.chromosomes, *found.truth.chromosomes))
    yield Paragraph(agreement(found).text + f" {CENTIMORGAN}" * linked)


def _row(chapter: Chapter) -> list[str]:
    page = chapter.pages[0]
    news = [f"A surprise in the {listed(chapter.surprises)}."] if chapter.surprises else []
    alike: dict[str, list[str]] = {}
    for trait in chapter.revised:
        alike.setdefault(page.theory.traits[trait], []).append(trait)
    for sentence, traits in alike.items():
        if all(chapter.before.theory.traits[trait] == sentence for trait in traits):
            sentence = "Other lines carry the variants."
        news.append(f"{listed(traits).capitalize()}: {sentence[0].lower()}{sentence[1:]}")
    if chapter.is_remapped:
        news.append(mapped(page.theory))
    crosses = ", ".join(dict.fromkeys(bed.cross for bed in page.beds))
    return [chapter.seasons, crosses, " ".join(news)]
