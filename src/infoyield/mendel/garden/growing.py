"""A garden: diploid genomes, crossovers, soil and weather."""

from collections.abc import Mapping

import numpy as np

from infoyield.arrays import Array
from infoyield.mendel.genes import SOIL, Genetics
from infoyield.mendel.plants import Cross, Looks, Parent
from infoyield.streams import stream

RUINED = 0.2
"""The share of sowings that the weather ruins."""
POOR_SOIL = 0.3
"""The share of plants that stand in soil which changes their look."""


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
