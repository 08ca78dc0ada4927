"""The evidence against a study, by sequential Monte Carlo testing: the draws are made four times as
many until the bettors' mean payout lies clearly on one side of the alarm."""

from dataclasses import dataclass, replace

import numpy as np

from infoyield.arrays import power_of_two
from infoyield.checking.bettors import ALARM, Bet, bets, pooled
from infoyield.checking.residuals import Residuals, residuals
from infoyield.checking.rows import arranged
from infoyield.checking.truncation import TRUNCATION, is_clear_of, truncated_mean
from infoyield.inference import Belief, Stratum
from infoyield.model.runs import Runs
from infoyield.streams import Key

WORK, MOST_WORK = 1 << 20, 1 << 25
"""Rows times draws: at one time, and in all. The longest tables go over, to get a few draws."""
FIRST_DRAWS, MOST_DRAWS, MOST_SLOW_DRAWS = 1 << 9, 1 << 17, 1 << 14


@dataclass(frozen=True)
class Evidence:
    """`value` is a logarithm. It is not `is_clear` if it lies within its numerical error of the
    alarm. `residuals` are those of the first draws."""

    value: float
    is_clear: bool
    bets: list[Bet]
    residuals: Residuals


def evidence(belief: Belief) -> Evidence:
    rows, seed = arranged(belief), belief.model.seed
    work = _work(belief, rows.runs)
    is_slow = any(hypothesis.predictive.is_slow for hypothesis in belief.model.hypotheses)
    most = power_of_two(MOST_WORK / work, TRUNCATION, MOST_SLOW_DRAWS if is_slow else MOST_DRAWS)
    first = residuals(belief, rows, power_of_two(WORK / work, 8, FIRST_DRAWS), (seed, "residuals"))
    placed = bets(belief, first)
    total, paid = pooled(placed), {bet.name: [bet.payouts] for bet in placed}
    while not is_clear_of(ALARM, total) and (drawn := len(total)) < most:
        wanted, batch = min(4 * drawn, most), power_of_two(WORK / work, 8, drawn)
        belief = _with_draws(belief, wanted - drawn, (seed, "further", drawn))
        for start in range(drawn, wanted, batch):
            further = bets(belief, residuals(belief, rows, batch, (seed, "residuals", start)))
            total = np.append(total, pooled(further))
            for bet in further:
                paid.setdefault(bet.name, []).append(bet.payouts)
    placed = [replace(bet, payouts=np.hstack(paid[bet.name])) for bet in placed]
    return Evidence(truncated_mean(total), is_clear_of(ALARM, total), placed, first)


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
        if stratum.proposal and 2 * weight * draws > len(stratum.sample):
            size = power_of_two(3 * weight * draws, len(stratum.sample), 2 * MOST_DRAWS)
            sample = stratum.posterior.sample(stratum.proposal, size, (*key, index))
            strata[index] = Stratum(stratum.posterior, stratum.proposal, sample)
    return replace(belief, strata=tuple(strata))
