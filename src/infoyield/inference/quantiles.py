"""Weighted quantiles, with their numerical errors by Woodruff's method.

The share of the weight below a quantile varies between the independent sets of a sample. If its
standard error is e, that of the quantile Q(p) is (Q(p + 2e) - Q(p - 2e)) / 4.

Woodruff (1952), Journal of the American Statistical Association 47, 635-646.
"""

import numpy as np

from infoyield.arrays import Array
from infoyield.inference.posterior import Sample
from infoyield.streams import SETS

SHARES = {"median": 0.5, "low": 0.025, "high": 0.975}
EXACT = SETS
"""The set of a draw that is one of all the possible values, and so adds no error."""


def sets_of(sample: Sample) -> Array:
    return np.full(len(sample), EXACT) if sample.key is None else np.arange(len(sample)) % SETS


def median_and_range(values: Array, weights: Array, sets: Array | None = None) -> dict[str, float]:
    """The `median`, and the `low` and `high` ends of the central 95%, each with its `_error`.
    That is 0 without the `sets`, and for a value that many draws share, such as a listed one."""
    order = np.argsort(values)
    values, weights = values[order], weights[order] / weights.sum()
    below, found = weights.cumsum(), {}

    def quantile(share: float) -> float:
        return float(values[min(np.searchsorted(below, share * below[-1]), len(values) - 1)])

    for name, share in SHARES.items():
        found[name], error = (value := quantile(share)), 0.0
        if sets is not None:
            by_set = np.bincount(sets[order], weights * ((values <= value) - share), SETS)[:SETS]
            reach, is_tied = 2 * np.sqrt(SETS) * by_set.std(ddof=1), values == value
            if reach and (is_tied.sum() == 1 or weights[is_tied].sum() < reach):
                error = (quantile(share + reach) - quantile(share - reach)) / 4
        found[f"{name}_error"] = error
    return found
