"""The bettors of the fit check, and what each has won.

A bettor's wealth is its wager's payout averaged over the draws. That is the Bayes factor of an
alternative, fixed in advance, against the study's own hypotheses together. It starts at 1, needs
no order of the rows, and grows on average only if every hypothesis is wrong. The same holds for
the bettors' weighted mean, the evidence: so a true study reaches 20 at most one time in 20.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from infoyield.arrays import Array, log_sum, row_codes
from infoyield.checking import wagers
from infoyield.checking.residuals import Drawn, Residuals
from infoyield.checking.truncation import truncated_mean
from infoyield.checking.wagers import Scores
from infoyield.inference import Belief
from infoyield.model.factors import EXPERIMENT
from infoyield.model.runs import Runs

ALARM = float(np.log(20))
"""The log evidence at which the verdict is a misfit."""
Kind = Literal["shift", "spread", "shape", "outliers", "group", "curve", "drift", "prior"]
MOST_CROSSED = 12
"""So many factors are taken in pairs too."""
ONE_PLACE = 0.1
"""The share of a stake on offsets that goes on just one place being off."""
WAVES = 8
"""The cosines along a numeric factor from which a missed curve is built."""
NUISANCE_STAKE = 0.3
"""The stake on a nuisance's own values, beside 1 on an outcome."""

_Wager = tuple[Kind, str | None, Array | None, Array]
"""The `kind`, `column` and `places` of a bet, and its log payout at each draw."""


@dataclass(frozen=True)
class Bet:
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


def pooled(bets: list[Bet]) -> Array:
    """The log of the payouts at each draw, weighted by their stakes. A stake that found nothing to
    bet on keeps its value."""
    idle = max(1 - sum(bet.stake for bet in bets), 1e-300)
    paid = log_sum(np.array([np.log(bet.stake) + bet.payouts for bet in bets]), axis=0)
    return np.asarray(np.logaddexp(np.log(idle), paid))


def bets(belief: Belief, found: Residuals) -> list[Bet]:
    """Every bet that these runs allow: on each outcome, each nuisance and the priors."""
    placed, order = [], found.rows.order
    stakes = {name: 1 if name in found.fits else NUISANCE_STAKE for name in found.scores}
    for outcome, values in found.scores.items():
        if len(rows := np.flatnonzero(~np.isnan(values[:, 0]))):
            counts = found.counts(outcome)[rows]
            scores, odds = Scores(values[rows], counts), Scores(found.odds[outcome][rows], counts)
            for stake, family in _families(scores, odds, found.runs[rows], order[rows]):
                share = stake / max(len(family), 1) * stakes[outcome] / sum(stakes.values())
                placed += [
                    Bet(outcome, kind, column, rows, places, share, payouts)
                    for kind, column, places, payouts in family
                ]
    if belief.judging.total == belief.runs.total:  # else earlier runs have shaped the priors
        payouts = np.hstack([_wider_priors(drawn) for drawn in found.drawn])
        placed.append(Bet("", "prior", None, order[:0], None, 0.03, payouts))
    return placed


def _families(
    scores: Scores, odds: Scores, runs: Runs, order: Array
) -> Iterator[tuple[float, list[_Wager]]]:
    """Each family of wagers on one outcome, with a stake that they share evenly."""
    yield 0.2, [("shift", None, None, wagers.shift(scores))]
    yield 0.08, [("spread", None, None, wagers.spread(scores))]
    wild = wagers.outliers(scores)
    wild = _mixed(wild, wagers.strays(odds), 0.5) if odds.values.any() else wild
    yield 0.1, [("outliers", None, None, wild)]
    yield 0.06, [("shape", None, None, wagers.shape(scores))]
    first, codes = runs.experiments()
    if 1 < len(first) < scores.total:
        yield 0.2, [("group", None, codes, _groups(scores, codes))]
    varied = {n: c for n, c in runs.settings.items() if n != EXPERIMENT and (c != c[0]).any()}
    waves = {name: _waves(column) for name, column in varied.items()}
    curves: list[_Wager] = [("curve", n, c, _curve(scores, c, waves[n])) for n, c in varied.items()]
    if len(waves) > 1:
        curves.append(("curve", None, codes, wagers.smooth(scores, _crossed(list(waves.values())))))
    yield 0.13, curves
    groups = {n: c for n, c in runs.groups.items() if (c != c[0]).any()}
    yield 0.1, [("group", n, c, _groups(scores, _codes(c))) for n, c in groups.items()]
    yield (
        0.06,
        [
            ("spread", name, column, wagers.spread_by_group(scores, bins(column, 3)))
            for name, column in (varied | groups).items()
        ],
    )
    if np.ptp(order):
        yield 0.04, [("drift", None, order, wagers.smooth(scores, _waves(order)[:, :4]))]


def _groups(scores: Scores, codes: Array) -> Array:
    return _mixed(wagers.by_group(scores, codes), wagers.one_group(scores, codes), ONE_PLACE)


def _curve(scores: Scores, column: Array, waves: Array) -> Array:
    """Where a factor has more levels than its waves can tell apart, a few may be off alone."""
    payouts, codes = wagers.smooth(scores, waves), _codes(column)
    if codes.max() < waves.shape[1]:
        return payouts
    alone = wagers.one_group(scores, codes, ordered=column.dtype.kind != "U")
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
