"""The mutual information between a discrete result and a mixture's component (Lindley 1956).

Draws of a belief are grouped into cells, such as the hypotheses. By the chain rule,

    between the cells:   I(cell; y)        = H(y) - H(y | cell)
    within the cells:    I(draw; y | cell) = H(y | cell) - H(y | draw)

and the two add up to I(draw; y). With relevance (Harper and Lee), each draw's part of every
entropy counts by its own factor, while the probabilities inside the logarithms stay as they are.

Nothing is checked here, and single precision stays single: this is the inner sum of every table.
"""

import math

import numpy as np

from infoyield.arrays import Array


def information_terms(
    masses: Array,
    totals: Array,
    relevant: Array | None = None,
    log_widths: Array | float = 0.0,
    between: bool = True,
    within: bool = True,
) -> Array:
    """What each result adds, in nats times weight, before any H(y | draw) is taken off: [...].

    `masses`, [cell, ...], are the sums of weight times probability over each cell's draws, and
    `relevant` the same with their relevance. `totals` are the cells' weights, and broadcast to the
    masses. A result may stand for several equally likely ones, or for a bin of some width.
    """
    relevant = masses if relevant is None else relevant
    pooled, terms = _over_cells(relevant), np.zeros((), masses.dtype)
    if between:
        terms = pooled * _surprisal(_over_cells(masses), _over_cells(totals))
    if between != within:
        given = _over_cells(relevant * _surprisal(masses, totals))
        terms = given if within else terms - given
    return terms + pooled * log_widths if within and np.any(log_widths) else terms


def information_in_bits(terms: Array, entropies: Array | float, total: Array | float) -> Array:
    """From the `information_terms` summed over results, and the `total` weight. `entropies` is the
    weighted sum of the draws' own, in nats, or 0 if only what lies between the cells counts."""
    return np.asarray((terms - entropies) / (total * math.log(2)))


def _surprisal(masses: Array, totals: Array) -> Array:
    tiny = np.finfo(masses.dtype).tiny
    return -np.log(np.maximum(masses / np.maximum(totals, tiny), tiny))


def _over_cells(values: Array) -> Array:
    return values[0] if len(values) == 1 else values.sum(axis=0)
