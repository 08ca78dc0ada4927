"""How it ended, and the last theory beside the truth."""

from infoyield.display.blocks import Paragraph, Table
from infoyield.mendel.garden.judging import TOLERANCE
from infoyield.mendel.notebook.entries import Discovery
from infoyield.mendel.notebook.events import explained, mapped
from infoyield.words import count, listed, percent

CENTIMORGAN = "Loci 1 cM (centimorgan) apart are separated in about one egg or pollen grain in 100."


def verdict(found: Discovery) -> Paragraph:
    after = f"After {count(found.plants, 'plant')} in {count(found.seasons, 'season')}"
    sure = f"{percent(found.pages[-1].confidence)} sure"
    if found.solved:
        text = f"Solved. {after}, the robot stopped, {sure} of its theory, and it is right."
    elif found.declared:
        text = f"Wrong. {after}, the robot stopped, {sure} of a theory that is not the truth."
    else:
        why = (
            "had used all the plants that it is allowed"
            if found.stopped == "out of plants"
            else "could find no cross worth sowing"
        )
        guess = "happens to be right" if found.agrees else "is not the truth"
        text = f"Undecided. {after}, the robot {why}. It was {sure} of its best guess,"
        text += f" which {guess}."
    return Paragraph(text, strong=True)


def agreement(found: Discovery) -> Paragraph:
    if found.agrees:
        linked = any(own[1:] for own in found.truth.chromosomes)
        within = f", with each distance between neighbours within {TOLERANCE:.0f} cM" * linked
        return Paragraph(f"The two agree: they predict every cross alike{within}.")
    if traits := _differing(found):
        return Paragraph(f"The two disagree about the {listed(traits)}.")
    return Paragraph(
        "The two explain each trait alike, but disagree about the map: in which loci are linked,"
        f" or by more than {TOLERANCE:.0f} cM in a distance."
    )


def _differing(found: Discovery) -> list[str]:
    theory, truth = found.theory, found.truth
    return [trait for trait in truth.traits if explained(theory, trait) != explained(truth, trait)]


def comparison(found: Discovery) -> Table:
    """Traits that never varied, and are explained alike, share a row."""
    shown = {*found.varying, *_differing(found)}
    rows: dict[tuple[str, str, str], list[str]] = {}
    for trait in sorted(found.truth.traits, key=lambda trait: trait not in shown):
        both = explained(found.theory, trait), explained(found.truth, trait)
        rows.setdefault((trait if trait in shown else "", *both), []).append(trait)
    cells = [[", ".join(traits), theory, truth] for (_, theory, truth), traits in rows.items()]
    if found.theory.genes[1:] or found.truth.genes[1:]:
        cells.append(["map", mapped(found.theory), mapped(found.truth)])
    return Table(["", f"the robot's {whose(found)}", "the truth"], cells, labels=3)


def whose(found: Discovery) -> str:
    return "theory" if found.declared else "best guess"
