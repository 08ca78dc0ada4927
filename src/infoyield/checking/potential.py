"""Potential information (Harper and Lee 2012) of a study: what is left to explain.

    L = mean log p(y_i | the other runs),    potential = -L - H,

where H is the entropy of the readings among repeats of one experiment. So it estimates the KL
divergence from the predictions to the truth. The paper scores a separate test set; here each
reading is left out in turn. The estimators of H are in `measures.entropy_estimators`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.checking.residuals import thinned
from infoyield.checking.results import Figure, Measures
from infoyield.measures.entropy_estimators import entropy_terms
from infoyield.measures.estimate import Means, Terms, bounds
from infoyield.model.model import Model
from infoyield.model.outcomes import Outcome
from infoyield.model.runs import Runs

LEAST_REPEATS = 5
MOST_LEVELS = 10


def measures(model: Model, runs: Runs, held_out: Mapping[str, Array]) -> tuple[Measures, ...]:
    """For each outcome: over all runs, then by the levels of each grouping.

    `held_out` has each reading's natural-log density given the other runs, [row]: NaN where it is
    missing, and -inf where it is forbidden.

    Entropy is estimated among repeats. Those share their settings, and their level of each
    nuisance's grouping, because the predictions that they are set against know that level too.
    """
    known = [*runs.settings.values(), *(runs.groups[name] for name in model.groups)]
    _, alike = row_codes(known, len(runs))
    found: list[Measures] = []
    for name, outcome in model.outcomes.items():
        if name not in held_out or not (read := ~np.isnan(held_out[name])).any():
            continue
        censored = runs.sides.get(name, np.zeros(len(runs)))[read] != 0
        readings = _Readings(
            outcome,
            runs.outcomes[name][read],
            held_out[name][read],
            censored,
            alike[read],
            runs.counts[read],
        )
        found += _by_level(readings, None, np.zeros(read.sum()), model.groups)
        for group in dict.fromkeys((*model.examined, *model.groups)):
            column = {**runs.settings, **runs.groups}[group]
            found += _by_level(readings, group, column[read], (*model.groups, group))
    return tuple(found)


@dataclass(frozen=True)
class _Readings:
    outcome: Outcome
    values: Array
    log_densities: Array
    censored: Array
    alike: Array
    counts: Array

    def __getitem__(self, rows: Array) -> "_Readings":
        columns = self.values, self.log_densities, self.censored, self.alike, self.counts
        return _Readings(self.outcome, *(column[rows] for column in columns))


def _by_level(
    readings: _Readings, group: str | None, column: Array, shared: tuple[str, ...]
) -> Iterator[Measures]:
    """A level's three figures are over the same runs: those with an entropy, if it has any. Of very
    many replicates they take an even share."""
    names, levels = np.unique(column, return_inverse=True)
    totals = np.bincount(levels, readings.counts)
    rows = np.repeat(np.arange(len(levels)), thinned(readings.counts, levels))
    readings, levels = readings[rows], levels[rows]
    _, cells = row_codes([readings.alike, levels], len(levels))
    few = np.bincount(cells)[cells] < LEAST_REPEATS
    cut = ~few & (np.bincount(cells, readings.censored)[cells] > 0)
    terms = _entropy(readings, cells, ~few & ~cut)
    lacking = np.isnan(terms.values)
    entropy, potential = terms.means(levels), terms.potential(readings.log_densities).means(levels)
    left_out = lacking & (entropy.sizes > 0)[levels]
    likelihood = Terms(np.where(left_out, np.nan, readings.log_densities)).means(levels)
    within = f" in one {' and '.join(dict.fromkeys(shared))}" if shared else ""
    causes = {
        f"fewer than {LEAST_REPEATS} repeats of the same experiment{within}": few,
        "censored readings among the repeats": cut,
        "repeats that all read the same": lacking & ~few & ~cut,
    }
    order = np.lexsort([likelihood.values, -potential.values])  # NaN sorts last
    for level in order[:MOST_LEVELS]:
        own, size = levels == level, int(likelihood.sizes[level])
        why = _why([cause for cause, rows in causes.items() if rows[own].any()], left_out[own])
        if own.sum() < totals[level]:
            why.append(f"These figures are from an even share of the {totals[level]:,.0f} runs.")
        if len(order) > MOST_LEVELS:
            why.append(f"Only the {MOST_LEVELS} worst explained of {len(order):,} are listed.")
        left = _figure(potential, level)
        low, high = np.maximum(bounds(left.value, left.error, size), 0) if left else (None, None)
        yield Measures(
            outcome=readings.outcome.name,
            group=group,
            level=None if group is None else _text(names[level]),
            runs=size,
            log_likelihood=_figure(likelihood, level),
            entropy=_figure(entropy, level),
            potential=left,
            potential_low=None if low is None else float(low),
            potential_high=None if high is None else float(high),
            why=" ".join(why) or None,
        )


def _entropy(readings: _Readings, cells: Array, usable: Array) -> Terms:
    values, variance, bias = np.full((3, len(cells)), np.nan)
    if usable.any():
        kind = readings.outcome.kind
        found = entropy_terms(
            readings.values[usable], cells[usable], kind != "real", ordered=kind == "count"
        )
        values[usable], variance[usable], bias[usable] = found.values, found.variance, found.bias
    return Terms(values, variance, bias)


def _why(causes: list[str], left_out: Array) -> list[str]:
    if not causes:
        return []
    if left_out.any():
        share = f"{left_out.sum():,} of {len(left_out):,} runs"
        return [f"This leaves out {share}, for having {', or '.join(causes)}."]
    return [f"Every run has {', or '.join(causes)}."]


def _figure(means: Means, level: int) -> Figure | None:
    if not means.sizes[level]:
        return None
    return Figure(float(means.values[level]), float(means.errors[level]))


def _text(level: float | str) -> str:
    return str(level) if isinstance(level, str) else f"{level:.15g}"
