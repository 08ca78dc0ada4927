"""False alarms, power and time of the fit check, on simulated studies. It resumes.

False alarms: the truth is drawn from the study's own priors, and the check looks after every row.
One large sample of the prior, reweighted, gives the belief at each look. Power: one look, at the
last row, through `status`. Time: the whole `status` command in a fresh process, against the same
command with the check taken out. The measures go with it, since they need its residuals.
"""

import argparse
import compileall
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from commands import HERE, write_study
from resume import Progress
from timing import time_once

from infoyield import Study
from infoyield.checking.e_process import ALARM, e_value
from infoyield.inference import Belief, Stratum
from infoyield.inference.densities import PriorDensity
from infoyield.inference.posterior import Posterior

ROWS, BATCH = 30, 10
X = {"x": [0.5, 1, 2, 4, 8]}
A, NOISE = {"a": "normal(0, 1)"}, {"s": "loguniform(0.3, 3)"}
TRUE = {
    "fixed noise": {"predict": {"y": "normal(x, 1)"}},
    "free noise": {"parameters": A | NOISE, "predict": {"y": "normal(a*x/(1 + x), s)"}},
    "counts": {"parameters": A, "predict": {"y": "poisson(exp(a)*x)"}},
    "rare events": {"parameters": A, "predict": {"y": "bernoulli(expit(a - 1 - x/4))"}},
    "censoring": {
        "parameters": A | NOISE,
        "predict": {"y": "lognormal(a + log(x), s)"},
        "outcomes": {"y": {"limits": {"low": 1}}},
    },
    "plates": {
        "parameters": A,
        "nuisance": {"offset": {"prior": "normal(0, 1)", "per": "plate"}},
        "predict": {"y": "normal(a*x/8 + offset, 0.5)"},
    },
    "failed runs": {
        "parameters": A,
        "nuisance": {"failed": {"prior": "bernoulli(0.2)", "per": "run"}},
        "predict": {"y": "binomial(10, 0.05 if failed else expit(a + x/4))"},
    },
}


def ever_alarms(kind, seed):
    model, rng = Study(factors=X, seed=seed, **TRUE[kind]).model, np.random.default_rng(seed)
    (hypothesis,) = model.hypotheses
    runs = model.design.experiments()[rng.integers(5, size=ROWS)]
    runs = replace(runs, groups={name: (np.arange(ROWS) // 6).astype(str) for name in model.groups})
    prior, predictive = hypothesis.prior, hypothesis.predictive
    positions = prior.combinations()[:, 0]
    truth = prior.draws(rng.normal(size=(len(prior.coordinates), 1)), positions)[0]
    drawn = predictive.simulate(truth, runs, rng.normal(size=(predictive.noise(runs), 1)))
    runs = replace(runs, outcomes={"y": drawn["y"][:, 0]})
    size = 4096 if len(prior.coordinates) > 1 else 256
    for seen in (runs[:count] for count in range(1, ROWS + 1)):
        posterior = Posterior(hypothesis, positions, seen)
        sample = posterior.sample(PriorDensity(), size if prior.coordinates else 8, (seed, "looks"))
        belief = Belief(model, seen, (Stratum(posterior, PriorDensity(), sample),))
        if e_value(belief).log_value >= ALARM:
            return True
    return False


def shifted_mean(rng):
    data = {"y": rng.normal(0.5, 1, 100).tolist()}
    return Study(predict={"y": "normal(0, 1)"}, data=data)


def substrate_inhibition(rng):
    """Inhibition by the substrate halves the top rate. None of three rivals has it."""
    levels = {"S": [0.5, 1, 2, 5, 10, 30], "I": [0, 1]}
    s, i = (np.repeat(column, 2) for column in np.meshgrid(*levels.values()))
    v = 10 * s / (1.5 + s + s**2 / 30) / (1 + i / 3) + rng.normal(0, 0.3, 24)
    laws = ["Km*(1 + I/Ki) + S", "(Km + S)*(1 + I/Ki)", "Km + S*(1 + I/Ki)"]
    return Study(
        factors=levels,
        parameters={
            "Vm": "uniform(0, 30)",
            "Km": "loguniform(0.1, 30)",
            "Ki": "loguniform(0.1, 100)",
            "sd": "loguniform(0.03, 3)",
        },
        hypotheses={
            f"h{k}": {"predict": {"v": f"normal(Vm*S/({law}), sd)"}} for k, law in enumerate(laws)
        },
        data={"S": s.tolist(), "I": i.tolist(), "v": v.tolist()},
    )


WRONG = {
    "mean off by half an sd, 100 rows": (shifted_mean, 0.8),
    "substrate inhibition, free noise, 24 rows": (substrate_inhibition, 0.9),
}


def alarms(kind, seed):
    if kind in TRUE:
        return ever_alarms(kind, seed)
    return WRONG[kind][0](np.random.default_rng(seed)).status().fit.verdict == "misfit"


TIMED = {"Puromycin, 23 rows": 0, "10,000 simulated rows": 10_000}
CHECKED = "from infoyield.cli import main; main()"
UNCHECKED = f"""
import gc, os
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as main() does, before NumPy is loaded
gc.set_threshold(100_000)
from infoyield.commands.state import Analysis
from infoyield.checking.results import Fit
Analysis.checked = Fit("no_data", "Not checked."), None
{CHECKED}
"""


def status_seconds(rows, repeats):
    """The median times with and without the check, which take turns."""
    commands = [[sys.executable, "-c", code, "status", "--json"] for code in (CHECKED, UNCHECKED)]
    with tempfile.TemporaryDirectory() as scratch:
        write_study(folder := Path(scratch, "study"), "puromycin", rows)
        pairs = [[time_once(own, folder).seconds for own in commands] for _ in range(repeats)]
    return [statistics.median(seconds) for seconds in zip(*pairs, strict=True)]


def report_times(progress, repeats):
    """Print the table, and say whether the check at most doubles `status`."""
    compileall.compile_dir(HERE.parent / "src", quiet=1)
    print("\n| `status` | seconds | without the check | ratio | target |\n|---|---|---|---|---|")
    met = True
    for name, rows in TIMED.items():
        checked, unchecked = progress.get(name, status_seconds, rows, repeats)
        met &= (ratio := checked / unchecked) <= 2
        print(f"| {name} | {checked:.2f} | {unchecked:.2f} | {ratio:.2f} | at most 2 |")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="10 studies of each kind, not 200")
    quick = parser.parse_args().quick
    count = BATCH if quick else 200
    progress, met = Progress(f"alarms-{count}"), True
    print("| study | studies | alarms | target |\n|---|---|---|---|")
    with ProcessPoolExecutor() as pool:

        def batch(kind, start):
            return sum(pool.map(alarms, [kind] * BATCH, range(start, start + BATCH)))

        for kind in TRUE | WRONG:
            share = (
                sum(progress.get(f"{kind} {s}", batch, kind, s) for s in range(0, count, BATCH))
                / count
            )
            met &= share <= 0.05 if kind in TRUE else share >= WRONG[kind][1]
            target = "at most 5%" if kind in TRUE else f"at least {WRONG[kind][1]:.0%}"
            truth = "true" if kind in TRUE else "wrong"
            print(f"| {truth}: {kind} | {count} | {share:.1%} | {target} |")
    met &= report_times(progress, 1 if quick else 5)
    progress.finish()
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
