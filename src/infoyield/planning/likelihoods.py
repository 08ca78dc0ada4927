"""Harper and Lee's yields, on tables of likelihoods that the caller supplies."""

import numpy as np
from numpy.typing import ArrayLike

from infoyield.arrays import Array, blocks, log_floor
from infoyield.measures.checks import distribution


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
