"""What theories expect of crosses: tables that the planner and the fit check can use."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from infoyield.arrays import Array, invert, log_sum, normalised
from infoyield.checking import wagers
from infoyield.checking.bettors import ALARM
from infoyield.mendel.genes import SOIL, UNSEEN
from infoyield.mendel.plants import Cross
from infoyield.mendel.robot.ideas import Rule
from infoyield.mendel.robot.progeny import SelfedSeed
from infoyield.mendel.robot.records import SLIP, Records, genotypes, lines_of, outer
from infoyield.mendel.robot.theories import Beliefs, Theory

MOST_RIVALS = 24


def _looks_of(records: Records, trait: int) -> list[str]:
    return [*records.seen(trait), UNSEEN]


def expected(theory: Theory, points: Array, crosses: Sequence[Cross], records: Records) -> Array:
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
        if isinstance(idea, Rule):
            axes = [len(own) if other == trait else 1 for other, own in enumerate(names)]
            table = table * _by_rule(idea, trait, crosses, records).reshape(-1, 1, *axes)
    return table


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


def _by_rule(rule: Rule, trait: int, crosses: Sequence[Cross], records: Records) -> Array:
    names = _looks_of(records, trait)
    if rule.family == SOIL:
        shares = records.soil_shares(trait)
        return np.array([[shares[look] for look in names]])
    pairs = [rule.looks(cross.mother.looks[trait], cross.father.looks[trait]) for cross in crosses]
    return np.array([[pair.count(look) / 2 for look in names] for pair in pairs])


def rivals(beliefs: Beliefs, crosses: Sequence[Cross], records: Records) -> tuple[Array, Array]:
    """Weights, and likelihoods [cross, rival, result], of the ways that the garden may be.

    All on which the best theory counts as right are one rival, so that no plants go on needless
    precision. Weights are flattened, since a doubt of 1% must be cleared up too.
    """
    weights, tables = [], []
    for rank, theory in enumerate(beliefs.theories[:MOST_RIVALS]):
        own = beliefs.chances[rank] * normalised(theory.log_weights)
        if not rank and own[beliefs.right].any():
            points = invert(own * beliefs.right, (np.arange(8) + 0.5) / 8)
            tables.append(expected(theory, points, crosses, records).mean(axis=1, keepdims=True))
            weights.append([own[beliefs.right].sum()])
            own = own * ~beliefs.right
        if own.sum() > 1e-5:
            count = 24 if not rank else 4 if own.sum() > 0.02 else 1
            points, times = np.unique(
                invert(own, (np.arange(count) + 0.5) / count), return_counts=True
            )
            tables.append(expected(theory, points, crosses, records))
            weights.append(own.sum() * times / count)
    table = np.concatenate(tables, axis=1)
    table = table.reshape(*table.shape[:2], -1)
    return normalised(0.7 * np.log(np.hstack(weights))), table[..., table.max(axis=(0, 1)) > 1e-10]


def misfits(beliefs: Beliefs, records: Records, rng: np.random.Generator) -> list[int]:
    """The traits on which the bettors of the fit check beat the best theory.

    Looks are ordered from the least to the most expected, so that a surprise is an outlier.
    """
    best, failed = beliefs.theories[0], []
    for trait in range(len(best.ideas)):
        tally, names = records.tally((trait,)), _looks_of(records, trait)
        if not tally.crosses or len(records.seen(trait)) == 1:
            continue
        table = expected(best, best.log_weights.argmax()[None], tally.crosses, records)[:, 0]
        chances = np.moveaxis(table, 1 + trait, 1).reshape(len(table), len(names), -1).sum(axis=2)
        chances = np.maximum(chances, SLIP**2) * (1 + 1e-9 * np.arange(len(names)))
        own = chances[np.arange(len(chances)), [names.index(look) for look in tally.looks[0]]]
        below = (chances * (chances < own[:, None])).sum(axis=1)
        rows = np.repeat(np.arange(len(own)), tally.counts.astype(int))
        shares = below[rows, None] + own[rows, None] * rng.random((len(rows), 16))
        scores = wagers.Scores(special.ndtri(shares.clip(1e-300, 1 - 1e-9)), np.ones(len(rows)))
        codes = np.array([tally.crosses.index(cross) for cross in tally.crosses])[rows]
        paid = np.hstack(
            [wagers.outliers(scores), wagers.by_group(scores, codes), wagers.shape(scores)]
        )
        if log_sum(paid) - np.log(len(paid)) >= ALARM:
            failed.append(trait)
    return failed
