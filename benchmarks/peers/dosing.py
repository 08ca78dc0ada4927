"""The dosing workloads: a drug's level after one oral dose, read at one time or at eight,
before any results or after two.

The parameters ka, ke and V are lognormal. Functions here take them as standard scores.
"""

from dataclasses import dataclass, replace

import numpy as np

MEDIANS = {"ka": 1.0, "ke": 0.1, "V": 20.0}
SPREAD = 0.05**0.5


@dataclass(frozen=True, eq=False)
class Dosing:
    """`times` is [plan, reading]. A reading's variance is `floor` + `growth` x level². `results`
    are the times and values of the readings that are in already."""

    times: np.ndarray
    floor: float
    growth: float
    rmse: float
    results: tuple[tuple[float, float], ...] = ()

    def variance(self, level):
        return self.floor + self.growth * level**2

    def log_fit(self, scores, xp=np):
        """The log likelihood of the results, but for a constant. `xp` is an array library."""
        total = 0 * scores[..., 0]
        for time, value in self.results:
            mean = level_at(scores, time, xp.exp)[..., 0]
            variance = self.variance(mean)
            total = total - 0.5 * ((value - mean) ** 2 / variance + xp.log(variance))
        return total

    def study(self):
        sd = f"sqrt({self.floor} + {self.growth}*level^2)" if self.growth else self.floor**0.5
        return {
            "factors": {"time": {"from": 0.12, "to": 24, "steps": 200}},
            "parameters": {n: f"lognormal(log({m}), {SPREAD})" for n, m in MEDIANS.items()},
            "let": {"level": "400/V * ka/(ka - ke) * (exp(-ke*time) - exp(-ka*time))"},
            "predict": {"conc": f"normal(level, {sd})"},
            "data": [{"time": time, "conc": value} for time, value in self.results],
        }


def level(ka, ke, volume, time, exp=np.exp):
    return 400 / volume * ka / (ka - ke) * (exp(-ke * time) - exp(-ka * time))


def level_at(scores, times, exp=np.exp):
    """Scores [..., 3] give levels [..., reading]."""
    values = [m * exp(SPREAD * scores[..., i, None]) for i, m in enumerate(MEDIANS.values())]
    return level(*values, times, exp)


def rmse(bits, truth):
    """`bits` may hold only the first plans, and several repeats on its first axis."""
    bits = np.asarray(bits)
    return float(np.sqrt(np.mean((bits - truth[: bits.shape[-1]]) ** 2)))


ROUNDS = np.sort(0.25 * 96 ** np.random.default_rng(0).random((100, 8))).round(2)
DOSINGS = {
    "one-reading": Dosing(np.linspace(0.12, 24, 200)[:, None], 0.25, 0, rmse=0.01),
    "eight-readings": Dosing(ROUNDS, 0.1, 0.01, rmse=0.02),
    "eight-precise-readings": Dosing(ROUNDS, 0.0025, 0, rmse=0.03),
}
RESULTS = ((1.0, 12.6), (6.0, 12.3))
DOSINGS |= {f"{name}-later": replace(own, results=RESULTS) for name, own in DOSINGS.items()}
