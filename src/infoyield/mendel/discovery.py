"""Set the robot to work in a garden, and write down what happens.

Beside each bed go the ratios that the best theory expects. Those come from enumerating the gametes,
with Haldane's map function. Genomes are arrays [genome, strand, locus], each with a chance.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

import numpy as np

from infoyield.arrays import Array
from infoyield.mendel.accounts import account
from infoyield.mendel.garden import agrees
from infoyield.mendel.garden import garden as plant
from infoyield.mendel.genetics import SOIL, Cross, Genetics, Looks, Pathway
from infoyield.mendel.notebook.entries import Bed, Discovery, Page, Stop, Total
from infoyield.mendel.robot.choosing import Sowing
from infoyield.mendel.robot.ideas import NonGeneticRule
from infoyield.mendel.robot.maps import patterns
from infoyield.mendel.robot.theories import Beliefs
from infoyield.mendel.robot.working import MOST_PLANTS, Robot, Season, Strategy
from infoyield.progress import steps


def discover(garden: str = "random", *, seed: int = 0, strategy: Strategy = "planned") -> Discovery:
    """Run the robot in the named garden until it stops, and judge its theory."""
    plot = plant(garden, seed)
    robot, traits = Robot(plot, strategy, seed), plot.traits
    allowance = steps("Seeds sown, of the most allowed", range(MOST_PLANTS))
    pages: list[Page] = []
    grown: dict[Cross, Counter[Looks]] = defaultdict(Counter)
    before = robot.beliefs
    for season in robot.seasons():
        beds = tuple(_bed(*result, before, traits) for result in season.results)
        pages.append(_page(len(pages), season, beds, robot.plants, traits))
        before = season.beliefs
        for sowing, children in season.results:
            grown[sowing.cross].update(children)
            list(islice(allowance, sowing.seeds))  # moves the progress bar on
    theory = robot.beliefs.genetics(traits)
    is_right = agrees(theory, plot.truth)
    return Discovery(
        title=f"RoboMendel in the simulated garden '{garden}', seed {seed}",
        garden=garden,
        seed=seed,
        strategy=strategy,
        solved=robot.is_sure and is_right,
        declared=robot.is_sure,
        agrees=is_right,
        stopped=_stop(robot),
        plants=robot.plants,
        seasons=len(pages) - 1,
        theory=account(theory, traits),
        truth=account(plot.truth, traits),
        share_by_factors=robot.beliefs.share_by_factors,
        founders={line.name: dict(zip(traits, line.looks, strict=True)) for line in plot.founders},
        pages=tuple(pages),
        totals=tuple(
            Total(cross.name, tuple(kinds.most_common()), _expected(robot.beliefs, cross, traits))
            for cross, kinds in grown.items()
            if kinds
        ),
    )


def _stop(robot: Robot) -> Stop:
    if robot.is_sure:
        return "sure"
    return "out of plants" if robot.plants >= MOST_PLANTS else "out of crosses"


def _page(
    number: int, season: Season, beds: tuple[Bed, ...], plants: int, traits: tuple[str, ...]
) -> Page:
    beliefs = season.beliefs
    return Page(
        season=number,
        plants=plants,
        beds=beds,
        surprises=tuple(traits[index] for index in season.misfits),
        theory=account(beliefs.genetics(traits), traits),
        confidence=beliefs.confidence,
        families={trait: beliefs.families(index) for index, trait in enumerate(traits)},
    )


def _bed(sowing: Sowing, children: list[Looks], before: Beliefs, traits: tuple[str, ...]) -> Bed:
    columns = zip(traits, zip(*children, strict=True), strict=False)
    looks = {trait: dict(Counter(column).most_common()) for trait, column in columns}
    enables = sowing.enables.name if sowing.enables else None
    expected = _expected(before, sowing.cross, traits)
    of_stock = sowing.cross.mother.origin is not None
    return Bed(sowing.cross.name, sowing.seeds, sowing.bits, enables, looks, expected, of_stock)


def _expected(
    beliefs: Beliefs, cross: Cross, traits: tuple[str, ...]
) -> dict[str, dict[str, float]]:
    found = shares(beliefs.genetics(traits), cross, traits)
    for index, idea in enumerate(beliefs.theories[0].ideas):
        if isinstance(idea, NonGeneticRule) and idea.family != SOIL:
            pair = idea.looks(cross.mother.looks[index], cross.father.looks[index])
            found[traits[index]] = {look: pair.count(look) / 2 for look in pair}
    return {trait: found[trait] for trait in traits if trait in found}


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
