"""The robot's belief: ideas for each trait, and whole theories that join them on a map."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infoyield.arrays import Array, log_sum, normalised
from infoyield.mendel.genetics import CONSTANT, FACTORS, FAMILIES, Genetics, Pathway
from infoyield.mendel.robot import ideas
from infoyield.mendel.robot.ideas import Idea, NonGeneticRule
from infoyield.mendel.robot.maps import MOST_LOCI, Maps, maps
from infoyield.mendel.robot.records import Progeny, Records

MOST_THEORIES = 64
KEPT = 60
"""Ideas remembered for each trait."""
CLOSE = 8.5
"""In cM: a map this close to the truth is as good as right. It leaves room for the grid."""


class Trait:
    """The ideas held about one trait, each with the log of its prior times its evidence."""

    def __init__(self, index: int, records: Records) -> None:
        self.index, self._records = index, records
        self.scores: dict[Idea, float] = {NonGeneticRule(CONSTANT): 0.0}

    def log_prior(self, idea: Idea) -> float:
        founders, seen = self._records.founding(self.index), self._records.seen(self.index)
        return ideas.log_prior(idea, founders, len(seen))

    def _score(self, idea: Idea, looks: int) -> float:
        prior = ideas.log_prior(idea, self._records.founding(self.index), looks)
        if isinstance(idea, NonGeneticRule):
            return prior + self._records.log_likelihood(self.index, idea)
        fits = self._records.log_likelihoods({self.index: idea})
        return prior + float(log_sum(fits + maps(len(idea.loci)).log_priors))

    def reweigh(self) -> None:
        looks = len(self._records.seen(self.index))
        self.scores = {idea: self._score(idea, looks) for idea in self.scores}

    @property
    def ranked(self) -> list[Idea]:
        return sorted(self.scores, key=lambda idea: -self.scores[idea])

    def widen(self, most_loci: int) -> None:
        """Edit the best ideas, and the best of each size, until that finds none better."""
        founders, seen = self._records.founding(self.index), tuple(self._records.seen(self.index))
        known: dict[Hashable, Idea] = {ideas.identity(idea): idea for idea in self.scores}
        opened, tried = set[Idea](), set(self.scores)
        while waiting := [idea for idea in self._leaders() if idea not in opened]:
            opened.add(waiting[0])
            most = min(most_loci, max(self._usual_size + 1, len(set(founders))))
            for idea in ideas.edits(waiting[0], founders, seen, most):
                if idea not in tried and known.setdefault(ideas.identity(idea), idea) is idea:
                    self.scores[idea] = self._score(idea, len(seen))
                tried.add(idea)
        kept = {*self.ranked[:KEPT], *self._leaders()}
        self.scores = {
            i: s for i, s in self.scores.items() if i in kept or isinstance(i, NonGeneticRule)
        }

    @property
    def _usual_size(self) -> int:
        """The loci of the best pathway."""
        return next(filter(None, map(ideas.size, self.ranked)), 0)

    def _leaders(self) -> list[Idea]:
        """The ideas that are worth editing: the first one, those near the best, and the two best of
        each size."""
        ranked = self.ranked
        sizes = range(1, self._usual_size + 2)
        best = [idea for size in sizes for idea in [i for i in ranked if ideas.size(i) == size][:2]]
        near = [idea for idea in ranked[:4] if self.scores[idea] > self.scores[ranked[0]] - 4]
        return [NonGeneticRule(CONSTANT), *near, *best]


@dataclass(frozen=True, eq=False)
class Theory:
    """An idea for each trait. `log_weights` has an entry for each map of its loci."""

    ideas: tuple[Idea, ...]
    log_weights: Array

    @property
    def pathways(self) -> dict[int, Pathway]:
        return {t: idea for t, idea in enumerate(self.ideas) if isinstance(idea, Pathway)}

    @property
    def maps(self) -> Maps:
        return maps(sum(map(ideas.size, self.ideas)))


class Beliefs:
    """The likeliest theories, best first. `chances` leave out what the rest would have."""

    def __init__(self, traits: list[Trait], records: Records, progeny: Progeny) -> None:
        drafts, covered = _combinations(traits)
        theories = [
            Theory(own, _log_weights(own, traits, records) + progeny.log_likelihoods(own))
            for own in drafts
        ]
        chances = normalised(np.array([log_sum(theory.log_weights) for theory in theories]))
        order = np.argsort(-chances, kind="stable")
        self.theories, self.chances = [theories[i] for i in order], covered * chances[order]

    @cached_property
    def _estimate(self) -> tuple[int, Array, Array]:
        """For the best theory: its likeliest layout's best map, the mean distances given those
        linkage groups, and which maps are as good as that."""
        best = self.theories[0]
        weights, every = normalised(best.log_weights), best.maps
        grouping = int(np.bincount(every.groupings, weights).argmax())
        grouped = weights * (every.groupings == grouping)
        finite = np.where(np.isfinite(every.distances), every.distances, 0)
        means = np.einsum("m,mij->ij", grouped / grouped.sum(), finite)
        close = np.zeros(len(weights), dtype=bool)
        for order, same in _same_groups(best, grouping):
            gaps = np.abs(finite - means[np.ix_(order, order)]) * every.neighbours
            close |= same & (gaps <= CLOSE).all(axis=(1, 2))
        misses = np.where(grouped > 0, np.abs(finite - means).sum(axis=(1, 2)), np.inf)
        return int(misses.argmin()), means, close

    @property
    def right(self) -> Array:
        """The maps of the best theory on which `genetics` would count as right."""
        return self._estimate[2]

    @property
    def confidence(self) -> float:
        """The probability that `genetics` is right."""
        return float(self.chances[0] * normalised(self.theories[0].log_weights)[self.right].sum())

    def genetics(self, names: tuple[str, ...]) -> Genetics:
        best, (nearest, means, _) = self.theories[0], self._estimate
        chromosomes = tuple(
            tuple(zip(own, np.cumsum([0, *means[own[:-1], own[1:]]]).tolist(), strict=True))
            for own in map(list, best.maps.layouts[nearest])
        )
        pathways = {names[trait]: pathway for trait, pathway in best.pathways.items()}
        others = {
            n: i.family
            for n, i in zip(names, best.ideas, strict=True)
            if isinstance(i, NonGeneticRule)
        }
        return Genetics(pathways, others, chromosomes)

    def families(self, trait: int) -> dict[str, float]:
        """The probability of each family of ideas, for one trait."""
        found = dict.fromkeys(FAMILIES, 0.0)
        for theory, chance in zip(self.theories, self.chances / self.chances.sum(), strict=True):
            found[ideas.family(theory.ideas[trait])] += float(chance)
        return found

    @property
    def share_by_factors(self) -> float:
        """The chance that the next trait to be looked at is inherited through factors."""
        traits = range(len(self.theories[0].ideas))
        known = sum(self.families(trait)[FACTORS] for trait in traits)
        return (known + 1) / (len(traits) + len(FAMILIES))


def _same_groups(theory: Theory, grouping: int) -> list[tuple[list[int], Array]]:
    """For each exchange of loci that changes no prediction: the maps with these linkage groups."""
    orders, start = [list[int]()], 0
    for pathway in theory.pathways.values():
        own = [[start + i for i in order] for order in pathway.orders_matching(pathway)]
        orders = [before + order for before in orders for order in own]
        start += len(pathway.loci)
    linked = np.isfinite(theory.maps.distances)
    wanted = linked[np.argmax(theory.maps.groupings == grouping)]
    return [(order, (linked == wanted[np.ix_(order, order)]).all(axis=(1, 2))) for order in orders]


def _log_shares(chosen: tuple[Idea, ...]) -> float:
    """The log prior of these ideas' families. What share of traits obeys each family is unknown, so
    each trait teaches about the next."""
    return sum(math.lgamma(1 + count) for count in Counter(map(ideas.family, chosen)).values())


def _combinations(traits: list[Trait]) -> tuple[list[tuple[Idea, ...]], float]:
    """The likeliest choices of an idea for each trait, if the traits were inherited apart; and the
    share of all the probability that those hold."""
    drafts, covered = {tuple[Idea, ...](): 0.0}, 1.0
    for trait in traits:
        options = [
            (i, ideas.size(i), ideas.family(i))
            for i in [*trait.ranked[:24], NonGeneticRule(CONSTANT)]
        ]
        grown: dict[tuple[Idea, ...], float] = {}
        for draft, score in drafts.items():
            room = MOST_LOCI - sum(map(ideas.size, draft))
            before = Counter(map(ideas.family, draft))
            grown |= {
                (*draft, idea): score + trait.scores[idea] + math.log(1 + before[family])
                for idea, size, family in options
                if size <= room
            }
        shares = dict(zip(grown, normalised(np.array(list(grown.values()))), strict=True))
        kept = [
            d for d in sorted(grown, key=lambda d: -grown[d])[:MOST_THEORIES] if shares[d] > 1e-6
        ]
        drafts, covered = {d: grown[d] for d in kept}, covered * sum(shares[d] for d in kept)
    return list(drafts), covered


def _log_weights(chosen: tuple[Idea, ...], traits: list[Trait], records: Records) -> Array:
    pathways = {t: idea for t, idea in enumerate(chosen) if isinstance(idea, Pathway)}
    rest = sum(
        trait.log_prior(idea) if trait.index in pathways else trait.scores[idea]
        for trait, idea in zip(traits, chosen, strict=True)
    )
    priors = maps(sum(map(ideas.size, chosen))).log_priors
    return records.log_likelihoods(pathways) + priors + rest + _log_shares(chosen)
