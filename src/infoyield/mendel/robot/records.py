"""What the robot has seen, and its likelihood under each idea, on each map of the loci.

The likelihood is a sum over the gametes of both parents. `Records` has the crosses of lines and of
their hybrids, whose genotypes an idea fixes. `Progeny` has the progeny tests, which self children
of hybrids, and so sums over those plants' genotypes too. Each such plant gives one seed, so given
their parents' cross and looks the seedlings are independent.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from infoyield.arrays import Array
from infoyield.mendel.genetics import SOIL, UNSEEN, Cross, Looks, Parent, Pathway
from infoyield.mendel.robot.ideas import Idea, NonGeneticRule
from infoyield.mendel.robot.maps import maps, patterns

SLIP = 1e-4
"""The chance that every idea allows for a look that it rules out, so that none is beyond repair."""
REMEMBERED = 2000


@dataclass(frozen=True)
class Tally:
    """Distinct results: the parents' `lines`, [result, parent, strand], and the looks in some
    traits, [trait, result]."""

    crosses: list[Cross]
    lines: Array
    looks: Array
    counts: Array


class Records:
    """The looks of every plant whose parents are lines or hybrids of two lines."""

    def __init__(self, founders: Sequence[Parent]) -> None:
        self.founders = tuple(founders)
        self._sowings: list[Counter[tuple[Cross, Looks]]] = []
        self._seen = [Counter(looks) for looks in zip(*(f.looks for f in founders), strict=True)]
        self._tallies: dict[tuple[tuple[int, ...], int], Tally] = {}
        self._known: dict[Hashable, tuple[int, Array]] = {}

    def add(self, cross: Cross, children: Sequence[Looks]) -> None:
        if children:
            self._sowings.append(Counter((cross, looks) for looks in children))
            for seen, looks in zip(self._seen, zip(*children, strict=True), strict=True):
                seen.update(looks)
            self._tallies.clear()

    def founding(self, trait: int) -> tuple[str, ...]:
        return tuple(founder.looks[trait] for founder in self.founders)

    def seen(self, trait: int) -> Counter[str]:
        return self._seen[trait]

    def tally(self, traits: tuple[int, ...], start: int = 0) -> Tally:
        """Of the sowings from `start` on."""
        if (traits, start) not in self._tallies:
            found: Counter[tuple[Cross, Looks]] = Counter()
            for sowing in self._sowings[start:]:
                for (cross, looks), count in sowing.items():
                    found[cross, tuple(looks[trait] for trait in traits)] += count
            crosses, counts = [cross for cross, _ in found], np.array(list(found.values()), "f4")
            shown = np.array([own for _, own in found], dtype=str).reshape(-1, len(traits)).T
            self._tallies[traits, start] = Tally(crosses, lines_of(crosses), shown, counts)
        return self._tallies[traits, start]

    def soil_shares(self, trait: int) -> dict[str, float]:
        """The next plant's look, if the soil decides: each look so far, or a new one."""
        counts = self.seen(trait) + Counter({UNSEEN: 1})
        return {look: count / counts.total() for look, count in counts.items()}

    def log_likelihood(self, trait: int, rule: NonGeneticRule) -> float:
        if rule.family == SOIL:
            # The product of `soil_shares`, plant by plant. A soil that does nothing is no cause,
            # so the idea expects a second look, in at least a tenth of the plants.
            counts = np.array(list(self.seen(trait).values()))
            whole = special.gammaln(counts).sum() - special.gammaln(counts.sum() + 1)
            return float(whole + (len(counts) == 1) * counts.sum() * np.log(0.9))
        tally = self.tally((trait,))
        chances = [
            rule.looks(cross.mother.looks[trait], cross.father.looks[trait]).count(look) / 2
            for cross, look in zip(tally.crosses, tally.looks[0], strict=True)
        ]
        return float(tally.counts @ np.log(np.maximum(chances, SLIP)))

    def log_likelihoods(self, pathways: Mapping[int, Pathway]) -> Array:
        """Of these traits together, on each map of their loci. Only new sowings are worked out."""
        key, loci = tuple(pathways.items()), sum(len(own.loci) for own in pathways.values())
        start, total = self._known.pop(key, None) or (0, np.zeros(len(maps(loci).layouts)))
        if loci and start < len(self._sowings):
            total = total + _on_maps(list(pathways.values()), self.tally(tuple(pathways), start))
        self._known[key] = len(self._sowings), total
        if len(self._known) > REMEMBERED:
            del self._known[next(iter(self._known))]
        return total


def _on_maps(pathways: list[Pathway], tally: Tally) -> Array:
    rows = np.arange(len(tally.counts))[:, None, None]
    joint: Array = np.ones(rows.shape, "f4")
    for pathway, looks in zip(pathways, tally.looks, strict=True):
        fits = np.where(pathway.table.ravel() == looks[:, None], 1, SLIP).astype("f4")
        joint = outer(joint, fits[rows, genotypes(pathway, tally.lines)], np.multiply)
    pairs = maps(sum(len(pathway.loci) for pathway in pathways)).pairs
    return np.log(pairs @ _folded(joint)) @ tally.counts


def _folded(values: Array) -> Array:
    """From [row, pattern, pattern] to [pair of patterns, row], with mirror images added up."""
    half = values.shape[1] // 2
    values = (values + values[:, ::-1])[:, :half]
    return (values + values[:, :, ::-1])[:, :, :half].reshape(len(values), half * half).T


def lines_of(crosses: Sequence[Cross]) -> Array:
    """The line that each of the parents' strands comes from: [cross, parent, strand]."""
    lines = [(cross.mother.lines, cross.father.lines) for cross in crosses]
    return np.array(lines, dtype=int).reshape(-1, 2, 2)


