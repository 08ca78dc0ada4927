"""The solver of differential equations beside libroadrunner and SciPy, on one thread.

Prints a Markdown table, and exits with 1 if a target is missed. Ours runs as shipped, on 4,096
draws from the prior. Each peer gets the loosest tolerance at which its worst error is within 3
times ours, and absolute tolerances fitted to each draw. Errors are against single solves at a
tolerance of 1e-12, on the first few hundred draws. Peers are timed on those, and their times
scaled.

SciPy's is LSODA through `odeint`, with rates written in Python. It runs in two ways: one draw at a
time, and with the draws stacked into one system whose Jacobian is banded. If stacking is
the quicker, a stack of 4,096 is timed too.
"""

import json
import os
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from against_peers import ONE_THREAD, PEERS_PYTHON
from peers.kinetics import RACES, Race
from resume import HERE
from scipy.integrate import odeint
from threadpoolctl import threadpool_limits
from timing import is_quick

import infoyield
from infoyield.model.runs import Runs

DRAWS, PROMISED = 4096, 1e-5
FLOOR = 1e-6
"""An error is relative to the state, or to this share of its peak if that is more."""
TOLERANCES = (1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11)
NEAR = 3

Solved = tuple[float, np.ndarray]
"""CPU seconds, and the states: [state, time, draw]."""


@dataclass(frozen=True)
class Result:
    seconds: float
    error: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} ({self.error:.0e})"


def timed(solve: Callable[[], np.ndarray]) -> Solved:
    began = time.process_time()
    found = solve()
    return time.process_time() - began, found


def one_by_one(race: Race, draws: list[dict], times: tuple, tolerance: float, floors) -> np.ndarray:
    courses = [
        odeint(
            lambda states, t, draw=draw: race.rates(t, *states.tolist(), **draw),
            race.start(**draw),
            [0, *times],
            rtol=tolerance,
            atol=floor,
            mxstep=10**6,
        )[1:]
        for draw, floor in zip(draws, floors, strict=True)
    ]
    return np.array(courses).T


def single(name: str, draws: list[dict], peaks: np.ndarray, tolerance: float) -> Solved:
    floors = tolerance * FLOOR * peaks.T
    return timed(partial(one_by_one, RACES[name], draws, RACES[name].times, tolerance, floors))


def stacked(name: str, draws: list[dict], peaks: np.ndarray, tolerance: float) -> Solved:
    race, (count, size) = RACES[name], peaks.shape
    columns = {key: np.array([draw[key] for draw in draws]) for key in draws[0]}
    start = np.array([np.broadcast_to(a, size) for a in race.start(**columns)], dtype=float)

    def rates(flat: np.ndarray, t: float) -> np.ndarray:
        return np.column_stack(race.rates(t, *flat.reshape(size, count).T, **columns)).ravel()

    options = {"ml": count - 1, "mu": count - 1, "mxstep": 10**6, "rtol": tolerance}
    options["atol"] = tolerance * FLOOR * peaks.T.ravel()
    seconds, found = timed(lambda: odeint(rates, start.T.ravel(), [0, *race.times], **options))
    return seconds, found[1:].reshape(-1, size, count).transpose(2, 0, 1)


def roadrunner(name: str, draws: list[dict], peaks: np.ndarray, tolerance: float) -> Solved:
    floors = (tolerance * FLOOR * peaks.min(axis=0)).tolist()
    asked = json.dumps({"name": name, "draws": draws, "tolerance": tolerance, "floors": floors})
    command, quiet = [PEERS_PYTHON, "-m", "peers.with_roadrunner"], os.environ | ONE_THREAD
    answer = json.loads(subprocess.check_output(command, input=asked.encode(), cwd=HERE, env=quiet))
    return answer["seconds"], np.array(answer["states"]).T


PEERS = {"libroadrunner": roadrunner, "SciPy, one by one": single, "SciPy, stacked": stacked}


def own(race: Race, hypothesis, columns: dict) -> Solved:
    """Warm, after a solve of other draws that is not timed."""
    runs = Runs(np.ones(len(race.times), dtype=int), {"time": np.array(race.times, dtype=float)})
    states = tomllib.loads(race.study)["ode"]["rates"]

    def solved(draws: dict) -> np.ndarray:
        scope = hypothesis.predictive.formulas.scope(draws, runs, 1)
        with np.errstate(all="ignore"):
            return np.array([scope[state] for state in states])

    solved({name: column[:8] for name, column in columns.items()})
    return timed(partial(solved, columns))


def hypothesis_of(race: Race):
    """A new one each time, so that no solution is remembered."""
    return infoyield.Study(**tomllib.loads(race.study), data=[]).belief.model.hypotheses[0]


def compare(name: str, checked: int, repeats: int) -> dict[str, Result]:
    """Times are the least of the repeats, for all the DRAWS."""
    race, rng = RACES[name], np.random.default_rng(0)
    prior = hypothesis_of(race).prior
    columns = prior.sampled(rng.standard_normal((len(prior.parameters), DRAWS)))
    draws = [{key: float(column[at]) for key, column in columns.items()} for at in range(checked)]
    early = min(race.times) * np.geomspace(1e-9, 0.5, 30)
    course = one_by_one(race, draws, (*early, *race.times), 1e-12, [1e-36] * checked)
    truth, peaks = course[:, len(early) :], np.abs(course).max(axis=1)

    def worst(found: np.ndarray) -> float:
        scale = np.maximum(np.abs(truth), FLOOR * peaks[:, None])
        return float((np.abs(found[..., :checked] - truth) / scale).max())

    ours = [own(race, hypothesis_of(race), columns) for _ in range(repeats + 1)]
    results = {"infoyield": Result(min(seconds for seconds, _ in ours), worst(ours[0][1]))}
    for peer, solve in PEERS.items():
        for tolerance in TOLERANCES:
            seconds, found = solve(name, draws, peaks, tolerance)
            if worst(found) <= NEAR * results["infoyield"].error:
                break
        again = (solve(name, draws, peaks, tolerance)[0] for _ in range(repeats - 1))
        results[peer] = Result(min([seconds, *again]) * DRAWS / checked, worst(found))
        if solve is stacked and results[peer].seconds < results["SciPy, one by one"].seconds:
            copies = DRAWS // checked
            seconds, _ = stacked(name, draws * copies, np.tile(peaks, copies), tolerance)
            results[peer] = Result(min(seconds, results[peer].seconds), worst(found))
    return results


def main() -> int:
    checked, repeats = (64, 1) if is_quick(__doc__) else (512, 3)
    os.environ["NUMBA_NUM_THREADS"] = "1"
    threadpool_limits(1)
    heads = [
        "CPU seconds (worst error)",
        "infoyield",
        *PEERS,
        "lead",
        "target",
    ]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    missed = False
    for name, race in RACES.items():
        ours, *others = results = list(compare(name, checked, repeats).values())
        lead = min(other.seconds for other in others) / ours.seconds
        is_met = lead >= race.lead and ours.error <= PROMISED
        missed |= not is_met
        target = f"{race.lead}{'' if is_met else ', missed'}"
        print(f"| {name} | {' | '.join(map(str, results))} | {lead:.1f} | {target} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
