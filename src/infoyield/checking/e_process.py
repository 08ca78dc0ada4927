"""MERGED

The bettors of the fit check, and what each has won.

A bettor's wealth is its wager's payout averaged over the draws. That is the Bayes factor of an
alternative, fixed in advance, against the study's own hypotheses together. It starts at 1, needs
no order of the rows, and grows on average only if every hypothesis is wrong. The same holds for
the bettors' weighted mean, the evidence: so a true study reaches 20 at most one time in 20.

The mean of heavy-tailed payouts, truncated as in importance sampling (Ionides 2008).

One draw in a million may decide the plain mean of a payout W, and so the seed would decide the
verdict. What is estimated instead is the largest e for which the mean of min(W, TRUNCATION e) is at
least e. That is never above the mean of W, so it raises no more false alarms. It reaches a level
just when the mean of W, cut off at TRUNCATION times that level, does: and that is the mean of a
bounded quantity, whose error can be told.

The evidence against a study, by sequential Monte Carlo testing: the draws are made four times as
many until the bettors' mean payout lies clearly on one side of the alarm.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from infoyield.arrays import Array, log_sum, power_of_two, row_codes
from infoyield.checking import alternatives
from infoyield.checking.alternatives import NormalScores
from infoyield.checking.residuals import Drawn, QuantileResiduals, arranged, quantile_residuals
from infoyield.inference import Belief
from infoyield.model.design_space.factors import EXPERIMENT
from infoyield.model.runs import Runs
from infoyield.streams import Key

TRUNCATION = 128
CLEAR = 4.0
"""Standard errors."""
MOST_ERROR = 0.6
"""The largest relative error that is assumed unseen, so that a long table can do with few draws."""


def truncated_mean(log_values: Array) -> float:
    """The logarithm of e."""
    sums = np.logaddexp.accumulate(np.sort(log_values))[::-1]
    rest = np.arange(len(log_values), 0, -TRUNCATION)  # with 0, 1, 2, ... of the values cut off
    return float((sums[: len(rest)] - np.log(rest)).min())


def is_clear_of(log_level: float, log_values: Array) -> bool:
    """Whether further draws would surely leave e on the same side of the level. A tail that no
    draw has reached shows in no error, so allow for the most that a mean at the level can have."""
    cut = np.minimum(log_values - log_level, np.log(TRUNCATION))
    log_mean = log_sum(cut) - np.log(len(cut))
    error = np.exp(cut - log_mean).std(ddof=1) / np.sqrt(len(cut))
    unseen = min(np.sqrt(TRUNCATION / len(cut)), MOST_ERROR)
    return bool(abs(log_mean) > CLEAR * max(error, unseen))


ALARM = float(np.log(20))
"""The log evidence at which the verdict is a misfit."""
Kind = Literal["shift", "spread", "shape", "outliers", "group", "curve", "drift", "prior"]
MOST_CROSSED = 12
"""So many factors are taken in pairs too."""
ONE_PLACE = 0.1
"""The share of a stake on offsets that goes on just one place being off."""
WAVES = 8
"""The cosines along a numeric factor from which a missed curve is built."""
NUISANCE_WEIGHT = 0.3
"""The stake on a nuisance's own values, beside 1 on an outcome."""

_Alternative = tuple[Kind, str | None, Array | None, Array]
"""The `kind`, `column` and `places` of a bet, and its log payout at each draw."""


@dataclass(frozen=True)
class BayesFactor:
    """One wager and its log `payouts` at each draw. `stake` is its share of the evidence. It looked
    at `rows` of the runs. If it compared them, `places` says by what: their values of `column`,
    their experiments or their order."""

    outcome: str
    kind: Kind
    column: str | None
    rows: Array
    places: Array | None
    stake: float
    payouts: Array

    @property
    def name(self) -> tuple[str, Kind, str | None]:
        return self.outcome, self.kind, self.column

    @cached_property
    def log_wealth(self) -> float:
        return truncated_mean(self.payouts)


def log_mixture(bets: list[BayesFactor]) -> Array:
    """The log of the payouts at each draw, weighted by their stakes. A stake that found nothing to
    bet on keeps its value."""
    idle = max(1 - sum(bet.stake for bet in bets), 1e-300)
    paid = log_sum(np.array([np.log(bet.stake) + bet.payouts for bet in bets]), axis=0)
    return np.asarray(np.logaddexp(np.log(idle), paid))


