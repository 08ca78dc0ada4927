"""Simulated gardens with hidden genomes. The robot may not import this module.

A `Garden` grows diploid plants in soil and weather, with crossovers as a Poisson process along each
chromosome (Haldane's model). `garden` plants a named one, each a classic discovery, or a random
one. `agrees` says whether a theory predicts every possible cross as the truth does.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse, suggest
from infoyield.mendel.genetics import CONSTANT, SOIL, Cross, Genetics, Locus, Looks, Parent, Pathway
from infoyield.streams import stream

RUINED = 0.2
"""The share of sowings that the weather ruins."""
POOR_SOIL = 0.3
"""The share of plants that stand in soil which changes their look."""

LOOKS = {
    "flower": ("purple", "white", "red", "blue", "yellow"),
    "seed": ("round", "wrinkled", "dented", "flat", "angular"),
    "stem": ("tall", "dwarf", "creeping", "twisted", "branched"),
    "pod": ("green", "golden", "striped", "spotted", "brown"),
    "leaf": ("broad", "curled"),
}
"""Each trait's usual look, then its variants."""

TOLERANCE = 10.0
"""In cM, for the distance between each two neighbours on the true map."""


class Garden:
    """`looks` gives each trait's usual look, and then the one that poor soil would give it."""

    def __init__(self, truth: Genetics, looks: Mapping[str, tuple[str, ...]], seed: int) -> None:
        self.truth, self.traits, self._looks = truth, tuple(looks), looks
        self._rng = stream(seed, "garden")
        carriers = [locus.carriers for _, locus in truth.loci]
        self._lines = np.array(carriers).T if carriers else np.zeros((2, 0), dtype=int)
        self.founders = tuple(
            Parent((line, line), self._grown(2 * genes)) for line, genes in enumerate(self._lines)
        )
        self._standing: dict[Parent, list[Array]] = {}

    def sow(self, cross: Cross, seeds: int) -> list[Looks]:
        if self._rng.random() < RUINED:
            return []
        return [self._child(cross) for _ in range(seeds)]

    def _child(self, cross: Cross) -> Looks:
        if cross.mother.origin:
            parents = [self._standing[cross.mother].pop()] * 2
        else:
            parents = [self._lines[list(own.lines)] for own in (cross.mother, cross.father)]
        genome = np.array([self._gamete(strands) for strands in parents])
        looks = self._grown(genome.sum(axis=0))
        self._standing.setdefault(Parent((), looks, cross), []).append(genome)
        return looks

    def _gamete(self, strands: Array) -> Array:
        """Crossovers fall along a chromosome at random, one in 100 cM on average."""
        alleles = np.zeros(strands.shape[1], dtype=int)
        for chromosome in self.truth.chromosomes:
            strand, passed = self._rng.integers(2), chromosome[0][1]
            for locus, position in chromosome:
                strand = (strand + self._rng.poisson((position - passed) / 100)) % 2
                alleles[locus], passed = strands[strand, locus], position
        return alleles

    def _grown(self, doses: Array) -> Looks:
        looks, start = {}, 0
        for trait, pathway in self.truth.pathways.items():
            looks[trait] = pathway.look(tuple(doses[start : start + len(pathway.loci)]))
            start += len(pathway.loci)
        for trait, cause in self.truth.others.items():
            looks[trait] = self._looks[trait][int(cause == SOIL and self._rng.random() < POOR_SOIL)]
        return tuple(looks[trait] for trait in self.traits)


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


def agrees(theory: Genetics, truth: Genetics) -> bool:
    """Whether it has the same rules, the same pathways and nearly the same map."""
    if theory.others != truth.others or list(theory.pathways) != list(truth.pathways):
        return False
    matches, start = [], 0  # for each trait, the ways to pair the true loci with the theory's
    for trait, pathway in truth.pathways.items():
        orders = theory.pathways[trait].orders_matching(pathway)
        matches.append([[start + locus for locus in order] for order in orders])
        start += len(pathway.loci)
    return any(
        _same_map(theory, truth, [locus for own in chosen for locus in own])
        for chosen in product(*matches)
    )


def _same_map(theory: Genetics, truth: Genetics, partner: list[int]) -> bool:
    """`partner` gives the theory's number for each true locus."""
    groups = {frozenset(locus for locus, _ in own) for own in theory.chromosomes}
    if groups != {frozenset(partner[locus] for locus, _ in own) for own in truth.chromosomes}:
        return False
    at = {locus: position for own in theory.chromosomes for locus, position in own}
    return all(
        abs(abs(at[partner[one]] - at[partner[other]]) - (there - here)) <= TOLERANCE
        for own in truth.chromosomes
        for (one, here), (other, there) in pairwise(own)
    )
