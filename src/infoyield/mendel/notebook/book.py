"""A `Discovery` in full, as the blocks of a page."""

from collections.abc import Iterator

from infoyield.display.blocks import Block, Heading, Paragraph, Table, Verbatim
from infoyield.mendel.notebook.counts import sowings, surprise, totals
from infoyield.mendel.notebook.ending import agreement, comparison, verdict
from infoyield.mendel.notebook.entries import Discovery
from infoyield.mendel.notebook.events import Chapter, chapters, explained, mapped
from infoyield.mendel.notebook.pictures import beliefs_chart, map_chart
from infoyield.report.answers.yields import ONE_BIT
from infoyield.words import count, listed, percent


def book(found: Discovery) -> Iterator[Block]:
    yield verdict(found)
    yield from _opening(found)
    yield Heading("Season by season")
    yield _key(found)
    yield Paragraph(
        "When the results are too unlikely under its best theory, the robot thinks up rivals, each"
        " a small edit of an idea that it holds, and weighs them against everything it has grown."
    )
    for chapter in chapters(found.pages):
        yield from _chapter(chapter, found)
    yield Heading("Beliefs over time")
    yield beliefs_chart(found)
    if counts := list(totals(found)):
        yield Heading("The counts")
        yield from counts
    yield from _closing(found)


def _opening(found: Discovery) -> Iterator[Block]:
    yield Heading("The founders")
    yield Paragraph(
        f"A robot is given {count(len(found.founders), 'line')} of plants. It sees how each plant"
        " looks and who its parents were, and nothing else. It holds one idea: children look like"
        " their parents."
    )
    rows = [[line, *looks.values()] for line, looks in found.founders.items()]
    yield Table(["line", *found.truth.traits], rows, labels=len(rows[0]))
    if same := [trait for trait in found.truth.traits if trait not in found.varying]:
        yield Paragraph(
            f"The {listed(same)} never varied, so the tables below leave"
            f" {'them' if same[1:] else 'it'} out."
        )


def _key(found: Discovery) -> Paragraph:
    names = (
        "A cross names the mother first. (A x B) is a hybrid, a child of the lines A and B, and a"
        " plant that is selfed is both mother and father. Square brackets stand for a stock of"
        " plants that look alike; each is selfed for one seed, to bring out what it hides."
    )
    if found.strategy == "random":
        return Paragraph(f"{names} In this run, crosses were picked by chance.")
    return Paragraph(
        f"{names} With no rival theories to test, the robot explores: it crosses the lines that"
        " look least alike. After that it sows where its theories disagree most for the cost,"
        f" which it measures in bits. {ONE_BIT}"
    )


def _chapter(chapter: Chapter, found: Discovery) -> Iterator[Block]:
    last = chapter.pages[-1]
    word = "Seasons" if chapter.pages[1:] else "Season"
    yield Heading(f"{word} {chapter.seasons}: {_headline(chapter)}", level=3)
    yield sowings([bed for page in chapter.pages for bed in page.beds], found)
    if chapter.surprises:
        first, *rest = chapter.surprises
        also = f" Its theory of the {listed(rest)} fails too." if rest else ""
        yield Paragraph(f"{surprise(last.beds, first)}{also} It thinks again.")
    if not chapter.is_quiet:
        yield from _changes(chapter)
    elif failing := list(dict.fromkeys(t for page in chapter.pages for t in page.surprises)):
        yield Paragraph(f"The theory still fits the {listed(failing)} badly, but none does better.")
    yield Paragraph(_standing(chapter) + f" So far it has sown {count(last.plants, 'seed')}.")


def _headline(chapter: Chapter) -> str:
    if chapter.surprises:
        return f"a surprise in the {listed(chapter.surprises)}"
    if chapter.revised:
        return f"a new theory of the {listed(chapter.revised)}"
    if chapter.is_remapped:
        return "the map is redrawn"
    grew = any(bed.looks for page in chapter.pages for bed in page.beds)
    return "the theory stands" if grew else "lost to the weather"


def _changes(chapter: Chapter) -> Iterator[Block]:
    old, new = chapter.before.theory, chapter.pages[0].theory
    rows = [[trait, explained(old, trait), explained(new, trait)] for trait in chapter.revised]
    if chapter.is_remapped:
        rows.append(["map", mapped(old), mapped(new)])
    if rows:
        yield Table(["", "it thought", "it now thinks"], rows, labels=3)
    else:
        yield Paragraph("No rival does better yet.")


def _standing(chapter: Chapter) -> str:
    before, after = percent(chapter.before.confidence), percent(chapter.pages[-1].confidence)
    if not chapter.is_quiet:
        return f"The robot is {after} sure that its best theory is right in every detail."
    if before == after:
        return f"The robot's confidence stays at {after}."
    return f"The robot's confidence goes from {before} to {after}."


def _closing(found: Discovery) -> Iterator[Block]:
    yield Heading("The truth")
    yield Paragraph("Only now are the garden's hidden genomes opened.")
    yield map_chart(found)
    yield comparison(found)
    yield Paragraph(agreement(found).text, strong=True)
    yield Paragraph(
        f"From these {len(found.truth.traits)} traits, the robot gives a chance of"
        f" {percent(found.share_by_factors)} that genes decide the next that it looks at."
    )
    yield Paragraph("The garden is simulated. To grow it again:")
    strategy = f" --strategy {found.strategy}" * (found.strategy != "planned")
    yield Verbatim(f"infoyield mendel --garden {found.garden} --seed {found.seed}{strategy}")
