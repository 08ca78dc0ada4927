"""The true yields of the dosing plans, in bits, by methods that share no code with any contender.

`python -m peers.references` shows how far they move with other random numbers.
"""

import hashlib
from pathlib import Path

import numpy as np
from scipy import special, stats

from peers.dosing import DOSINGS, level_at, rmse

HERE = Path(__file__).parent
DATA_SETS, DRAWS, FREEDOM = 2048, 64, 6


def true_bits(name):
    """Kept in a file until this code or the workload changes."""
    sources = b"".join((HERE / file).read_bytes() for file in ("dosing.py", "references.py"))
    path = HERE.parent / "results" / f"{name}-{hashlib.sha256(sources).hexdigest()[:12]}.npy"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        np.save(draft := path.with_suffix(".draft.npy"), calculate(DOSINGS[name]))
        draft.replace(path)
    return np.load(path)


def calculate(dosing, seed=0):
    generator = np.random.default_rng(seed)
    scores, log_total = belief(dosing, generator)
    if dosing.times.shape[1] == 1:
        nats = [_one_reading(dosing, level_at(scores, time)[:, 0]) for time in dosing.times]
    else:
        nats = [_round(dosing, times, scores, generator) + log_total for times in dosing.times]
    return np.array(nats) / np.log(2)


def belief(dosing, generator, size=1 << 16):
    """Draws of equal weight, and the log of the mean of exp(`log_fit`) over the prior. After
    results they are resampled from four million draws of the prior."""
    if not dosing.results:
        return special.ndtri(_sobol(size, 3, generator)), 0.0
    batches = (special.ndtri(_sobol(1 << 19, 3, generator)) for _ in range(8))
    scores, fits = map(
        np.concatenate, zip(*((own, dosing.log_fit(own)) for own in batches), strict=True)
    )
    ends = np.cumsum(np.exp(fits))
    chosen = np.searchsorted(ends, (np.arange(size) + 0.5) / size * ends[-1])
    return scores[generator.permutation(chosen)], float(np.log(ends[-1] / len(ends)))


def _sobol(size, dimensions, generator):
    return stats.qmc.Sobol(dimensions, bits=52, seed=generator).random(size)


def _one_reading(dosing, levels):
    """The entropy of a fine histogram of levels blurred by the noise, less that of the noise."""
    noise = np.exp(-0.5 * np.linspace(-8, 8, 801) ** 2)
    counts = np.bincount(np.rint(levels / dosing.floor**0.5 * 50).astype(int))
    return stats.entropy(np.convolve(counts, noise)) - stats.entropy(noise)


def _round(dosing, times, draws, generator):
    """The mean of log p(readings | parameters) - log p(results, readings) over simulated data sets.

    Terms whose means are known take out most of the noise: two of the readings' noise, and after
    results some of the parameters, whose means come from all the `draws`.
    """
    normals = special.ndtri(_sobol(DATA_SETS, 3 + len(times), generator))
    scores = draws[generator.choice(len(draws), DATA_SETS)] if dosing.results else normals[:, :3]
    levels = level_at(scores, times)
    readings = levels + np.sqrt(dosing.variance(levels)) * normals[:, 3:]
    earlier, values = np.reshape(dosing.results, (-1, 2)).T
    every = np.hstack([times, earlier]), np.hstack([readings, np.tile(values, (DATA_SETS, 1))])
    gains = _log_likelihood(dosing, levels, readings)
    gains -= _log_evidence(dosing, every[0], scores, every[1], generator)
    slope, own = _local_shape(dosing, times, scores, readings)
    whole, covariance = _local_shape(dosing, every[0], scores, every[1])
    step = np.einsum("nij,nj->ni", covariance, slope)
    square = (step * slope).sum(axis=1)
    square -= np.einsum("nij,nji->n", covariance, np.linalg.inv(own) - np.eye(3))
    terms = [np.ones(DATA_SETS), square, (step * (scores + slope - whole)).sum(axis=1)]
    if dosing.results:
        terms += list((_features(dosing, scores) - _features(dosing, draws).mean(axis=0)).T)
    return np.linalg.lstsq(np.column_stack(terms), gains, rcond=None)[0][0]


def _features(dosing, scores):
    first, second = np.triu_indices(3)
    return np.column_stack([dosing.log_fit(scores), scores, scores[:, first] * scores[:, second]])


def _log_likelihood(dosing, levels, readings):
    variance = dosing.variance(levels)
    return -0.5 * np.einsum("...i->...", (readings - levels) ** 2 / variance + np.log(variance))


def _local_shape(dosing, times, scores, readings):
    """The log likelihood's gradient, and the inverse of Fisher's information plus the prior's."""
    levels = level_at(scores, times)
    slopes = (level_at(scores[:, None] + 1e-6 * np.eye(3), times) - levels[:, None]) / 1e-6
    variance, misses = dosing.variance(levels), readings - levels
    widening = dosing.growth * levels / variance
    pull = misses / variance + widening * (misses**2 / variance - 1)
    fisher = (slopes * (1 / variance + 2 * widening**2)[:, None]) @ slopes.transpose(0, 2, 1)
    return np.einsum("nij,nj->ni", slopes, pull), np.linalg.inv(fisher + np.eye(3))


def _log_evidence(dosing, times, scores, readings, generator):
    """By importance sampling from a Student distribution at each posterior's peak."""
    peaks = scores
    for _ in range(4):
        slope, covariance = _local_shape(dosing, times, peaks, readings)
        peaks = peaks + np.einsum("nij,nj->ni", covariance, slope - peaks)
    root = np.linalg.cholesky(_local_shape(dosing, times, peaks, readings)[1])
    evidences = []
    for rows in np.arange(DATA_SETS).reshape(-1, 64):
        offsets = stats.t.ppf(_sobol(DRAWS, 3, generator), FREEDOM)
        draws = (peaks[rows, None] + offsets @ root[rows].transpose(0, 2, 1)).clip(-40, 40)
        weights = _log_likelihood(dosing, level_at(draws, times), readings[rows, None])
        weights -= 0.5 * (draws**2).sum(axis=-1) + stats.t.logpdf(offsets, FREEDOM).sum(axis=-1)
        evidences.append(np.logaddexp.reduce(weights, axis=1))
    return np.hstack(evidences) + np.log(np.linalg.det(root) / DRAWS / (2 * np.pi) ** 1.5)


if __name__ == "__main__":
    for name, dosing in DOSINGS.items():
        print(f"{name}: {rmse(calculate(dosing, seed=1), true_bits(name)):.4f} bit apart")
