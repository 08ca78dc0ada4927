"""What differential equations cost, against the same course in closed form.

Prints a Markdown table, and exits with 1 if a target is missed. Each command starts cold, and an
interrupted benchmark resumes where it stopped. All the readings are simulated.
"""

import random
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from peers.kinetics import EPIDEMIC, MASS_ACTION, PROGRESS, THIRTY, TWELVE
from timing import Log, is_quick, run_cases, time_once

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
DOSING_TIMES = (0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 18, 24)
DOSING_TRUTH = {"absorption": 1.1, "elimination": 0.09, "volume": 22}


@dataclass(frozen=True)
class Case:
    """A command, on a study with one reading at each of the `times`, simulated from the `truth`.
    Its time may be `most` times that of the case that it is run `against`."""

    name: str
    command: str
    study: str
    times: tuple[float, ...] = ()
    truth: dict[str, float] | None = None
    against: "Case | None" = None
    most: float = float("inf")
    quick: bool = True


PLAN = Case("plan, dosing in closed form", "plan", DOSING + FORMULA)
STATUS = Case(
    "status, 12 rows in closed form", "status", DOSING + FORMULA, DOSING_TIMES, DOSING_TRUTH
)
CASES = [
    PLAN,
    Case("plan, dosing as equations", "plan", DOSING + EQUATIONS, against=PLAN, most=2),
    STATUS,
    Case(
        "status, 12 rows as equations",
        "status",
        DOSING + EQUATIONS,
        DOSING_TIMES,
        DOSING_TRUTH,
        against=STATUS,
        most=10,
    ),
    Case(
        "status, Michaelis-Menten, 12 rows",
        "status",
        PROGRESS,
        TWELVE,
        {"Vm": 4, "Km": 30, "sd": 1},
    ),
    Case(
        "status, epidemic, 30 rows",
        "status",
        EPIDEMIC,
        THIRTY,
        {"contact": 0.5, "recovery": 0.15, "first": 2},
        quick=False,
    ),
    Case(
        "status, stiff mass action, 12 rows",
        "status",
        MASS_ACTION,
        TWELVE,
        {"on": 100, "off": 3000, "kcat": 4},
        quick=False,
    ),
]


def write_study(folder: Path, case: Case) -> None:
    """Each reading is drawn around what the study predicts with its parameters at the truth."""
    (folder / "data").mkdir(parents=True)
    (folder / "study.toml").write_text(case.study)
    if case.truth:
        known = infoyield.Study(**tomllib.loads(case.study) | {"parameters": case.truth}, data=[])
        generator, lines = random.Random(0), ["time,y"]
        for time in case.times:
            expected = known.predict(time=time).mixture["y"]
            reading = generator.gauss(expected.median, (expected.high - expected.low) / 3.92)
            lines.append(f"{time},{max(0, round(reading)) if 'poisson' in case.study else reading}")
        (folder / "data" / "simulated.csv").write_text("\n".join(lines) + "\n")


def measure(cases: list[Case], repeats: int, log: Log) -> None:
    """Cases take turns, so that a busy spell falls on all of them."""
    with tempfile.TemporaryDirectory() as scratch:
        for index, case in enumerate(cases):
            write_study(Path(scratch, str(index)), case)
        for repeat in range(repeats):
            for index, case in enumerate(cases):
                if log.count(case.name) <= repeat:
                    print(f"{repeat + 1}/{repeats} {case.name}", file=sys.stderr)
                    command = [sys.executable, "-m", "infoyield", case.command]
                    log.add(case.name, time_once(command, Path(scratch, str(index))))


def report(cases: list[Case], log: Log) -> bool:
    """Print the table, and say whether every target was met."""
    print("| case | seconds | peak MB | ratio | target | met |\n|---|---|---|---|---|---|")
    verdicts = []
    for case in cases:
        timing, judged = log.summary(case.name), "| |"
        if case.against:
            ratio = timing.seconds / log.summary(case.against.name).seconds
            verdicts.append(ratio <= case.most)
            judged = (
                f"{ratio:.2f} | {case.most:g} x closed form | {'yes' if verdicts[-1] else 'NO'}"
            )
        print(f"| {case.name} | {timing.seconds:.2f} | {timing.megabytes:.0f} | {judged} |")
    return all(verdicts)


if __name__ == "__main__":
    quick = is_quick(__doc__)
    is_met = run_cases("courses", CASES, quick, measure, report)
    sys.exit(0 if is_met else 1)
