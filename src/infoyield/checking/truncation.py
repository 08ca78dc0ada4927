"""The mean of heavy-tailed payouts, truncated as in importance sampling (Ionides 2008).

One draw in a million may decide the plain mean of a payout W, and so the seed would decide the
verdict. What is estimated instead is the largest e for which the mean of min(W, TRUNCATION e) is at
least e. That is never above the mean of W, so it raises no more false alarms. It reaches a level
just when the mean of W, cut off at TRUNCATION times that level, does: and that is the mean of a
bounded quantity, whose error can be told.
"""

import numpy as np

from infoyield.arrays import Array, log_sum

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
