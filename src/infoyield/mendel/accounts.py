"""A theory of a garden, or its truth: in words, on a map, and as the ratios that it expects."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, product

from infoyield.mendel.genes import CONSTANT, SOIL, Genetics, Locus, Pathway
from infoyield.mendel.plants import Cross, Parent, line_name
from infoyield.mendel.robot.ideas import BLENDING, FATHER, MOTHER, UNSEEN
from infoyield.report.wording import listed

_RULES = {
    CONSTANT: "Children look like their parents.",
    SOIL: "The soil decides, not the parents.",
    MOTHER: "The mother alone decides.",
    FATHER: "The father alone decides.",
    BLENDING: "The parents' looks blend.",
}


@dataclass(frozen=True)
class Gene:
    """Two copies of its variant give `look`; one gives `half`, if dominance is incomplete. Either
    is "?" if no plant has shown it yet. `lines` carry the variant. `position` is in cM along a
    `chromosome`."""

    name: str
    trait: str
    look: str
    half: str | None
    lines: tuple[str, ...]
    chromosome: int
    position: float


@dataclass(frozen=True)
class Account:
    """`traits` has a sentence on each."""

    traits: Mapping[str, str]
    genes: tuple[Gene, ...]

    @property
    def chromosomes(self) -> list[list[Gene]]:
        placed = sorted(self.genes, key=lambda gene: (gene.chromosome, gene.position))
        return [list(own) for _, own in groupby(placed, lambda gene: gene.chromosome)]


def account(genetics: Genetics, traits: Sequence[str]) -> Account:
    """Where the same genetics can be written in several ways, one is chosen, so that a theory and
    the truth can be compared by eye."""
    sentences = {trait: _RULES[rule] for trait, rule in genetics.others.items()}
    genes: dict[int, Gene] = {}
    for trait, written in genetics.pathways.items():
        order, pathway = _standard(written)
        start, names = len(genes), _names(pathway)
        sentences[trait] = _told(pathway, names)
        for index, name, locus in zip(order, names, pathway.loci, strict=True):
            lines = tuple(line_name(line) for line, has in enumerate(locus.carriers) if has)
            genes[start + index] = Gene(name, trait, locus.look, locus.half, lines, 0, 0.0)
    rank = list(genes).index
    chromosomes = sorted(genetics.chromosomes, key=lambda own: min(rank(i) for i, _ in own))
    for number, own in enumerate(chromosomes, start=1):
        _, origin = min(own[0], own[-1], key=lambda end: rank(end[0]))
        for index, position in own:
            genes[index] = replace(genes[index], chromosome=number, position=abs(position - origin))
    return Account({trait: sentences[trait] for trait in traits}, tuple(genes.values()))


def _standard(pathway: Pathway) -> tuple[list[int], Pathway]:
    """The same pathway and the order of its loci. If neither allele of a lone locus is dominant,
    the first line has the usual one. Loci that can change places go by their lines."""
    first, *rest = loci = pathway.loci
    if not rest and first.half and first.carriers[0]:
        carriers = tuple(1 - has for has in first.carriers)
        return [0], Pathway(first.look, (Locus(pathway.wild, first.half, carriers),))
    runs = (list(run) for _, run in groupby(range(len(loci)), lambda index: loci[index].look))
    order = [
        index
        for run in runs
        for index in sorted(run, key=lambda i: (loci[i].carriers, not loci[i].half), reverse=True)
    ]
    tidy = Pathway(pathway.wild, tuple(loci[index] for index in order))
    return (order, tidy) if tidy.form == pathway.form else (list(range(len(loci))), pathway)


def _names(pathway: Pathway) -> list[str]:
    """A locus is named after its variant's look, with a number if another has the same."""
    looks = ["unseen" if locus.look == UNSEEN else locus.look for locus in pathway.loci]
    return [
        f"{look} {looks[: index + 1].count(look)}" if looks.count(look) > 1 else look
        for index, look in enumerate(looks)
    ]


def _said(look: str) -> str:
    return "a look not yet seen" if look == UNSEEN else look


def _told(pathway: Pathway, names: list[str]) -> str:
    named = dict(zip(names, pathway.loci, strict=True))
    recessive = [name for name, locus in named.items() if not locus.half]
    parts = [f"{pathway.wild} is dominant over {listed(recessive)}"] if recessive else []
    parts += [
        f"{pathway.wild} and {name} give {_said(locus.half)}"
        for name, locus in named.items()
        if locus.half
    ]
    for look in dict.fromkeys(locus.look for locus in pathway.loci):
        own = [name for name, locus in named.items() if locus.look == look]
        if len(own) > 1:
            parts.append(f"{listed(own)} complement each other, as each alone gives {_said(look)}")
        elif look == UNSEEN:
            parts.append(f"unseen stands for {_said(look)}")
    runs = [list(run) for _, run in groupby(names, lambda name: named[name].look)]
    parts += [f"{listed(a)} {'mask' if a[1:] else 'masks'} {listed(b)}" for a, b in pairwise(runs)]
    number = ("One locus", "Two loci", "Three loci", "Four loci")[len(names) - 1]
    return f"{number}: {'; '.join(parts)}."


def shares(genetics: Genetics, cross: Cross) -> dict[str, dict[str, float]]:
    """The chance of each look among the children, for each trait that has loci."""
    found: dict[str, dict[str, float]] = {trait: {} for trait in genetics.pathways}
    for (egg, one), (pollen, other) in product(
        _gametes(genetics, cross.mother), _gametes(genetics, cross.father)
    ):
        doses = map(sum, zip(egg, pollen, strict=True))
        for trait, pathway in genetics.pathways.items():
            look = pathway.look(tuple(next(doses) for _ in pathway.loci))
            found[trait][look] = found[trait].get(look, 0.0) + one * other
    return found


def _gametes(genetics: Genetics, parent: Parent) -> Iterator[tuple[list[int], float]]:
    """The alleles and the chance of each way to take the loci from the parent's two lines."""
    loci = [locus for _, locus in genetics.loci]
    for lines in product((0, 1), repeat=len(loci)):
        chance = 0.5 ** len(genetics.chromosomes)
        for own in genetics.chromosomes:
            for (one, here), (other, there) in pairwise(own):
                crossed = -math.expm1((here - there) / 50) / 2  # Haldane's map function
                chance *= 1 - crossed if lines[one] == lines[other] else crossed
        yield [own.carriers[parent.lines[i]] for own, i in zip(loci, lines, strict=True)], chance