def bayes_factors(belief: Belief, found: QuantileResiduals) -> list[BayesFactor]:
    """Every bet that these runs allow: on each outcome, each nuisance and the priors."""
    placed, order = [], found.rows.order
    stakes = {name: 1 if name in found.fits else NUISANCE_WEIGHT for name in found.scores}
    for outcome, values in found.scores.items():
        if len(rows := np.flatnonzero(~np.isnan(values[:, 0]))):
            counts = found.counts(outcome)[rows]
            scores, odds = (
                NormalScores(values[rows], counts),
                NormalScores(found.odds[outcome][rows], counts),
            )
            for stake, family in _families(scores, odds, found.runs[rows], order[rows]):
                share = stake / max(len(family), 1) * stakes[outcome] / sum(stakes.values())
                placed += [
                    BayesFactor(outcome, kind, column, rows, places, share, payouts)
                    for kind, column, places, payouts in family
                ]
    if belief.judging.total == belief.runs.total:  # else earlier runs have shaped the priors
        payouts = np.hstack([_wider_priors(drawn) for drawn in found.drawn])
        placed.append(BayesFactor("", "prior", None, order[:0], None, 0.03, payouts))
    return placed


def _families(
    scores: NormalScores, odds: NormalScores, runs: Runs, order: Array
) -> Iterator[tuple[float, list[_Alternative]]]:
    """Each family of wagers on one outcome, with a stake that they share evenly."""
    yield 0.2, [("shift", None, None, alternatives.shift(scores))]
    yield 0.08, [("spread", None, None, alternatives.spread(scores))]
    wild = alternatives.outliers(scores)
    wild = _mixed(wild, alternatives.strays(odds), 0.5) if odds.values.any() else wild
    yield 0.1, [("outliers", None, None, wild)]
    yield 0.06, [("shape", None, None, alternatives.shape(scores))]
    first, codes = runs.experiments()
    if 1 < len(first) < scores.total:
        yield 0.2, [("group", None, codes, _groups(scores, codes))]
    varied = {n: c for n, c in runs.settings.items() if n != EXPERIMENT and (c != c[0]).any()}
    waves = {name: _waves(column) for name, column in varied.items()}
    curves: list[_Alternative] = [
        ("curve", n, c, _curve(scores, c, waves[n])) for n, c in varied.items()
    ]
    if len(waves) > 1:
        curves.append(
            ("curve", None, codes, alternatives.smooth(scores, _crossed(list(waves.values()))))
        )
    yield 0.13, curves
    groups = {n: c for n, c in runs.groups.items() if (c != c[0]).any()}
    yield 0.1, [("group", n, c, _groups(scores, _codes(c))) for n, c in groups.items()]
    yield (
        0.06,
        [
            ("spread", name, column, alternatives.spread_by_group(scores, bins(column, 3)))
            for name, column in (varied | groups).items()
        ],
    )
    if np.ptp(order):
        yield 0.04, [("drift", None, order, alternatives.smooth(scores, _waves(order)[:, :4]))]


def _groups(scores: NormalScores, codes: Array) -> Array:
    return _mixed(
        alternatives.by_group(scores, codes), alternatives.one_group(scores, codes), ONE_PLACE
    )


def _curve(scores: NormalScores, column: Array, waves: Array) -> Array:
    """Where a factor has more levels than its waves can tell apart, a few may be off alone."""
    payouts, codes = alternatives.smooth(scores, waves), _codes(column)
    if codes.max() < waves.shape[1]:
        return payouts
    alone = alternatives.one_group(scores, codes, ordered=column.dtype.kind != "U")
    return _mixed(payouts, alone, ONE_PLACE)


def _mixed(payouts: Array, others: Array, share: float) -> Array:
    """The log payouts, with a `share` of the stake moved to another wager."""
    return np.asarray(np.logaddexp(np.log1p(-share) + payouts, np.log(share) + others))


def _codes(column: Array) -> Array:
    return row_codes([column], len(column))[1]


def bins(column: Array, count: int) -> Array:
    """A number's bin, among so many with equally many distinct values; or a label's number."""
    codes = _codes(column)
    return codes if column.dtype.kind == "U" else codes * count // (codes.max() + 1)


def _waves(column: Array) -> Array:
    """Functions of a factor, [run, function], of which the smoother are the larger."""
    codes = _codes(column)
    levels = codes.max() + 1
    orders = np.arange(min(levels, 4 * WAVES if column.dtype.kind == "U" else WAVES))
    waves = np.cos(np.pi * (codes[:, None] + 0.5) / levels * orders)
    return waves / (np.sqrt(len(orders)) if column.dtype.kind == "U" else np.maximum(orders, 1))


