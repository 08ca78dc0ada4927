"""The tests of an audit, fixed in advance, and their p-values.

Only `frequency` supposes that the symbols are equally likely. The others are permutation tests,
which ask about the order alone, however common each symbol is: the runs test (alternation), the
longest run (streak), autocorrelation (period), Pearson's test of homogeneity between stretches
(drift and evenness), and likelihood-ratio tests of Markov order (H2 to H6). In a long sequence
asymptotic laws stand in for the shuffles, as they always do for streak and period.
`codes` number the symbols from 0, [place].
"""

import heapq
import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from infoyield.arrays import Array, blocks
from infoyield.randomness.sequences import entropies, switches

SHARES = {
    "frequency": 0.2,
    "alternation": 0.2,
    "streak": 0.05,
    "period": 0.1,
    "drift": 0.05,
    "evenness": 0.05,
    **{f"H{order}": 0.05 for order in range(2, 7)},
}
"""Each test's share of the false-alarm rate. The tenth left over is a margin for approximations."""

LONGEST_SHUFFLED = 2000
FIRST_SHUFFLES = 200
STRETCHES = 8
PERIOD_KINDS = 8


@dataclass(frozen=True)
class Echo:
    """The `lag` at which symbols most recur: `score` in standard errors; `neighbours` at lag 1."""

    p_value: float
    lag: int
    score: float
    neighbours: float


def frequency(counts: Array, draws: int, rng: np.random.Generator) -> float:
    """Exact for two symbols; for more, Pearson's statistic against simulated counts."""
    length, size = int(counts.sum()), len(counts)
    if size == 2:
        return min(1.0, 2 * float(special.bdtr(counts.min(), length, 0.5)))
    reached = 0
    for part in blocks(draws, size):
        drawn = rng.multinomial(length, np.full(size, 1 / size), part.stop - part.start)
        reached += int(((drawn**2).sum(axis=1) >= counts @ counts).sum())
    return (1 + reached) / (1 + draws)


def streak(codes: Array) -> tuple[float, int, int]:
    """The p-value, start and length of the longest streak.

    The exact expected number of streaks so long in a shuffle bounds the chance of any.
    """
    starts = np.flatnonzero(np.diff(codes, prepend=-1, append=-1))
    lengths, counts, n = np.diff(starts), np.bincount(codes), len(codes)
    longest = int(lengths.max())
    counts = counts[counts >= longest]
    ways = special.gammaln(counts + 1) - special.gammaln(counts - longest + 1)
    chances = np.exp(ways - special.gammaln(n + 1) + special.gammaln(n - longest + 1))
    return min(1.0, float((n - counts + 1) @ chances)), int(starts[lengths.argmax()]), longest


