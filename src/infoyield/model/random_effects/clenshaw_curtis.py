"""Adaptive Clenshaw-Curtis quadrature by bisection, of many likelihoods over a normal score.

This serves what Gauss-Hermite rules cannot: cliffs, steps, heavy tails and several modes. Each
panel gets the rule of 9 nodes. Its error is estimated by two null rules, of which one is the
difference from the embedded rule of 5, and by parabolas through the logs, which show a peak between
nodes. The first cuts lie on the narrow peaks that the integrand reports. Sums are kept as logs.

Clenshaw and Curtis (1960), A method for numerical integration on an automatic computer,
Numerische Mathematik 2.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from infoyield.arrays import Array, log, normalised

TOLERANCE = 1e-4
"""A panel is halved while its two rules differ by this share of the whole integral."""
CUTS = np.array([-37, -9, -4.5, -3, -2, -1, 0, 1, 2, 3, 4.5, 9, 37])[:, None]
AROUND = np.array([-8, -2.5, 2.5, 8])[:, None]
"""Further cuts, in widths from the peak."""
MOST_HALVINGS = 40
MOST_PANELS = 512
"""Halved at one time in one case."""


class Integrand(Protocol):
    """Many log likelihoods, the *cases*, each a function of one standard normal score."""

    def __len__(self) -> int: ...

    def __call__(self, scores: Array) -> Array:
        """From [node, case or 1] to [node, case]; NaN where undefined."""

    def only(self, cases: Array) -> "Integrand": ...

    def roughness(self) -> tuple[Array, Array]:
        """Which cases may have features that a few points would miss, and which are smooth but
        may have a second peak."""

    def spikes(self) -> tuple[Array, Array]:
        """Cases, each with a score that lies on a narrow peak."""

    def pulses(self) -> tuple[Array, Array]:
        """The same for the narrow features of the formulas."""

    @property
    def slack(self) -> float:
        """Every tolerance is multiplied by it."""


def log_integrand(likelihoods: Array, scores: Array) -> Array:
    """The log of prior times likelihood. Scores where that is undefined are ruled out."""
    return np.fmax(likelihoods - 0.5 * (scores * scores + np.log(2 * np.pi)), -np.inf)


def _clenshaw_curtis(count: int) -> tuple[Array, Array]:
    """Nodes and weights on 0..1. The ends are nodes, so that no cliff hides beyond the last."""
    nodes = (1 - np.cos(np.linspace(0, np.pi, count))) / 2
    return nodes, np.linalg.solve(np.vander(nodes, increasing=True).T, 1 / np.arange(1, count + 1))


def _rules() -> tuple[Array, Array]:
    """Nine nodes, and three rows of weights: the integral, and two measures of roughness, even
    and odd, that are 0 for a polynomial of low degree."""
    nodes, fine = _clenshaw_curtis(9)
    even = fine.copy()
    even[::2] -= _clenshaw_curtis(5)[1]
    odd = (-1.0) ** np.arange(9) * (2 * nodes - 1) * np.r_[0.5, np.ones(7), 0.5] / 32
    return nodes[:, None], np.array([fine, even, odd])


NODES, RULES = _rules()


@dataclass(frozen=True)
class Panels:
    """Stretches of the line, each with its case and the log of its integral."""

    cases: Array
    lows: Array
    widths: Array
    logs: Array

    def log_totals(self, count: int) -> Array:
        return _log_totals(self.logs, self.cases, count)


def _log_totals(logs: Array, cases: Array, count: int) -> Array:
    top = np.full(count, -1e300)
    np.maximum.at(top, cases, logs)
    return top + log(np.bincount(cases, np.exp(logs - top[cases]), count))


def adaptive_panels(integrand: Integrand, centres: Array, widths: Array) -> Panels:
    """`centres` and `widths` are a guess at the peak of each case."""
    count = len(integrand)
    cases, lows, spans = _first_panels(integrand, centres, widths)
    done, kept = np.full(count, -np.inf), []
    for remaining in range(MOST_HALVINGS, -1, -1):
        scores = lows + spans * NODES
        values = log_integrand(integrand.only(cases)(scores), scores)
        top = np.maximum(values.max(axis=0), -1e300)
        sums, scale = RULES @ np.exp(values - top), top + log(spans)
        logs = scale + log(sums[0])
        total = np.logaddexp(done, _log_totals(logs, cases, count))[cases]
        doubt = np.maximum(log(np.abs(sums[1:]).sum(axis=0)), _hidden(values, top))
        halve = scale + doubt > total + log(TOLERANCE * integrand.slack + 1e-10 * np.abs(total))
        halve &= (np.bincount(cases, halve, count)[cases] <= MOST_PANELS / integrand.slack) & (
            remaining > 0
        )
        kept.append([column[~halve] for column in (cases, lows, spans, logs)])
        if not halve.any():
            break
        done = np.logaddexp(done, _log_totals(logs[~halve], cases[~halve], count))
        cases, spans = np.tile(cases[halve], 2), np.tile(spans[halve] / 2, 2)
        lows = np.concatenate([lows[halve], lows[halve] + spans[: len(spans) // 2]])
    return Panels(*map(np.concatenate, zip(*kept, strict=True)))


def _first_panels(
    integrand: Integrand, centres: Array, widths: Array
) -> tuple[Array, Array, Array]:
    """Cases, lows and spans. A cut is a node, so no peak that has one can hide."""
    common = np.vstack([np.tile(CUTS, len(integrand)), centres + widths * AROUND])
    spiked, spikes = map(np.concatenate, zip(integrand.spikes(), integrand.pulses(), strict=True))
    owners = np.concatenate([np.tile(np.arange(len(integrand)), len(common)), spiked])
    places = np.sort(owners + 1j * np.concatenate([common.ravel(), spikes]))
    cases, cuts = places.real.astype(int), places.imag
    inside = np.flatnonzero((cases[1:] == cases[:-1]) & (cuts[1:] > cuts[:-1]))
    return cases[inside], cuts[inside], np.diff(cuts)[inside]


def _hidden(values: Array, top: Array) -> Array:
    """How far above `top` a sharp peak between the nodes might rise, by the parabolas through
    neighbouring nodes; -inf if there is no sign of one."""
    slopes = np.diff(values, axis=0) / np.diff(NODES, axis=0)
    bend = (slopes[:-1] - slopes[1:]) / (NODES[2:] - NODES[:-2])
    slope = slopes[:-1] - bend * (NODES[1:-1] - NODES[:-2])
    step = slope / (2 * bend)
    peak = values[1:-1] + slope * step / 2 - top
    inside = (bend > 0) & (NODES[1:-1] + step > NODES[:-2]) & (NODES[1:-1] + step < NODES[2:])
    return np.where(inside & (peak > 1) & (peak < np.inf), peak, -np.inf).max(axis=0)


def quantiles(integrand: Integrand, panels: Panels, scores: Array) -> Array:
    """Where each case's integral reaches the share that a standard normal has below its score."""
    count = len(integrand)
    order = np.lexsort([panels.lows, panels.cases])
    cases = panels.cases[order]
    masses = np.nan_to_num(np.exp(panels.logs[order] - panels.log_totals(count)[cases]))
    ends, sizes = np.cumsum(masses), np.bincount(cases, minlength=count)
    first = sizes.cumsum() - sizes
    wanted = (ends - masses)[first] + np.clip(special.ndtr(scores), 1e-9, 1 - 1e-9)
    found = np.clip(np.searchsorted(ends, wanted), first, first + sizes - 1)
    share = np.nan_to_num(1 - (ends[found] - wanted) / masses[found]).clip(0, 1)
    low, width, each = panels.lows[order[found]], panels.widths[order[found]], np.arange(count)
    steps = 64
    middles = low + width * (np.arange(steps)[:, None] + 0.5) / steps
    weights = normalised(log_integrand(integrand(middles), middles), axis=0)
    running = weights.cumsum(axis=0)
    step = np.minimum((running < share).sum(axis=0), steps - 1)
    back = np.nan_to_num((running[step, each] - share) / weights[step, each]).clip(0, 1)
    return np.asarray(low + width * (step + 1 - back) / steps)
