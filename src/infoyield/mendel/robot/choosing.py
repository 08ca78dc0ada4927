"""Which crosses to sow this season, and whether those sown so far fit the best theory.

Both rest on tables of the chance of a child's looks under each theory. `by_yield` chooses greedily
by expected information for the cost. It takes the information of n seeds to be
capacity (1 - exp(-n rate / capacity)), and imagines each bed's result before choosing the next.
`misfits` tests randomised quantile residuals against three of the fit check's alternatives.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy import special

from infoyield.arrays import Array, invert, log_floor, log_sum, normalised
from infoyield.checking import alternatives
from infoyield.checking.e_process import ALARM
from infoyield.mendel.genetics import SOIL, UNSEEN, Cross, Parent
from infoyield.mendel.robot.ideas import NonGeneticRule
from infoyield.mendel.robot.records import SLIP, Records, SelfedSeed, genotypes, lines_of, outer
from infoyield.mendel.robot.theories import Beliefs, Theory
from infoyield.planning import yield_curve

MOST_RIVALS = 24

BEDS = 3
"""Sowings in a season."""
SIZES = np.array([2, 4, 8, 16, 32, 64, 128])
STOCKS = 16
USUAL = 32
"""Seeds in a sowing that is chosen by chance."""
SOWING, SEASON = 6, 12
"""The costs of a sowing and of waiting a season, counted in plants."""
HOPELESS = 2e-5
"""Bits for each unit of cost, below which a cross is not worth sowing."""


@dataclass(frozen=True)
class Sowing:
    """`bits` are expected of it. If it is sown for the sake of a later cross, that is `enables`."""

    cross: Cross
    seeds: int
    bits: float = 0.0
    enables: Cross | None = None


def by_yield(
    beliefs: Beliefs,
    held: Sequence[Parent],
    tests: Mapping[Cross, int],
    records: Records,
    rng: np.random.Generator,
) -> list[Sowing]:
    """The most bits for the cost, one bed at a time. Crosses of hybrids that are not yet grown
    compete too, at the cost of a season; if one wins, its parents are sown."""
    lines = {tuple(sorted(parent.lines)) for parent in held}
    makers = {
        Parent((one.lines[0], other.lines[0]), one.looks): Cross(one, other)
        for one, other in combinations(records.founders, 2)
        if (one.lines[0], other.lines[0]) not in lines
    }
    crosses = [*_crosses_of([*held, *makers]), *tests]
    lacking = [
        [makers[p] for p in dict.fromkeys((c.mother, c.father)) if p in makers] for c in crosses
    ]
    costs = (
        SIZES
        + SOWING
        + np.array([[len(own) * (SOWING + SIZES[0]) + SEASON * bool(own)] for own in lacking])
    )
    possible = np.array([[tests.get(cross, SIZES[-1])] for cross in crosses]) >= SIZES
    weights, table = _rivals(beliefs, crosses, records)
    chosen: dict[Cross, Sowing] = {}
    taken, first = np.zeros(len(crosses), dtype=bool), 0.0
    while len(chosen) < BEDS:
        bits = _yields(weights, table) * ~taken[:, None] * possible
        index, size = np.unravel_index((bits / costs).argmax(), costs.shape)
        first = first or (bits / costs).max()
        if (bits / costs).max() < max(HOPELESS, first / 3):
            break
        for maker in lacking[index]:
            chosen.setdefault(maker, Sowing(maker, int(SIZES[0]), 0.0, crosses[index]))
        if not lacking[index]:
            chosen[crosses[index]] = Sowing(
                crosses[index], int(SIZES[size]), float(bits[index, size])
            )
        # Imagine its result, so that the next bed asks about something else.
        truth = table[index, weights.argmax()]
        imagined = log_floor(table[index] + 1e-4) @ rng.multinomial(
            SIZES[size], truth / truth.sum()
        )
        weights, taken[index] = normalised(log_floor(weights) + imagined), True
    return list(chosen.values())[:BEDS]


def _yields(weights: Array, table: Array) -> Array:
    """[cross, size]: a curve that starts at each cross's rate, and levels off at its capacity."""
    curve = yield_curve(weights, table, 1)
    rates, limits = np.asarray(curve.rate)[:, None], np.asarray(curve.capacity)[:, None] + 1e-12
    return limits * -np.expm1(-SIZES * rates / limits)


