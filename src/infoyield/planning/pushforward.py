"""The belief, carried through a function of its unknowns: how probable is the value of that
function at each of some truths, under each stratum? `coarea` has the method."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from infoyield.arrays import Array, invert, log, log_floor
from infoyield.inference.densities import PriorDensity
from infoyield.model.prior import Draws, pick
from infoyield.model.runs import Runs
from infoyield.planning.coarea import LevelSets, Map, Targets, choose_starts, jacobians, level_sets
from infoyield.planning.question import Question
from infoyield.streams import stream

STARTS = 64

Function = Callable[[int, Draws, int], Array]
"""Takes a stratum's index, some of its draws and their number; gives [draw, value]."""


class Unknowns:
    """A pool of one stratum's draws, as `points` [draw, coordinate] with mean 0 and sd 1.

    The first `own` coordinates are the continuous parameters. Any others are the shared nuisances
    at the levels of `run`: those that vary by a column and, with `experiment`, by experiment.
    """

    def __init__(
        self, question: Question, index: int, run: Runs | None, experiment: bool, size: int
    ) -> None:
        self.stratum, self._predictive = question.strata[index], question.predictives[index]
        self._run, self._experiment, stratum = run, experiment, self.stratum
        hidden = 0 if run is None else len(self._predictive.shared(experiment))
        whole = not (stratum.proposal or hidden or len(stratum.sample) > 2 * size)
        self._sample = sample = (
            stratum.sample.likely() if whole else stratum.draw(size, question.key)
        )
        self.own, self.weights = len(sample.points), sample.weights
        self._mean, self._root = np.zeros((self.own, 1)), np.eye(self.own)
        if self.own and len(stratum.posterior.runs):
            self._mean = sample.points @ sample.weights[:, None]
            spread = np.atleast_2d(np.cov(sample.points, aweights=sample.weights, ddof=0))
            self._root = np.linalg.cholesky(spread + np.diag(1e-24 + 1e-12 * np.diag(spread)))
        white = np.linalg.solve(self._root, sample.points - self._mean)
        self.points = np.vstack([white, *([sample.further_scores(hidden)] if hidden else [])]).T

    def _scores(self, points: Array) -> Array:
        return self._mean + self._root @ points.T[: self.own]

    def draws(self, points: Array, origins: Array) -> Draws:
        """Listed parameters keep the values of the pooled draws `origins`."""
        if self.own:
            prior, positions = self.stratum.hypothesis.prior, self.stratum.posterior.positions
            draws = prior.draws(self._scores(points), positions)[0]
        else:
            draws = pick(self._sample.draws, origins)
        if self._run is None:
            return draws
        pinned = self._predictive.pin(draws, self._run, points.T[self.own :], self._experiment)
        return {**draws, **{n: np.broadcast_to(v, len(points)) for n, v in pinned.items()}}

    def log_density(self, points: Array) -> Array:
        height = self.stratum.posterior.log_density(self._scores(points))
        hidden = PriorDensity().log_density(points.T[self.own :])
        return height + hidden + np.log(np.diag(self._root)).sum() - self.stratum.log_evidence

    def some(self, count: int) -> tuple[Array, Array]:
        """About so many of the draws, evenly spread, and their weights."""
        if self._sample.key is None:
            return invert(self.weights, (np.arange(count) + 0.5) / count), np.full(count, 1 / count)
        first = np.flatnonzero(self.weights > 0)[:count]
        return first, self.weights[first] / self.weights[first].sum()


@dataclass(frozen=True)
class Truths:
    """Draws from the whole belief. Truth i is draw `origins[i]` of the pool of `strata[i]`."""

    question: Question
    pools: list[Unknowns]
    strata: Array
    origins: Array
    weights: Array

    @staticmethod
    def of(
        question: Question, run: Runs | None, count: int, experiment: bool, size: int
    ) -> "Truths":
        """`count` of them, from pools of `size`. Light strata get more than their weight."""
        pools = [
            Unknowns(question, index, run, experiment, size)
            for index in range(len(question.strata))
        ]
        shares = np.sqrt(question.weights) / np.sqrt(question.weights).sum()
        counts = np.bincount(invert(shares, (np.arange(count) + 0.5) / count))
        parts = []
        for index in np.flatnonzero(counts):
            origins, weights = pools[index].some(counts[index])
            weights = weights * question.weights[index] / min(count * shares[index], 1)
            parts.append((np.full(len(origins), index), origins, weights))
        strata, origins, weights = map(np.concatenate, zip(*parts, strict=True))
        return Truths(question, pools, strata, origins, weights / weights.sum())


