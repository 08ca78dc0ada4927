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
    if dosing.times.shape[1] == 1:
        scores = special.ndtri(_sobol(1 << 16, 3, generator))
        nats = [_one_reading(dosing, level_at(scores, time)[:, 0]) for time in dosing.times]
    else:
        nats = [_round(dosing, times, generator) for times in dosing.times]
    return np.array(nats) / np.log(2)


def _sobol(size, dimensions, generator):
    return stats.qmc.Sobol(dimensions, bits=52, seed=generator).random(size)


def _one_reading(dosing, levels):
    """The entropy of a fine histogram of levels blurred by the noise, less that of the noise."""
    noise = np.exp(-0.5 * np.linspace(-8, 8, 801) ** 2)
    counts = np.bincount(np.rint(levels / dosing.floor**0.5 * 50).astype(int))
    return stats.entropy(np.convolve(counts, noise)) - stats.entropy(noise)


def _round(dosing, times, generator):
    """The mean of log p(readings | parameters) - log p(readings) over simulated data sets.

    Two terms whose mean is known to be zero take out most of the noise.
    """
    normals = special.ndtri(_sobol(DATA_SETS, 3 + len(times), generator))
    scores, levels = normals[:, :3], level_at(normals[:, :3], times)
    readings = levels + np.sqrt(dosing.variance(levels)) * normals[:, 3:]
    gains = _log_likelihood(dosing, levels, readings)
    gains -= _log_evidence(dosing, times, scores, readings, generator)
    slope, covariance = _local_shape(dosing, times, scores, readings)
    step = np.einsum("nij,nj->ni", covariance, slope)
    square = (step * slope).sum(axis=1) - 3 + np.einsum("nii->n", covariance)
    terms = np.column_stack([np.ones(DATA_SETS), square, (step * scores).sum(axis=1)])
    return np.linalg.lstsq(terms, gains, rcond=None)[0][0]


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
