"""How alike the arms of an allocation are, column by column."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, label_codes


@dataclass(frozen=True)
class Balance:
    """Each arm's mean of a numeric column or, with a `label`, its count of that label.

    `standardised_difference` is the largest gap between two arms' means (or shares), over the
    standard deviation among all subjects.
    """

    column: str
    label: str | None
    arms: Mapping[str, float]
    standardised_difference: float


def balance(name: str, values: Array, codes: Array, arms: Sequence[str]) -> Iterator[Balance]:
    """One row for a column of numbers, or one for each label. `codes` are positions in `arms`."""
    sizes = np.bincount(codes, minlength=len(arms))
    if values.dtype != object:
        means = np.bincount(codes, values) / sizes
        gap = np.ptp(means) / values.std(ddof=1) if np.ptp(values) else 0
        yield Balance(name, None, dict(zip(arms, means.tolist(), strict=True)), float(gap))
        return
    labels = dict.fromkeys(values.tolist())
    counts = np.zeros((len(labels), len(arms)), dtype=int)
    np.add.at(counts, (label_codes(values), codes), 1)
    totals, subjects = counts.sum(axis=1), len(codes)
    spreads = np.sqrt(totals * (subjects - totals) / (subjects * (subjects - 1)))
    gaps = np.ptp(counts / sizes, axis=1) / np.where(spreads, spreads, 1)
    for label, row, gap in zip(labels, counts.tolist(), gaps.tolist(), strict=True):
        yield Balance(name, label, dict(zip(arms, row, strict=True)), gap)
