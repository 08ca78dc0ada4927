"""Pyro's side: variational nested Monte Carlo, with a guide fitted by regression, not trained."""

import numpy as np
import pyro
import torch
from pyro import distributions
from pyro.contrib.oed.eig import vnmc_eig

from peers.dosing import DOSINGS, level_at, rmse
from peers.grids import timed
from peers.references import belief, true_bits

DATA_SETS, DRAWS, EXAMPLES = 12_000, 24, 4000


def dosing(name, quick):
    """Every plan costs it the same, so the time of the first few is scaled to all."""
    workload, truth, plans = DOSINGS[name], true_bits(name), 3 if quick else 25
    pyro.enable_validation(False)
    pyro.set_rng_seed(0)
    rounds = torch.tensor(workload.times[:plans], dtype=torch.float32)
    prior = (
        _Belief(workload)
        if workload.results
        else distributions.Normal(torch.zeros(3), 1).to_event(1)
    )
    bits, seconds = zip(*(timed(_bits, workload, prior, times) for times in rounds), strict=True)
    return {
        "seconds": float(np.median(seconds)) * len(truth),
        "error": rmse(bits, truth),
        "setting": f"N = {DATA_SETS:,}, M = {DRAWS}; scaled from {plans} plans",
    }


class _Belief(distributions.TorchDistribution):
    """The posterior after the results, handed over ready: draws of it, and its exact density."""

    support = distributions.constraints.real_vector

    def __init__(self, workload):
        super().__init__(event_shape=torch.Size([3]), validate_args=False)
        draws, log_total = belief(workload, np.random.default_rng(2))
        self._workload, self._draws = workload, torch.tensor(draws, dtype=torch.float32)
        self._constant = log_total + 1.5 * np.log(2 * np.pi)

    def sample(self, sample_shape=()):
        return self._draws[torch.randint(len(self._draws), sample_shape)]

    def log_prob(self, scores):
        return self._workload.log_fit(scores, torch) - (scores**2).sum(-1) / 2 - self._constant


@torch.no_grad()
def _bits(workload, prior, times):
    def model(design):
        scores = pyro.sample("scores", prior.expand(design.shape[:-1]))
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
