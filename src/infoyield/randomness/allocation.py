"""Assigning units to arms at random: completely, in strata, in blocks, or until balanced."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from infoyield.arrays import Array, label_codes
from infoyield.errors import Mistakes, refuse, suggest
from infoyield.randomness.covariates import is_blank, stratum_numbers, whitened
from infoyield.randomness.pcg64 import PCG64
from infoyield.randomness.schemes import Scheme, Uniforms

METHODS = ("complete", "stratified", "blocked", "rerandomised")
MOST_UNITS = 100_000
MOST_RERANDOMISED = 10_000
MOST_ARMS = 100

ACCEPTANCE = 0.05
"""Rerandomisation keeps this share of allocations, the best balanced."""

FEWEST_SPLITS = 40
"""A small study keeps more, up to half: among k ways to split the units, no p is below 1/k."""

TRIALS = 2_000
"""Draws that set the threshold. Ten times as many try a threshold that the caller sets."""


@dataclass(frozen=True, eq=False)
class Allocation:
    """`assignment[i]` is the arm of `units[i]`. `scheme` is the rule that drew it."""

    units: tuple[Hashable, ...]
    arms: tuple[Hashable, ...]
    assignment: tuple[Hashable, ...]
    method: str
    scheme: Scheme = field(repr=False)

    @property
    def codes(self) -> Array:
        """Each unit's arm, as a position in `arms`."""
        return label_codes((*self.arms, *self.assignment))[len(self.arms) :]

    @property
    def sizes(self) -> dict[Hashable, int]:
        return {arm: self.assignment.count(arm) for arm in self.arms}

    @property
    def imbalance(self) -> float:
        """The Mahalanobis imbalance of the covariates; 0 if there are none."""
        return float(self.scheme.imbalance(self.codes[None])[0])

    def redraw(self, count: int, *, rng: Any = None) -> Array:
        """Other allocations under the same rule, as positions in `arms`: [draw, unit]."""
        if count < 1:
            raise refuse(f"count is {count}", "Ask for at least one allocation.")
        return np.concatenate([*self.scheme.draws(count, np.random.default_rng(rng))])


def allocate(
    units: int | Iterable[Hashable],
    arms: int | Iterable[Hashable],
    *,
    method: str = "complete",
    strata: Any = None,
    covariates: Any = None,
    threshold: float | None = None,
    rng: Any = None,
) -> Allocation:
    """Assign `units` to `arms` of equal size; each is a list of names, or a count.

    `strata` and `covariates` hold a value for each unit: one sequence, an array [unit, column], a
    mapping of columns or a data frame. "blocked" takes the units in the order given.
    "rerandomised" draws until the imbalance of the covariates is at most `threshold`, which by
    default admits the best 5% of allocations. Both of these may have strata too.
    """
    names, labels = _names(units, "unit", MOST_UNITS), _names(arms, "arm", MOST_ARMS)
    _check(method, len(names), len(labels), strata, covariates, threshold)
    generator = rng if isinstance(rng, PCG64) else np.random.default_rng(rng)
    scheme = Scheme(len(labels), stratum_numbers(strata, len(names)), method == "blocked")
    if method == "rerandomised":
        scheme = replace(scheme, scores=whitened(covariates, len(names)))
        scheme = _selective(scheme, threshold, generator)
    [codes] = np.concatenate([*scheme.draws(1, generator)])
    return Allocation(names, labels, tuple(labels[code] for code in codes), method, scheme)


def _names(given: Any, what: str, most: int) -> tuple[Hashable, ...]:
    if isinstance(given, str) or hasattr(given, "columns"):
        raise refuse(f"{what}s is a {type(given).__name__}", "Give a list of names, or a count.")
    names = range(int(given)) if isinstance(given, Integral) else tuple(given)
    if len(names) > most:
        raise refuse(f"there are {len(names):,} {what}s, and the limit is {most:,}", "Use fewer.")
    mistakes = Mistakes()
    for name, times in Counter(names).items():
        if is_blank(name):
            mistakes.add(f"one of the {what}s has a blank name", "Name it, or remove it.")
        elif times > 1:
            mistakes.add(f"the {what} {name!r} is a duplicate", f"Give each {what} its own name.")
    mistakes.raise_any()
    return tuple(names)


def _check(
    method: str, units: int, arms: int, strata: Any, covariates: Any, threshold: float | None
) -> None:
    if method not in METHODS:
        raise refuse(f"the method {method!r} is not known", suggest(method, METHODS))
    mistakes = Mistakes()
    if arms < 2:
        mistakes.add("there are fewer than two arms", "Name at least two, as in control,drug.")
    if units < arms:
        mistakes.add(
            f"there are fewer subjects ({units}) than arms ({arms})",
            "Add subjects, or use fewer arms.",
        )
    if method == "complete" and strata is not None:
        mistakes.add("the method 'complete' takes no strata", 'Pass method="stratified".')
    if method == "stratified" and strata is None:
        mistakes.add("the method 'stratified' needs strata", "Give each unit's stratum.")
    if method != "rerandomised":
        if covariates is not None or threshold is not None:
            mistakes.add(f"the method {method!r} balances nothing", 'Pass method="rerandomised".')
    elif covariates is None:
        mistakes.add("the method 'rerandomised' needs covariates", "Give those to balance.")
    elif units > MOST_RERANDOMISED:
        mistakes.add(
            f"there are {units:,} subjects, and the limit for balancing is {MOST_RERANDOMISED:,}",
            "Use strata instead: among so many, chance alone balances well.",
        )
    mistakes.raise_any()


def _selective(scheme: Scheme, threshold: float | None, rng: Uniforms) -> Scheme:
    """The scheme with its threshold, from trial draws that are then thrown away.

    A chi-square quantile would fail with strata, labels or few units: no allocation might meet it.
    """
    figures: list[float] = []
    splits: dict[int, float] = {}
    for dealt in scheme.draws(TRIALS if threshold is None else 10 * TRIALS, rng):
        figures += (batch := scheme.imbalance(dealt).tolist())
        if threshold is None:
            splits |= zip(map(_split, dealt), batch, strict=True)
    if threshold is None:
        enough = sorted(splits.values())[:FEWEST_SPLITS][-1]
        best, half = np.quantile(figures, [ACCEPTANCE, 0.5], method="lower")
        threshold = float(np.clip(enough, best, half))
    scheme = replace(scheme, threshold=threshold)
    if not (acceptance := float(scheme.accepts(np.array(figures)).mean())):
        raise refuse(
            f"none of {len(figures):,} allocations has an imbalance within {threshold:g}",
            f"Raise the threshold above {min(figures):.3g}, or leave it out.",
        )
    return replace(scheme, acceptance=acceptance)


def _split(codes: Array) -> int:
    """A key that is the same for allocations that differ only in the names of their arms."""
    first = np.unique(codes, return_index=True)[1]
    return hash(first[codes].tobytes())
