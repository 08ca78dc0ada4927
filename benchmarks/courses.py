"""How long whole commands take on differential equations, from a cold start.

Each is held to a multiple of the time to import scipy.stats, or of the same course in closed form.
Prints a Markdown table, and exits with 1 if a target is missed. An interrupted benchmark resumes
where it stopped. All the readings are simulated, except those of Boehm and others (2014).
"""

import random
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from commands import BASELINE, report, take_turns
from peers.kinetics import EPIDEMIC, MASS_ACTION, PROGRESS, STAT5, THIRTY, TWELVE
from timing import Log, is_quick, run_cases

import infoyield

DOSING = """
factors.time = { from = 0.12, to = 24, steps = 200 }
parameters.absorption = "lognormal(0, 0.2236)"
parameters.elimination = "lognormal(log(0.1), 0.2236)"
parameters.volume = "lognormal(log(20), 0.2236)"
predict.y = "normal(blood / volume, 0.5)"
"""
FORMULA = """
let.share = "exp(-elimination*time) - exp(-absorption*time)"
let.blood = "400 * share * absorption / (absorption - elimination)"
"""
EQUATIONS = """
ode.along = "time"
ode.start = { stomach = 400, blood = 0 }
ode.rates = { stomach = "-absorption*stomach", blood = "absorption*stomach - elimination*blood" }
"""
WANING = EPIDEMIC.replace('S = "-new"', 'S = "0.02*(1000 - S - I) - new"')
"""Immunity that wanes, which the plain epidemic cannot fit."""
BOEHM = "\n".join(
    line for line in STAT5.splitlines() if not line.startswith(("factors", "predict"))
)
BOEHM += """
factors.time = [0, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 80, 100, 120, 160, 200, 240]
parameters.sd_a = "loguniform(1e-5, 1e5)"
parameters.sd_b = "loguniform(1e-5, 1e5)"
parameters.sd_share = "loguniform(1e-5, 1e5)"
let.active_a = "AB + 2*0.107*AA"
let.active_b = "AB + 2*0.893*BB"
let.all_a = "active_a + 0.107*A"
let.all_b = "active_b + 0.893*B"
predict.a = "normal(100*active_a / all_a, sd_a)"
predict.b = "normal(100*active_b / all_b, sd_b)"
predict.share = "normal(100*all_a / (all_a + all_b), sd_share)"
"""
MEASURED = """time,a,b,share
0,7.9,4.6,14.72
2.5,66.36,29.63,33.76
5,81.17,46.04,36.8
10,94.73,81.97,49.72
15,95.12,80.57,46.93
20,91.44,79.04,47.84
30,91.26,75.67,46.93
40,93.67,71.62,40.6
50,88.75,69.06,43.78
60,85.27,67.15,44.46
80,81.13,60.9,41.33
100,76.14,54.81,41.06
120,65.25,43.98,39.24
160,42.6,29.77,36.62
200,25.16,20.09,34.89
240,15.43,10.96,32.21
"""
"""Per cent: of STAT5A and of STAT5B that is phosphorylated, and of all STAT5 that is A."""


@dataclass(frozen=True)
class Simulated:
    """One reading at each of the `times`, from a `study` whose parameters are at the `truth`."""

    study: str
    times: tuple[float, ...]
    truth: dict[str, float]

    def table(self) -> str:
        known = infoyield.Study(**tomllib.loads(self.study) | {"parameters": self.truth}, data=[])
        generator, lines = random.Random(0), ["time,y"]
        for time in self.times:
            expected = known.predict(time=time).mixture["y"]
            reading = generator.gauss(expected.median, (expected.high - expected.low) / 3.92)
            lines.append(f"{time},{max(0, round(reading)) if 'poisson' in self.study else reading}")
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Case:
    """Its time may be `most` times that of `against`, which is the baseline or another case."""

    command: str
    title: str
    study: str
    readings: Simulated | str
    most: float
    against: str = BASELINE
    most_megabytes: float = float("inf")
    quick: bool = True

    @property
    def name(self) -> str:
        return f"{self.command}, {self.title}"


BLOOD = Simulated(
    DOSING + FORMULA,
    (0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 18, 24),
    {"absorption": 1.1, "elimination": 0.09, "volume": 22},
)
PRODUCT = Simulated(PROGRESS, TWELVE, {"Vm": 4, "Km": 30, "sd": 1})
BINDING = Simulated(MASS_ACTION, TWELVE, {"on": 100, "off": 3000, "kcat": 4})
OUTBREAK = {"contact": 0.5, "recovery": 0.15, "first": 2}
PLAN = Case("plan", "dosing in closed form", DOSING + FORMULA, "", 3.5)
STATUS = Case("status", "12 rows in closed form", DOSING + FORMULA, BLOOD, 3.5)
CASES = [
    PLAN,
    Case("plan", "dosing as equations", DOSING + EQUATIONS, "", 2, PLAN.name),
    STATUS,
    Case("status", "12 rows as equations", DOSING + EQUATIONS, BLOOD, 10, STATUS.name),
    Case("status", "Michaelis-Menten", PROGRESS, PRODUCT, 3.5),
    Case("status", "epidemic", EPIDEMIC, Simulated(EPIDEMIC, THIRTY, OUTBREAK), 3.5),
    Case("status", "stiff mass action", MASS_ACTION, BINDING, 4.5),
    Case("propose", "epidemic that misfits", EPIDEMIC, Simulated(WANING, THIRTY, OUTBREAK), 15),
    Case("status", "Boehm's STAT5", BOEHM, MEASURED, 40, most_megabytes=1000, quick=False),
    Case("plan --runs 8", "Boehm's STAT5", BOEHM, MEASURED, 120, quick=False),
]


def write_study(folder: Path, case: Case) -> None:
    (folder / "data").mkdir(parents=True)
    (folder / "study.toml").write_text(case.study)
    if table := case.readings if isinstance(case.readings, str) else case.readings.table():
        (folder / "data" / "readings.csv").write_text(table)


def measure(cases: list[Case], repeats: int, log: Log) -> None:
    """Simulating the readings also compiles the solver, which an installation does only once."""
    with tempfile.TemporaryDirectory() as scratch:
        for index, case in enumerate(cases):
            write_study(Path(scratch, str(index)), case)
        take_turns(
            {c.name: (c.command, Path(scratch, str(i))) for i, c in enumerate(cases)}, repeats, log
        )


if __name__ == "__main__":
    sys.exit(0 if run_cases("courses", CASES, is_quick(__doc__), measure, report) else 1)