def _crossed(waves: list[Array]) -> Array:
    """Each factor's own functions, and products of two factors' smoothest."""
    few = 3 if len(waves) <= 4 else 2
    products = [
        (one[:, 1:few, None] * other[:, None, 1:few]).reshape(len(one), -1)
        for one, other in combinations(waves[:MOST_CROSSED], 2)
    ]
    columns = [waves[0][:, :1], *(own[:, 1:5] for own in waves), *products]
    return np.hstack(columns) / np.sqrt(len(waves))


def _wider_priors(drawn: Drawn) -> Array:
    """One parameter lies four times as far out in its prior. Only endless tails are widened: the
    low end of uniform(0, 1e6) is improbable, but no fault."""
    prior, points = drawn.stratum.hypothesis.prior, drawn.sample.points
    families = {p.name: p.law.family for p in prior.parameters if p.law}
    payouts = [np.zeros(points.shape[1])]
    for name, scores in zip(prior.coordinates, points, strict=True):
        wider = scores**2 * (1 - 1 / 16) / 2 - np.log(4)
        if families.get(name) in ("normal", "lognormal", "student_t"):
            payouts.append(wider)
        elif families.get(name) in ("halfnormal", "exponential", "gamma"):
            payouts.append(np.where(scores > 0, wider, 0))
    return log_sum(np.array(payouts), axis=0) - np.log(len(payouts))


WORK, MOST_WORK = 1 << 20, 1 << 25
"""Rows times draws: at one time, and in all. The longest tables go over, to get a few draws."""
FIRST_DRAWS, MOST_DRAWS, MOST_SLOW_DRAWS = 1 << 9, 1 << 17, 1 << 14


@dataclass(frozen=True)
class EValue:
    """`value` is a logarithm. It is not `is_clear` if it lies within its numerical error of the
    alarm. `residuals` are those of the first draws."""

    value: float
    is_clear: bool
    bets: list[BayesFactor]
    residuals: QuantileResiduals


def e_value(belief: Belief) -> EValue:
    rows, seed = arranged(belief), belief.model.seed
    work = _work(belief, rows.runs)
    is_slow = any(hypothesis.predictive.is_slow for hypothesis in belief.model.hypotheses)
    most = power_of_two(MOST_WORK / work, TRUNCATION, MOST_SLOW_DRAWS if is_slow else MOST_DRAWS)
    first = quantile_residuals(
        belief, rows, power_of_two(WORK / work, 8, FIRST_DRAWS), (seed, "residuals")
    )
    placed = bayes_factors(belief, first)
    total, paid = log_mixture(placed), {bet.name: [bet.payouts] for bet in placed}
    while not is_clear_of(ALARM, total) and (drawn := len(total)) < most:
        wanted, batch = min(4 * drawn, most), power_of_two(WORK / work, 8, drawn)
        belief = _with_draws(belief, wanted - drawn, (seed, "further", drawn))
        for start in range(drawn, wanted, batch):
            further = bayes_factors(
                belief, quantile_residuals(belief, rows, batch, (seed, "residuals", start))
            )
            total = np.append(total, log_mixture(further))
            for bet in further:
                paid.setdefault(bet.name, []).append(bet.payouts)
    placed = [replace(bet, payouts=np.hstack(paid[bet.name])) for bet in placed]
    return EValue(truncated_mean(total), is_clear_of(ALARM, total), placed, first)


def _work(belief: Belief, runs: Runs) -> int:
    """The cost of one draw, in rows."""
    likeliest = {
        belief.strata[index].hypothesis
        for index in np.argsort(-belief.weights)[:8]
        if belief.weights[index] > 1e-3
    }
    return max([len(runs), *(hypothesis.predictive.work(runs) for hypothesis in likeliest)])


def _with_draws(belief: Belief, draws: int, key: Key) -> Belief:
    """The belief, with a larger sample wherever so many `draws` would use the same ones again."""
    strata = list(belief.strata)
    for index, (stratum, weight) in enumerate(zip(belief.strata, belief.weights, strict=True)):
        if stratum.is_sampled and 2 * weight * draws > len(stratum.sample):
            size = power_of_two(3 * weight * draws, len(stratum.sample), 2 * MOST_DRAWS)
            strata[index] = stratum.with_sample(stratum.draw_exactly(size, (*key, index)))
    return replace(belief, strata=tuple(strata))
