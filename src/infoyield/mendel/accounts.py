"""A theory of a garden, or its truth, in words and on a map."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from infoyield.mendel.genes import CONSTANT, SOIL, Genetics, Pathway
from infoyield.mendel.plants import line_name

_RULES = {
    CONSTANT: "Children look like their parents.",
    SOIL: "The soil decides, not the parents.",
    "like its mother": "The mother alone decides.",
    "like its father": "The father alone decides.",
    "blending": "The parents' looks blend.",
}


@dataclass(frozen=True)
class Gene:
    """Two copies of its variant give `look`; one gives `half`, if dominance is incomplete.
    `lines` carry the variant. `position` is in cM along a `chromosome`."""

    name: str
    trait: str
    look: str
    half: str | None
    lines: tuple[str, ...]
    chromosome: int
    position: float


@dataclass(frozen=True)
class Account:
    """`traits` has a sentence or two on each."""

    traits: Mapping[str, str]
    genes: tuple[Gene, ...]


def account(genetics: Genetics) -> Account:
    places = {
        locus: (number, position - own[0][1])
        for number, own in enumerate(sorted(genetics.chromosomes, key=min), start=1)
        for locus, position in own
    }
    looks = [locus.look for _, locus in genetics.loci]
    genes = tuple(
        Gene(
            f"{locus.look} {looks[: index + 1].count(locus.look)}"
            if looks.count(locus.look) > 1
            else locus.look,
            trait,
            locus.look,
            locus.half,
            tuple(line_name(line) for line, has in enumerate(locus.carriers) if has),
            *places[index],
        )
        for index, (trait, locus) in enumerate(genetics.loci)
    )
    traits = {trait: _told(pathway) for trait, pathway in genetics.pathways.items()}
    return Account(traits | {trait: _RULES[rule] for trait, rule in genetics.others.items()}, genes)


def _told(pathway: Pathway) -> str:
    loci, count = pathway.loci, ("One", "Two", "Three", "Four")[len(pathway.loci) - 1]
    looks = list(dict.fromkeys(locus.look for locus in loci))
    parts = []
    for look in looks:
        own = [locus for locus in loci if locus.look == look]
        if halves := [locus.half for locus in own if locus.half]:
            parts.append(f"{look} and {pathway.wild} give {halves[0]}")
        else:
            parts.append(f"{pathway.wild} is dominant over {look}")
        if len(own) > 1:
            parts.append(f"{len(own)} loci complement each other, as any one can give {look}")
    parts += [f"{first} masks {second}" for first, second in pairwise(looks)]
    return f"{count} {'loci' if loci[1:] else 'locus'}: {'; '.join(parts)}."
