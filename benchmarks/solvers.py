"""The product's solver of differential equations beside SciPy's, for courses.py.

SciPy's is LSODA through `odeint`, with all the draws stacked into one system whose Jacobian is
banded, and with rates written in NumPy. It gets the loosest tolerance at which its worst draw is as
precise as the product promises. Errors are against single solves at a tolerance of 1e-12.
"""

import time
import tomllib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.integrate import odeint

import infoyield
from infoyield.model.runs import Runs

PROMISED = 1e-5
FLOOR = 1e-6
"""An error is relative to the state, or to this share of its peak if that is more."""
TOLERANCES = (1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11)


@dataclass(frozen=True)
class Race:
    """A study's equations once more, in NumPy: `start` takes the parameters by name, and `rates`
    the states before them."""

    name: str
    study: str
    times: tuple[float, ...]
    start: Callable[..., tuple]
    rates: Callable[..., tuple]


def stacked(race: Race, draws: dict, tolerance: float, peaks: np.ndarray) -> np.ndarray:
    """[state, time, draw]. `peaks`, [state, draw], scale the absolute tolerance."""
    count, size = peaks.shape
    start = np.array([np.broadcast_to(state, size) for state in race.start(**draws)], dtype=float)

    def rates(flat: np.ndarray, _: float) -> np.ndarray:
        return np.column_stack(race.rates(*flat.reshape(size, count).T, **draws)).ravel()

    options = {"ml": count - 1, "mu": count - 1, "mxstep": 10**6, "rtol": tolerance}
    floors = tolerance * FLOOR * peaks.T.ravel()
    found = odeint(rates, start.T.ravel(), [0, *race.times], atol=floors, **options)
    return found[1:].reshape(-1, size, count).transpose(2, 0, 1)


def one_by_one(race: Race, draws: dict) -> tuple[np.ndarray, np.ndarray]:
    """The truth, [state, time, draw], and about the peak of each state, [state, draw]."""
    early = min(race.times) * np.geomspace(1e-6, 0.5, 20)
    courses = []
    for values in zip(*(column.tolist() for column in draws.values()), strict=True):
        draw = dict(zip(draws, values, strict=True))
        courses.append(
            odeint(
                lambda states, _, draw=draw: race.rates(*states.tolist(), **draw),
                race.start(**draw),
                [0, *early, *race.times],
                rtol=1e-12,
                atol=1e-20,
                mxstep=10**6,
            )
        )
    found = np.array(courses).T
    return found[:, -len(race.times) :], np.abs(found).max(axis=1)


def hypothesis_of(race: Race):
    """A new one each time, so that no solution is remembered."""
    return infoyield.Study(**tomllib.loads(race.study), data=[]).belief.model.hypotheses[0]


def own(race: Race, hypothesis, draws: dict) -> np.ndarray:
    runs = Runs(np.ones(len(race.times), dtype=int), {"time": np.array(race.times, dtype=float)})
    scope = hypothesis.predictive.formulas.scope(draws, runs, 1)
    with np.errstate(all="ignore"):
        return np.array([scope[state] for state in tomllib.loads(race.study)["ode"]["rates"]])


def timed(solve: Callable, *arguments) -> tuple[float, np.ndarray]:
    began = time.process_time()
    found = solve(*arguments)
    return time.process_time() - began, found


def compare(race: Race, size: int, repeats: int) -> str:
    """A row of the table, for so many draws from the prior. Times are the least of the repeats."""
    prior = hypothesis_of(race).prior
    draws = prior.sampled(np.random.default_rng(0).standard_normal((len(prior.parameters), size)))
    truth, peaks = one_by_one(race, draws)

    def worst(found: np.ndarray) -> float:
        return (np.abs(found - truth) / np.maximum(np.abs(truth), FLOOR * peaks[:, None])).max()

    for tolerance in TOLERANCES:
        if (error := worst(stacked(race, draws, tolerance, peaks))) <= PROMISED:
            break
    ours, theirs = [], []
    for _ in range(repeats):
        seconds, found = timed(own, race, hypothesis_of(race), draws)
        ours.append(seconds)
        theirs.append(timed(stacked, race, draws, tolerance, peaks)[0])
    return (
        f"| {race.name} | {min(ours):.3f} | {worst(found):.0e} | {min(theirs):.3f} | {error:.0e} "
        f"| {tolerance:.0e} | {min(theirs) / min(ours):.1f} |"
    )


def report(races: list[Race], size: int, repeats: int) -> None:
    print(
        f"\n| {size:,} draws from the prior | CPU seconds | worst error | LSODA, CPU seconds "
        "| its worst error | its tolerance | ratio |\n|---|---|---|---|---|---|---|"
    )
    for race in races:
        print(compare(race, size, repeats), flush=True)