def genotypes(pathway: Pathway, lines: Array) -> Array:
    """A child's place in the pathway's flat table: [cross, mother's pattern, father's pattern]."""
    gametes = np.zeros((len(lines), 2, 2 ** len(pathway.loci)), dtype=int)
    for locus, strands in zip(pathway.loci, patterns(len(pathway.loci)), strict=True):
        gametes = 3 * gametes + np.array(locus.carriers)[lines][:, :, strands]
    return gametes[:, 0, :, None] + gametes[:, 1, None, :]


def outer(first: Array, second: Array, combine: np.ufunc) -> Array:
    """Two arrays by the patterns of different loci, as one by the patterns of them all."""
    both = combine(first[:, :, None, :, None], second[:, None, :, None, :])
    return both.reshape(len(both), both.shape[1] * both.shape[2], -1)


class SelfedSeed:
    """The seedlings of such plants as `parent`, under some pathways. `looks` lists what they may
    show in those traits. A *strand* is a gamete's alleles, as the bits of a number."""

    def __init__(self, pathways: Mapping[int, Pathway], parent: Parent) -> None:
        assert parent.origin
        loci = [locus for pathway in pathways.values() for locus in pathway.loci]
        self._maps, bits = maps(len(loci)), patterns(len(loci))
        every = np.arange(2 ** len(loci))
        doses, shown, start = bits[:, :, None] + bits[:, None, :], [], 0
        for pathway in pathways.values():
            shown.append(pathway.table[tuple(doses[start : start + len(pathway.loci)])].ravel())
            start += len(pathway.loci)
        numbers: dict[Looks, int] = {}
        by_strands = [
            numbers.setdefault(own, len(numbers))
            for own in zip(*(s.tolist() for s in shown), strict=True)
        ]
        table, self.looks = np.reshape(by_strands, (len(every), -1)), list(numbers)
        lines = 2 ** np.arange(len(loci))[::-1] @ np.array([locus.carriers for locus in loci])
        parents = (parent.origin.mother.lines, parent.origin.father.lines)
        eggs, pollen = (_gametes(lines[first], lines[second], every) for first, second in parents)
        fits = table[np.ix_(eggs, pollen)] == numbers.get(tuple(parent.looks[t] for t in pathways))
        pairs = np.minimum.outer(eggs, pollen) * len(every) + np.maximum.outer(eggs, pollen)
        states = np.unique(pairs[fits])
        self._priors = _folded((pairs == states[:, None, None]).astype("f4"))
        strands = _gametes(states[:, None] // len(every), states[:, None] % len(every), every)
        self._results = table[strands[:, :, None], strands[:, None, :]]

    def chances(self, points: Array | slice, results: Array) -> Array:
        """[map, result], for results that are positions in `looks`. All are 0 if the pathways
        cannot give the parent itself."""
        pairs = self._maps.pairs[points]
        if not len(self._results):
            return np.zeros((len(pairs), len(results)))
        found = (self._results[:, None] == results[:, None, None]).astype("f4")
        given = pairs @ _folded(found.reshape(-1, *found.shape[2:]))
        weights = pairs @ self._priors
        joint = np.einsum("ms,msr->mr", weights, given.reshape(len(pairs), -1, len(results)))
        return joint / weights.sum(axis=1, keepdims=True)


def _gametes(first: Array, second: Array, every: Array) -> Array:
    return (first & ~every) | (second & every)


class Progeny:
    """The plants that could be tested, and the tests so far."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self.untested: Counter[Parent] = Counter()
        self._tests: list[tuple[Parent, Counter[Looks]]] = []
        self._known: dict[tuple[Idea, ...], tuple[int, Array | float]] = {}

    def add(self, parent: Parent, seedlings: Sequence[Looks]) -> None:
        self.untested[parent] -= len(seedlings)
        if seedlings:
            self._tests.append((parent, Counter(seedlings)))

    def log_likelihoods(self, ideas: tuple[Idea, ...]) -> Array | float:
        """On each map. Only new tests are worked out."""
        start, total = self._known.get(ideas, (0, 0.0))
        for parent, seedlings in self._tests[start:]:
            total = total + self._of_test(ideas, parent, seedlings)
        if self._tests:
            self._known[ideas] = len(self._tests), total
        return total

    def _of_test(self, ideas: tuple[Idea, ...], parent: Parent, seedlings: Counter[Looks]) -> Array:
        named = [self._as_known(looks) for looks in seedlings]
        chances = np.ones((1, len(named)))
        for (trait, idea), (column, looks) in product(enumerate(ideas), enumerate(named)):
            if isinstance(idea, NonGeneticRule) and idea.family == SOIL:
                chances[0, column] *= self._records.soil_shares(trait)[looks[trait]]
            elif isinstance(idea, NonGeneticRule):
                chances[0, column] *= max(looks[trait] == parent.looks[trait], SLIP)
        if pathways := {t: idea for t, idea in enumerate(ideas) if isinstance(idea, Pathway)}:
            selfing = SelfedSeed(pathways, parent)
            places = {looks: place for place, looks in enumerate(selfing.looks)}
            results = np.array([places.get(tuple(own[t] for t in pathways), -1) for own in named])
            chances = chances * np.maximum(selfing.chances(slice(None), results), SLIP**2)
        return np.log(chances) @ np.array(list(seedlings.values()))

    def _as_known(self, looks: Looks) -> Looks:
        seen = self._records.seen
        return tuple(look if look in seen(trait) else UNSEEN for trait, look in enumerate(looks))