def exploring(records: Records) -> list[Sowing]:
    """With one theory there is no rival to test. So cross the lines that look least alike, of
    whose children that theory is least sure."""

    def alike(cross: Cross) -> int:
        return sum(a == b for a, b in zip(cross.mother.looks, cross.father.looks, strict=True))

    crosses = sorted((Cross(*pair) for pair in combinations(records.founders, 2)), key=alike)
    return [Sowing(cross, USUAL // 2) for cross in crosses[: BEDS - 1]]


def at_random(
    held: Sequence[Parent], tests: Mapping[Cross, int], rng: np.random.Generator
) -> list[Sowing]:
    crosses = [*_crosses_of(held), *tests]
    chosen = (crosses[index] for index in rng.choice(len(crosses), BEDS, replace=False))
    return [Sowing(cross, min(USUAL, tests.get(cross, USUAL))) for cross in chosen]


def progeny_tests(untested: Counter[Parent]) -> dict[Cross, int]:
    """The largest stocks of plants that could be selfed, and the seeds that each could give."""
    return {Cross(p, p): count for p, count in untested.most_common(STOCKS) if count >= SIZES[2]}


def _crosses_of(parents: Sequence[Parent]) -> list[Cross]:
    """Every pair, and each plant with itself. Lines are also crossed the other way round."""
    pairs = list(combinations_with_replacement(parents, 2))
    swapped = [(b, a) for a, b in pairs if a != b and not a.is_hybrid and not b.is_hybrid]
    return [Cross(*pair) for pair in pairs + swapped]


def misfits(beliefs: Beliefs, records: Records, rng: np.random.Generator) -> list[int]:
    """The traits on which the alternatives of the fit check beat the best theory.

    Looks are ordered from the least to the most expected, so that a surprise is an outlier.
    """
    best, failed = beliefs.theories[0], []
    for trait in range(len(best.ideas)):
        tally, names = records.tally((trait,)), _looks_of(records, trait)
        if not tally.crosses or len(records.seen(trait)) == 1:
            continue
        table = _expected(best, best.log_weights.argmax()[None], tally.crosses, records)[:, 0]
        chances = np.moveaxis(table, 1 + trait, 1).reshape(len(table), len(names), -1).sum(axis=2)
        chances = np.maximum(chances, SLIP**2) * (1 + 1e-9 * np.arange(len(names)))
        own = chances[np.arange(len(chances)), [names.index(look) for look in tally.looks[0]]]
        below = (chances * (chances < own[:, None])).sum(axis=1)
        rows = np.repeat(np.arange(len(own)), tally.counts.astype(int))
        shares = below[rows, None] + own[rows, None] * rng.random((len(rows), 16))
        scores = alternatives.NormalScores(
            special.ndtri(shares.clip(1e-300, 1 - 1e-9)), np.ones(len(rows))
        )
        codes = np.array([tally.crosses.index(cross) for cross in tally.crosses])[rows]
        log_ratios = np.hstack(
            [
                alternatives.outliers(scores),
                alternatives.by_group(scores, codes),
                alternatives.shape(scores),
            ]
        )
        if log_sum(log_ratios) - np.log(len(log_ratios)) >= ALARM:
            failed.append(trait)
    return failed


def _rivals(beliefs: Beliefs, crosses: Sequence[Cross], records: Records) -> tuple[Array, Array]:
    """Weights, and likelihoods [cross, rival, result], of the ways that the garden may be.

    All on which the best theory counts as right are one rival, so that no plants go on needless
    precision. Weights are flattened, since a doubt of 1% must be cleared up too.
    """
    weights, tables = [], []
    for rank, theory in enumerate(beliefs.theories[:MOST_RIVALS]):
        own = beliefs.chances[rank] * normalised(theory.log_weights)
        if not rank and own[beliefs.right].any():
            points = invert(own * beliefs.right, (np.arange(8) + 0.5) / 8)
            tables.append(_expected(theory, points, crosses, records).mean(axis=1, keepdims=True))
            weights.append([own[beliefs.right].sum()])
            own = own * ~beliefs.right
        if own.sum() > 1e-5:
            count = 24 if not rank else 4 if own.sum() > 0.02 else 1
            points, times = np.unique(
                invert(own, (np.arange(count) + 0.5) / count), return_counts=True
            )
            tables.append(_expected(theory, points, crosses, records))
            weights.append(own.sum() * times / count)
    table = np.concatenate(tables, axis=1)
    table = table.reshape(*table.shape[:2], -1)
    return normalised(0.7 * np.log(np.hstack(weights))), table[..., table.max(axis=(0, 1)) > 1e-10]


def _expected(theory: Theory, points: Array, crosses: Sequence[Cross], records: Records) -> Array:
    """The chance of a child's looks on some maps: [cross, map, *a look of each trait]."""
    names = [_looks_of(records, trait) for trait in range(len(theory.ideas))]
    shape = [len(own) if trait in theory.pathways else 1 for trait, own in enumerate(names)]
    table = np.zeros((len(crosses), len(points), math.prod(shape)))
    plain = [index for index, cross in enumerate(crosses) if not cross.mother.origin]
    table[plain] = _of_known_parents(theory, points, [crosses[i] for i in plain], names)
    for index in set(range(len(crosses))) - set(plain):
        table[index] = _of_selfing(theory, points, crosses[index], names, table.shape[2])
    table = table.reshape(*table.shape[:2], *shape)
    for trait, idea in enumerate(theory.ideas):
        if isinstance(idea, NonGeneticRule):
            axes = [len(own) if other == trait else 1 for other, own in enumerate(names)]
            table = table * _by_rule(idea, trait, crosses, records).reshape(-1, 1, *axes)
    return table


def _looks_of(records: Records, trait: int) -> list[str]:
    return [*records.seen(trait), UNSEEN]


def _of_known_parents(
    theory: Theory, points: Array, crosses: list[Cross], names: list[list[str]]
) -> Array:
    """[cross, map, looks of the inherited traits]."""
    codes, size = np.zeros((len(crosses), 1, 1), dtype=int), 1
    for trait, pathway in theory.pathways.items():
        places = np.array([names[trait].index(look) for look in pathway.table.flat])
        codes = outer(
            codes * len(names[trait]), places[genotypes(pathway, lines_of(crosses))], np.add
        )
        size *= len(names[trait])
    flat = (codes.reshape(len(crosses), -1) + size * np.arange(len(crosses))[:, None]).ravel()
    tables = [
        np.bincount(flat, np.tile(np.outer(own, own).ravel(), len(crosses)), size * len(crosses))
        for own in theory.maps.gametes[points]
    ]
    return np.reshape(tables, (len(points), len(crosses), size)).swapaxes(0, 1)


def _of_selfing(
    theory: Theory, points: Array, cross: Cross, names: list[list[str]], size: int
) -> Array:
    """[map, looks]. A theory that cannot explain the parents expects anything of their seed."""
    table = np.full((len(points), size), 1e-12)
    if theory.pathways:
        selfing, codes = SelfedSeed(theory.pathways, cross.mother), 0
        for trait, looks in zip(theory.pathways, zip(*selfing.looks, strict=True), strict=True):
            codes = codes * len(names[trait]) + np.array([names[trait].index(own) for own in looks])
        table[:, codes] += selfing.chances(points, np.arange(len(selfing.looks)))
    return table / table.sum(axis=1, keepdims=True)


def _by_rule(rule: NonGeneticRule, trait: int, crosses: Sequence[Cross], records: Records) -> Array:
    names = _looks_of(records, trait)
    if rule.family == SOIL:
        shares = records.soil_shares(trait)
        return np.array([[shares[look] for look in names]])
    pairs = [rule.looks(cross.mother.looks[trait], cross.father.looks[trait]) for cross in crosses]
    return np.array([[pair.count(look) / 2 for look in names] for pair in pairs])