class Pushforward:
    """The function's values are compared in units of their spread over the belief; those that are
    `multiplicative` and always positive, as logarithms."""

    def __init__(
        self, truths: Truths, function: Function, resolution: float, multiplicative: Array | bool
    ) -> None:
        self.truths, self._function = truths, function
        pooled = [
            function(index, pool.draws(pool.points, np.arange(len(pool.points))), len(pool.points))
            for index, pool in enumerate(truths.pools)
        ]
        self._logged = multiplicative & ~np.any([(own <= 0).any(axis=0) for own in pooled], axis=0)
        self._pooled = [self._scaled(own) for own in pooled]
        pairs = zip(truths.strata, truths.origins, strict=True)
        values = np.array([self._pooled[index][origin] for index, origin in pairs])
        self.defined = np.isfinite(values).all(axis=1)
        gaps = np.abs(values - np.median(values[self.defined], axis=0))
        units = gaps + np.median(gaps[self.defined], axis=0) + 1e-3 * np.abs(values)
        units += 1e-3 * np.where(self._logged, 1, np.abs(values[self.defined]).mean(axis=0) / 1e3)
        self.targets = Targets(values, np.where(units > 0, units, 1), resolution)

    def _scaled(self, values: Array) -> Array:
        return np.where(self._logged, log_floor(values), values)

    def _map(self, index: int) -> Map:
        pool = self.truths.pools[index]
        return lambda points, origins: self._scaled(
            self._function(index, pool.draws(points, origins), len(points))
        )

    def slopes(self, index: int) -> Array:
        """The Jacobian at each truth of one stratum: [truth, value, coordinate]."""
        origins = self.truths.origins[mine := self.truths.strata == index]
        points = self.truths.pools[index].points[origins]
        return jacobians(self._map(index), points, origins, self.targets[mine])

    def level_sets(self, index: int, count: int = STARTS) -> LevelSets:
        """The draws of one stratum that give the same values as each truth, from `count` starts."""
        truths, pool = self.truths, self.truths.pools[index]
        mine = (truths.strata == index) & bool(pool.points.size)
        offsets = stream(*truths.question.key, "starts").random((len(mine), 1))
        # Pools share their random numbers, so a truth may have a twin in any of them.
        twins = truths.origins if pool.points.size else np.full(len(mine), -1)
        origins, shares = choose_starts(
            self._pooled[index],
            pool.weights,
            self.targets,
            twins,
            (np.arange(count) + offsets) / count,
        )
        density = pool.log_density if pool.own else None
        f = self._map(index)
        found = level_sets(f, pool.points[origins], origins, shares, self.targets, density)
        # Where no start reached a truth of this stratum, the truth itself must do.
        if (lost := mine & self.defined & (found.log_terms[0] == -np.inf).all(axis=1)).any():
            origins[lost] = truths.origins[lost, None]
            shares[lost] = pool.weights[origins[lost]] / count
            starts = pool.points[origins[lost]]
            again = level_sets(f, starts, origins[lost], shares[lost], self.targets[lost], density)
            found.points[lost], found.log_terms[:, lost] = again.points, again.log_terms
        return replace(found, log_terms=found.log_terms + log(truths.question.weights[index]))

    def given_parameters(self, index: int) -> LevelSets:
        """For the truths of one stratum, the same with only the shared nuisances unknown."""
        pool, mine = self.truths.pools[index], self.truths.strata == index
        whole = self._map(index)

        def f(hidden: Array, origins: Array) -> Array:
            return whole(np.hstack([pool.points[origins, : pool.own], hidden]), origins)

        origins = np.repeat(self.truths.origins[mine, None], STARTS, axis=1)
        drawn = np.arange(origins.size).reshape(origins.shape) + 1 + origins[0, 0]
        starts = pool.points[drawn % len(pool.points), pool.own :]
        found = level_sets(
            f, starts, origins, np.full(origins.shape, 1 / STARTS), self.targets[mine]
        )
        if (lost := (found.log_terms[0] == -np.inf).all(axis=1)).any():
            starts = pool.points[origins[lost], pool.own :]
            again = level_sets(
                f, starts, origins[lost], found.shares[lost], self.targets[mine][lost]
            )
            found.log_terms[:, lost] = again.log_terms - np.log(2 * STARTS)
        return found
