"""The named gardens, each a classic discovery, and random ones."""

from dataclasses import dataclass, replace

import numpy as np

from infoyield.errors import refuse, suggest
from infoyield.mendel.garden.growing import Garden
from infoyield.mendel.genes import CONSTANT, SOIL, Genetics, Locus, Pathway
from infoyield.streams import stream

LOOKS = {
    "flower": ("purple", "white", "red", "blue", "yellow"),
    "seed": ("round", "wrinkled", "dented", "flat", "angular"),
    "stem": ("tall", "dwarf", "creeping", "twisted", "branched"),
    "pod": ("green", "golden", "striped", "spotted", "brown"),
    "leaf": ("broad", "curled"),
}
"""Each trait's usual look, then its variants."""


@dataclass(frozen=True)
class _Gene:
    """`lines` has a letter for each line, capital if it has the usual allele. `place` is a
    chromosome and a position in cM. Genes of one trait are in the order of their pathway."""

    trait: str
    look: str
    lines: str
    place: tuple[int, float]
    incomplete: bool = False


_WHITE = _Gene("flower", "white", "Aa", (0, 0))
_NAMED = {
    "dominance": [_WHITE],
    "incomplete": [replace(_WHITE, incomplete=True)],
    "independent": [_WHITE, _Gene("seed", "wrinkled", "Aa", (1, 0))],
    "complementation": [replace(_WHITE, lines="AaA"), _Gene("flower", "white", "AAa", (1, 0))],
    "epistasis": [replace(_WHITE, lines="AaA"), _Gene("flower", "red", "AAa", (1, 0))],
    "linkage": [
        _WHITE,
        _Gene("seed", "wrinkled", "Aa", (0, 12)),
        _Gene("stem", "dwarf", "Aa", (0, 35)),
    ],
    "soil": [_WHITE],
}
NAMES = tuple(_NAMED)


def garden(name: str, seed: int) -> Garden:
    if name == "random":
        return _planted(*_random(stream(seed, "random garden")), seed)
    if name not in _NAMED:
        raise refuse(f"there is no garden {name!r}", suggest(name, [*NAMES, "random"]), "--garden")
    return _planted(_NAMED[name], name == "soil", seed)


def _random(rng: np.random.Generator) -> tuple[list[_Gene], bool]:
    """The first line has every usual allele. Each variant is in one of the others, and in each
    of the rest one time in three."""
    count = int(rng.integers(1, 5))
    others = int(rng.integers(1, min(count, 3) + 1))
    genes: list[_Gene] = []
    for index in range(count):
        carriers = (rng.random(others) < 1 / 3) | (np.arange(others) == rng.integers(others))
        lines = "A" + "".join("a" if has else "A" for has in carriers)
        place, incomplete = (index, 0.0), bool(rng.random() < 0.25)
        if index and rng.random() < 0.4:
            chromosome, position = genes[rng.integers(index)].place
            place = (chromosome, position + rng.choice([-1, 1]) * rng.uniform(5, 30))
        if index and rng.random() < 0.3:
            earlier = genes[rng.integers(index)]
            taken = len({gene.look for gene in genes if gene.trait == earlier.trait})
            masks = rng.random() < 0.5
            look = LOOKS[earlier.trait][1 + taken] if masks else earlier.look
            gene = _Gene(earlier.trait, look, lines, place, incomplete)
            genes.insert(0 if masks else genes.index(earlier) + 1, gene)
        else:
            trait = list(LOOKS)[len({gene.trait for gene in genes})]
            genes.append(_Gene(trait, LOOKS[trait][1], lines, place, incomplete))
    return genes, bool(rng.random() < 0.25)


def _planted(genes: list[_Gene], soil: bool, seed: int) -> Garden:
    genes = sorted(genes, key=lambda gene: list(LOOKS).index(gene.trait))
    pathways = {
        trait: Pathway(LOOKS[trait][0], tuple(_locus(g) for g in genes if g.trait == trait))
        for trait in dict.fromkeys(gene.trait for gene in genes)
    }
    others = {t: SOIL if soil and t == "leaf" else CONSTANT for t in LOOKS if t not in pathways}
    placed = sorted((gene.place, index) for index, gene in enumerate(genes))
    chromosomes = tuple(
        tuple((index, float(position)) for (own, position), index in placed if own == chromosome)
        for chromosome in sorted({gene.place[0] for gene in genes})
    )
    return Garden(Genetics(pathways, others, chromosomes), LOOKS, seed)


def _locus(gene: _Gene) -> Locus:
    half = f"half {gene.look}" if gene.incomplete else None
    return Locus(gene.look, half, tuple(int(letter == "a") for letter in gene.lines))
