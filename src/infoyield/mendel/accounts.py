"""A theory of a garden, or its truth, in words and on a map."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from infoyield.mendel.genetics import (
    BLENDING,
    CONSTANT,
    FATHER,
    MOTHER,
    SOIL,
    UNSEEN,
    Genetics,
    Locus,
    Pathway,
    line_name,
)
from infoyield.words import listed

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
    """`traits` has a few sentences on each."""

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
        f"{pathway.wild} crossed with {name} gives {_said(locus.half)}"
        for name, locus in named.items()
        if locus.half
    ]
    for look in dict.fromkeys(locus.look for locus in pathway.loci):
        own = [name for name, locus in named.items() if locus.look == look]
        if len(own) > 1:
            parts.append(f"{listed(own)} complement each other, as each alone gives {_said(look)}")
        elif look == UNSEEN:
            parts.append(f"'unseen' stands for {_said(look)}")
    runs = [list(run) for _, run in groupby(names, lambda name: named[name].look)]
    parts += [f"{listed(a)} {'mask' if a[1:] else 'masks'} {listed(b)}" for a, b in pairwise(runs)]
    number = ("One locus", "Two loci", "Three loci", "Four loci")[len(names) - 1]
    return " ".join(f"{part.capitalize()}." for part in (number, *parts))
