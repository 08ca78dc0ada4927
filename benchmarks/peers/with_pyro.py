"""Pyro's side: variational nested Monte Carlo, with a guide fitted by regression, not trained."""

import numpy as np
import pyro
import torch
from pyro import distributions
from pyro.contrib.oed.eig import vnmc_eig

from peers.dosing import DOSINGS, level_at, rmse
from peers.grids import timed
from peers.references import true_bits

DATA_SETS, DRAWS, EXAMPLES = 12_000, 24, 4000


def dosing(name, quick):
    """Every plan costs it the same, so the time of the first few is scaled to all."""
    workload, truth, plans = DOSINGS[name], true_bits(name), 3 if quick else 25
    pyro.enable_validation(False)
    pyro.set_rng_seed(0)
    rounds = torch.tensor(workload.times[:plans], dtype=torch.float32)
    bits, seconds = zip(*(timed(_bits, workload, times) for times in rounds), strict=True)
    return {
        "seconds": float(np.median(seconds)) * len(truth),
        "error": rmse(bits, truth),
        "setting": f"N = {DATA_SETS:,}, M = {DRAWS}; scaled from {plans} plans",
    }


@torch.no_grad()
def _bits(workload, times):
    def model(design):
        prior = distributions.Normal(torch.zeros(*design.shape[:-1], 3), 1).to_event(1)
        scores = pyro.sample("scores", prior)
        levels = level_at(scores, design, torch.exp)
        noise = distributions.Normal(levels, workload.variance(levels).sqrt()).to_event(1)
        return scores, pyro.sample("conc", noise)

    scores, readings = model(times.expand(EXAMPLES, -1))
    terms = _terms(readings)
    slopes = torch.linalg.lstsq(terms.double(), scores.double()).solution.float()
    root = torch.linalg.cholesky(torch.cov((scores - terms @ slopes).T))

    def guide(observed, design, *labels):
        means = (_terms(observed["conc"][0]) @ slopes).expand(*design.shape[:-1], 3)
        pyro.sample("scores", distributions.MultivariateNormal(means, scale_tril=root))

    nats = vnmc_eig(model, times, "conc", "scores", (DATA_SETS, DRAWS), 0, guide, None)
    return float(nats) / np.log(2)


def _terms(readings):
    return torch.cat([torch.ones_like(readings[..., :1]), readings, torch.asinh(readings)], dim=-1)