def period(codes: Array) -> Echo:
    """The lag at which symbols recur most. Every lag from 2 to half the length is tried, and the
    p-value is multiplied by their number."""
    from scipy import fft

    n = len(codes)
    pooled = _pools(np.bincount(codes), PERIOD_KINDS)[codes]
    shares, padded = np.bincount(pooled) / n, fft.next_fast_len(n + n // 2, real=True)
    power = sum(abs(fft.rfft((pooled == kind) - p, padded)) ** 2 for kind, p in enumerate(shares))
    pairs = n - np.arange(n // 2 + 1)
    excess = fft.irfft(power, padded)[: len(pairs)] + pairs * (1 - shares @ shares) / (n - 1)
    variances = pairs * _match_variance(shares)
    scores = excess / np.sqrt(variances)
    best = 2 + int(scores[2:].argmax())
    p_value = min(1.0, (len(pairs) - 2) * _excess_tail(excess[best], variances[best]))
    # A multiple of a noisy period may come first by chance.
    lags = np.arange(2, best + 1)
    lag = int(lags[(best % lags == 0) & (scores[lags] >= 0.7 * scores[best])].min(initial=best))
    return Echo(p_value, lag, float(scores[best]), float(scores[1]))


def by_shuffles(
    codes: Array, orders: range, draws: int, rng: np.random.Generator
) -> dict[str, float]:
    """The p-values that come from shuffling. It stops early if none of them can be small."""
    observed = _statistics(codes[None], orders)
    slack = 1e-9 * (1 + abs(observed))
    reached, done = np.zeros(len(observed)), 0
    for more in (FIRST_SHUFFLES, draws - FIRST_SHUFFLES):
        for part in blocks(more, len(codes)):
            rows = rng.permuted(np.tile(codes, (part.stop - part.start, 1)), axis=1)
            reached += (_statistics(rows, orders) >= observed - slack).sum(axis=1)
        done += more
        if reached.min() >= 5:
            break
    many, few, *rest = ((1 + reached) / (1 + done)).tolist()
    names = ["drift", "evenness", *(f"H{order}" for order in orders)]
    return {"alternation": min(1.0, 2 * min(many, few)), **dict(zip(names, rest, strict=True))}


def by_laws(codes: Array, orders: range) -> dict[str, float]:
    """The p-values of `by_shuffles`, from asymptotic laws. Symbols are pooled until a law holds; if
    it never does, that test is left out."""
    n, counts = len(codes), np.bincount(codes)
    excess = n - 1 - switches(codes) - counts @ (counts - 1) / n
    variance = n * _match_variance(counts / n)
    too_few = float(special.ndtr((excess + 1) / math.sqrt(variance)))
    found = {"alternation": min(1.0, 2 * min(too_few, _excess_tail(float(excess), variance)))}
    if (pooled := _dense(codes, 1, STRETCHES)) is not None:
        freedom, value = (STRETCHES - 1) * pooled.max(), _unevenness(pooled[None])[0]
        found["drift"] = float(special.chdtrc(freedom, value))
        found["evenness"] = float(special.chdtr(freedom, value))
    for order in orders:
        if (pooled := _dense(codes, order, 1)) is not None:
            size, ends = int(pooled.max()) + 1, pooled[None, order - 1 :]
            drop = entropies(ends, 1)[0] - entropies(pooled[None], order)[0]
            value = max(0.0, 2 * math.log(2) * ends.size * drop)
            found[f"H{order}"] = float(
                special.chdtrc((size ** (order - 1) - 1) * (size - 1), value)
            )
    return found


def _statistics(rows: Array, orders: range) -> Array:
    """[statistic, sequence], each signed so that large values are suspect."""
    changes, uneven = switches(rows), _unevenness(rows)
    return np.array([changes, -changes, uneven, -uneven, *(-entropies(rows, m) for m in orders)])


def _unevenness(rows: Array) -> Array:
    """Pearson's statistic for the counts of the symbols in equal stretches of each sequence."""
    (count, n), totals = rows.shape, np.bincount(rows[0])
    stretch = np.arange(n) * STRETCHES // n
    expected = np.outer(np.bincount(stretch), totals).ravel() / n
    cells = rows + stretch * len(totals) + np.arange(count)[:, None] * expected.size
    seen = np.bincount(cells.ravel(), minlength=count * expected.size).reshape(count, -1)
    return np.asarray(((seen - expected) ** 2 / expected).sum(axis=1))


def _match_variance(shares: Array) -> float:
    """Of whether two symbols match, beyond what the counts of the symbols account for."""
    return float(shares @ shares - 2 * (shares**3).sum() + (shares @ shares) ** 2)


def _excess_tail(excess: float, variance: float) -> float:
    """The chance of so many matches too many, taken as a Poisson number of steps of 2.

    That is the law where one symbol is rare. Elsewhere its tail is heavier than the true one.
    """
    return float(special.gammainc((variance + 2 * excess) / 4, variance / 4)) if excess > 0 else 1.0


def _pools(counts: Array, most: int) -> Array:
    """The pool of each symbol, among at most so many of nearly equal weight."""
    loads, pools = [(0, pool) for pool in range(most)], np.zeros(len(counts), dtype=np.int64)
    for symbol in np.argsort(-counts, kind="stable"):
        load, pools[symbol] = loads[0]
        heapq.heapreplace(loads, (load + int(counts[symbol]), loads[0][1]))
    return pools


def _dense(codes: Array, order: int, stretches: int) -> Array | None:
    """The sequence in as many pools as leave every word common enough for a chi-square law."""
    n, counts = len(codes), np.bincount(codes)
    for size in range(min(len(counts), int(n ** (1 / order))), 1, -1):
        needed = max(10, 2 * math.sqrt(stretches * size**order)) * stretches
        if n / size**order >= needed:
            pools = _pools(counts, size)
            if n * (np.bincount(pools, counts).min() / n) ** order >= needed:
                return np.asarray(pools[codes])
    return None
