"""Harper and Lee's yields, on tables of likelihoods that the caller supplies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from infoyield.arrays import Array, blocks, compositions, log_floor, normalised
from infoyield.measures.checks import distribution

MOST_TERMS = 30_000_000


def expected_information(
    weights: ArrayLike, likelihood: ArrayLike, *, relevance: ArrayLike | None = None
) -> Array | float:
    """E(Ip) = Σ relevance_i · w_i · KL(P_i ‖ Σ w_j P_j), in bits, for each experiment.

    `weights` is [hypothesis] and `likelihood` is [experiment, hypothesis, outcome]. Without its
    first axis the result is one number. `relevance` is one number, or one for each hypothesis.
    """
    weights, tables, counted = checked(weights, likelihood, relevance)
    flat = tables.reshape(-1, *tables.shape[-2:])
    bits = np.empty(len(flat))
    for part in blocks(len(flat), flat[0].size):
        table = flat[part]
        own = counted @ (table * log_floor(table))
        bits[part] = (own - (counted @ table) * log_floor(weights @ table)).sum(axis=-1)
    bits = np.maximum(bits / np.log(2), 0).reshape(tables.shape[:-2])
    return bits if bits.ndim else float(bits)


@dataclass(frozen=True)
class YieldCurve:
    """`bits` has the replicates on its last axis. `rate` is the yield of the first replicate, and
    `capacity` that of endless ones."""

    bits: Array
    rate: Array | float
    capacity: Array | float


def yield_curve(
    weights: ArrayLike,
    likelihood: ArrayLike,
    replicates: int | Sequence[int],
    *,
    relevance: ArrayLike | None = None,
) -> YieldCurve:
    """The exact yield of 1, 2, ... `replicates` runs of each experiment, or of those listed.

    The arrays are as for `expected_information`, with the likelihoods of one run.
    """
    shares, tables, _ = checked(weights, likelihood, relevance)
    counts = np.asarray(replicates)
    if counts.dtype.kind not in "iu" or counts.size == 0 or counts.ndim > 1 or counts.min() < 0:
        raise ValueError(f"replicates is {replicates!r}; give a whole number, or a list of them")
    outcomes, most = tables.shape[-1], int(counts.max())
    if (size := math.comb(most + outcomes - 1, most) * max(len(shares), outcomes)) > MOST_TERMS:
        raise ValueError(
            f"{most:,} replicates of {outcomes:,} outcomes need {size:,} terms, and the limit is "
            f"{MOST_TERMS:,}; use fewer, or a Study, which simulates such plans"
        )
    counts = counts if counts.ndim else np.arange(1, most + 1)
    flat = tables.reshape(-1, *tables.shape[-2:])
    bits, limits = np.empty((len(flat), len(counts))), np.empty(len(flat))
    for column, count in enumerate(counts.tolist()):
        tallies = compositions(count, outcomes).T
        ways = math.lgamma(count + 1) - special.gammaln(tallies + 1).sum(axis=0)
        for part in blocks(len(flat), len(shares) * len(ways)):
            joint = normalised(log_floor(flat[part]) @ tallies + ways)
            bits[part, column] = expected_information(shares, joint, relevance=relevance)
    for row, table in enumerate(flat):  # endless runs tell apart whatever differs at all
        first, kinds = np.unique(np.round(table, 12), axis=0, return_inverse=True)
        revealed = kinds[:, None] == np.arange(len(first))
        limits[row] = expected_information(shares, revealed, relevance=relevance)
    shape = tables.shape[:-2]
    rate = expected_information(shares, tables, relevance=relevance)
    return YieldCurve(
        bits.reshape(*shape, -1), rate, limits.reshape(shape) if shape else float(limits[0])
    )


def control_information(
    weights: ArrayLike, likelihood: ArrayLike, *, control_axis: int = -1
) -> Array | float:
    """The yield with a control less the yield without it, in bits.

    `likelihood` is the joint probability of an outcome and a control: [hypothesis, outcome,
    control], after an optional axis of experiments. `control_axis` says which of the last two
    axes is the control's.
    """
    joint = np.asarray(likelihood, dtype=float)
    if joint.ndim < 3 or control_axis not in (-1, -2, joint.ndim - 1, joint.ndim - 2):
        raise ValueError(
            f"likelihood has shape {joint.shape} and control_axis is {control_axis}; the shape "
            "must be [hypothesis, outcome, control], with the control on one of the last two axes"
        )
    with_control = expected_information(weights, joint.reshape(*joint.shape[:-2], -1))
    gain = np.maximum(with_control - expected_information(weights, joint.sum(axis=control_axis)), 0)
    return gain if gain.ndim else float(gain)


def checked(
    weights: ArrayLike, likelihood: ArrayLike, relevance: ArrayLike | None
) -> tuple[Array, Array, Array]:
    """The weights, the likelihoods, and the weights times their relevance."""
    weights = distribution(weights, "weights")
    tables = distribution(likelihood, "each hypothesis's likelihood", axis=-1)
    if weights.ndim != 1 or tables.ndim < 2 or tables.shape[-2] != len(weights):
        raise ValueError(
            f"weights has shape {weights.shape} and likelihood {tables.shape}; "
            "they must be [hypothesis] and [experiment, hypothesis, outcome]"
        )
    shares = np.asarray(1.0 if relevance is None else relevance, dtype=float)
    if shares.shape not in ((), weights.shape) or not (np.abs(shares - 0.5) <= 0.5).all():
        raise ValueError(
            f"relevance is {relevance!r}; give one number from 0 to 1, or one for each hypothesis"
        )
    return weights, tables, shares * weights
