"""Which grouping column marks the plates, or the repeats of an assay, that each get an offset.

Of nested groupings it is the finest, whose offsets take in those of the coarser. Of crossed ones it
is the first in the table, unless an analysis of variance shows that another matters more. Its F
ratio is the mean square between a grouping's levels over that within them.
"""

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.drafting.reading import Observed
from infoyield.model.runs import NEW_LEVEL

SOME, CLEAR = 2.0, 4.0
"""F ratios from which levels may differ, and from which they plainly do."""
POSITIONS = ("row", "col", "column", "well")
"""Places on a plate. They give way to any other grouping that matters as much."""


def repeat_column(observed: Observed, *, is_costly: bool) -> str | None:
    """Its name in the study. It must label every run, and some level must have several. Where an
    offset `is_costly`, levels that the table shows to be alike get none."""
    runs = observed.runs
    codes = {
        name: row_codes([column], len(runs))[1]
        for name, column in runs.groups.items()
        if NEW_LEVEL not in column and 1 < len(np.unique(column)) < runs.total
    }
    ratios = {name: _f_ratio(observed, own) for name, own in codes.items()}
    if is_costly:
        codes = {name: own for name, own in codes.items() if not ratios[name] < SOME}
    finest = [n for n in codes if not any(_splits(other, codes[n]) for other in codes.values())]
    finest.sort(key=lambda name: name.casefold() in POSITIONS)
    return max(finest, key=lambda name: np.fmax(ratios[name], CLEAR), default=None)


def _splits(fine: Array, coarse: Array) -> bool:
    """Whether each level of `fine` lies within one of `coarse`, and there are more of them."""
    pairs = len(row_codes([fine, coarse], len(fine))[0])
    return bool(coarse.max() + 1 < pairs == fine.max() + 1)


def _f_ratio(observed: Observed, levels: Array) -> float:
    """Of each reading's deviation from the mean of its experiment, in that experiment's sds. A
    count is taken as a share. It is NaN if too few experiments were run at several levels."""
    runs = observed.runs
    values = np.nan_to_num(runs.outcomes[observed.outcome])
    if observed.total:
        values = values / np.maximum(runs.settings[observed.total], 1)
    settings = [column for name, column in runs.settings.items() if name != observed.total]
    first, experiments = row_codes(settings, len(runs))
    shared = len(row_codes([experiments, levels], len(runs))[0]) - len(first)
    if shared <= (between := levels.max()) or (runs.counts > 1).any():
        return np.nan
    values = values - values[first][experiments]  # so that equal readings deviate by exactly 0
    deviations = values - _means(values, experiments)
    deviations /= np.maximum(np.sqrt(_means(deviations**2, experiments)), 1e-200)
    means = _means(deviations, levels)
    within = ((deviations - means) ** 2).sum() / (len(runs) - len(first) - between)
    return float((means**2).sum() / between / max(within, 1e-200))


def _means(values: Array, codes: Array) -> Array:
    return np.asarray((np.bincount(codes, values) / np.bincount(codes))[codes])
