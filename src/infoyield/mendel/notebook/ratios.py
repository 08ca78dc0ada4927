"""The ratios that one genetic theory, at its own map distances, expects of a cross.

Genomes are arrays [genome, strand, locus], each with a chance.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from infoyield.arrays import Array
from infoyield.mendel.genes import Genetics, Pathway
from infoyield.mendel.plants import Cross
from infoyield.mendel.robot.maps import patterns


def shares(genetics: Genetics, cross: Cross, traits: Sequence[str]) -> dict[str, dict[str, float]]:
    """The chance of each look among the children, for each trait that has loci. There are none
    if the theory cannot explain the parents. `traits` names a plant's looks."""
    if not genetics.loci:
        return {}
    genomes, chances = _children(genetics, cross, traits)
    found: dict[str, dict[str, float]] = {}
    for trait, pathway, places in _genotypes(genetics, genomes):
        for place, chance in enumerate(np.bincount(places, chances).tolist()):
            if chance:
                own, look = found.setdefault(trait, {}), str(pathway.table.flat[place])
                own[look] = own.get(look, 0.0) + chance
    return found


def _genotypes(genetics: Genetics, genomes: Array) -> Iterator[tuple[str, Pathway, Array]]:
    """For each trait, each genome's place in the flat table of its pathway."""
    doses = iter(genomes.sum(axis=1).T)
    for trait, pathway in genetics.pathways.items():
        own = [next(doses) for _ in pathway.loci]
        yield trait, pathway, np.asarray(np.ravel_multi_index(own, pathway.table.shape))


def _children(genetics: Genetics, cross: Cross, traits: Sequence[str]) -> tuple[Array, Array]:
    if cross.mother.origin:  # a stock of look-alikes, each selfed
        mothers, weights = _children(genetics, cross.mother.origin, traits)
        for trait, pathway, places in _genotypes(genetics, mothers):
            weights *= pathway.table.ravel()[places] == cross.mother.looks[traits.index(trait)]
        mothers = fathers = mothers[weights > 0]
        weights = weights[weights > 0] / weights.sum()
    else:
        lines = np.array([locus.carriers for _, locus in genetics.loci]).T
        mothers, fathers = (lines[None, list(own.lines)] for own in (cross.mother, cross.father))
        weights = np.ones(1)
    loci = len(genetics.loci)
    strands, each = patterns(loci), np.full(2**loci, 0.5 ** len(genetics.chromosomes))
    for chromosome in genetics.chromosomes:
        for (one, here), (other, there) in pairwise(chromosome):
            crossed = -np.expm1((here - there) / 50) / 2  # Haldane's map function
            each *= np.where(strands[one] == strands[other], 1 - crossed, crossed)
    eggs, pollen = (own[:, strands.T, np.arange(loci)] for own in (mothers, fathers))
    genomes = np.stack(np.broadcast_arrays(eggs[:, :, None], pollen[:, None]), axis=-2)
    return genomes.reshape(-1, 2, loci), np.outer(weights, np.outer(each, each)).ravel()
