"""Steady states, by integrating until nothing changes.

The course is read at the times T g^k. It has settled once, twice running, no state y has changed by
more than 1e-6 |y|. Unlike a root of the rates, this keeps every conserved amount, and is the steady
state that the start really leads to. A change that is small but in proportion to the time is a slow
process that has only begun, and does not count as settled.
"""

import math
from collections.abc import Callable

import numpy as np

from infoyield.arrays import Array

Reader = Callable[[Array, Array], Array]
"""From some cases, and their times as [reading, case], to [state, reading, case]."""

GROWTH = math.exp(1.5)
"""It is irrational, so that no rhythm is read at one phase only."""
EARLIER = 6
"""Readings before T, which only show how large each state has been."""
READINGS = (4, 9, 24)
"""From T on, in each attempt. Most courses have settled in the first."""
TOLERANCE = 1e-6
VANISHED = 1e-3
"""The share of its peak below which a state that runs out needs no relative precision."""
ROUNDING = 1e-14
NOISE = 1e-20
"""The share of the largest state below which a change in another is taken for rounding."""


def steady_states(read: Reader, first: Array, states: int) -> Array:
    """[state, case], or NaN where there is none. Nothing is done to a case after its `first` time,
    which is T."""
    found = np.full((states, len(first)), np.nan)
    cases = np.flatnonzero(np.isfinite(first))
    for readings in READINGS:
        if not len(cases):
            break
        course = read(cases, _times(first[cases], readings))
        is_quiet = np.asarray(~_is_changing(course).any(axis=0))
        has_settled = is_quiet[1:] & is_quiet[:-1]
        done = np.flatnonzero(has_settled.any(axis=0))
        found[:, cases[done]] = course[:, EARLIER + 2 + has_settled.argmax(axis=0)[done], done]
        cases = cases[~has_settled.any(axis=0) & np.isfinite(course[:, -1]).all(axis=0)]
    return found


def why_unsteady(read: Reader, first: float, along: str, states: list[str]) -> str:
    """In words, for the one case that `read` has, which reaches no steady state."""
    if not math.isfinite(first):
        return "its doses or events never end"
    for readings in READINGS:
        times = _times(np.array([first]), readings)
        course = read(np.zeros(1, dtype=int), times)
        if not np.isfinite(course[:, -1]).all():
            break
    solved = int(np.isfinite(course[:, EARLIER:]).all(axis=0).sum())
    if solved < 2:
        return f"they cannot be solved as far as {along} = {times[EARLIER + solved, 0]:.4g}"
    changing = _is_changing(course[:, : EARLIER + solved])[:, -2:, 0].any(axis=1)
    moment = times[EARLIER + solved - 1, 0]
    return f"{states[int(changing.argmax())]} is still changing at {along} = {moment:.4g}"


def _times(first: Array, readings: int) -> Array:
    return np.asarray(first * GROWTH ** np.arange(-EARLIER, readings)[:, None])


def _is_changing(course: Array) -> Array:
    """[state, interval, case], for the intervals from T on."""
    peaks = np.fmax.accumulate(np.abs(course), axis=1)[:, EARLIER + 1 :]
    sizes = np.abs(course[:, EARLIER + 1 :]) + VANISHED * peaks
    changes = np.diff(course[:, EARLIER - 1 :], axis=1)
    now, before = changes[:, 1:], changes[:, :-1]
    is_small = np.abs(now) <= TOLERANCE * sizes + NOISE * peaks.max(axis=0)
    is_steady_drift = np.abs(now - GROWTH * before) < 0.05 * np.abs(now)
    return np.asarray(~is_small | (is_steady_drift & (np.abs(now) > ROUNDING * sizes)))
