"""Which grouping column marks the plates, or the repeats of an assay, that each get an offset.

Of nested groupings it is the finest, whose offsets take in those of the coarser. Of crossed ones it
is the first in the table, unless a one-way analysis of variance shows that another matters more.
"""

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.files.drafts.reading import Observed
from infoyield.model.runs import NEW_LEVEL

CLEAR = 4.0
"""An F ratio from which levels plainly differ."""
POSITIONS = ("row", "col", "column", "well")
"""Places on a plate. They give way to any other grouping that matters as much."""


def repeat_column(observed: Observed) -> str | None:
    """Its name in the study. It must label every run, and some level must have several."""
    runs = observed.runs
    codes = {
        name: row_codes([column], len(runs))[1]
        for name, column in runs.groups.items()
        if NEW_LEVEL not in column and 1 < len(np.unique(column)) < runs.total
    }
    finest = [n for n in codes if not any(_splits(other, codes[n]) for other in codes.values())]
    finest.sort(key=lambda name: name.casefold() in POSITIONS)
    deviations = _deviations(observed)
    return max(finest, key=lambda n: max(_f_ratio(deviations, codes[n]), CLEAR), default=None)


def _splits(fine: Array, coarse: Array) -> bool:
    """Whether each level of `fine` lies within one of `coarse`, and there are more of them."""
    pairs = len(row_codes([fine, coarse], len(fine))[0])
    return bool(coarse.max() + 1 < pairs == fine.max() + 1)


def _deviations(observed: Observed) -> Array:
    """Of the readings from the mean of their experiment. A count is taken as a share."""
    runs = observed.runs
    values = np.nan_to_num(runs.outcomes[observed.outcome])
    if observed.total:
        values = values / np.maximum(runs.settings[observed.total], 1)
    settings = [column for name, column in runs.settings.items() if name != observed.total]
    return values - _means(values, row_codes(settings, len(runs))[1])


def _means(values: Array, codes: Array) -> Array:
    return np.asarray((np.bincount(codes, values) / np.bincount(codes))[codes])


def _f_ratio(deviations: Array, codes: Array) -> float:
    means, levels = _means(deviations, codes), codes.max() + 1
    within = ((deviations - means) ** 2).sum() / max(len(codes) - levels, 1)
    return float((means**2).sum() / (levels - 1) / max(within, 1e-200))
