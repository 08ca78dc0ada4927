"""A draw's *fingerprint* stands for the distribution of results that it predicts.

It is some quantiles of each reading or, where those do not tell all, the draw's log likelihoods of
some probe results. Two draws with the same fingerprint cannot be told apart by the plan's runs.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from infoyield.arrays import Array, blocks
from infoyield.model.predictive import FormulaPredictive
from infoyield.model.prior import Draws, pick
from infoyield.model.runs import Runs
from infoyield.planning.estimators.simulation import simulate
from infoyield.planning.question import Question

PROBES = 48
SCORES = np.array([-1.3, 0.1, 1.6, -2.7, -0.6, 0.8, 2.9])
"""Of the quantiles. The first three tell normal and lognormal readings apart."""
IMPOSSIBLE = -1234.5
"""Stands for a log likelihood of minus infinity."""


class Fingerprints:
    """With `one_level`, the plan is one experiment whose shared nuisances never change, and the
    draws must hold their values too."""

    def __init__(self, question: Question, plan: Runs, one_level: bool) -> None:
        self.question, self.plan, self.one_level = question, plan, one_level
        self._predictives = [p.pinned(True) if one_level else p for p in question.predictives]
        outcomes = question.belief.model.outcomes
        self.are_quantiles = all(p.is_plain for p in self._predictives) and all(
            outcomes[name].kind == "real" for name in question.outcomes
        )
        self.are_slow = any(
            p.is_slow or not isinstance(p, FormulaPredictive) for p in self._predictives
        )
        self.resolution = 1e-5 if self.are_slow else 1e-9
        """The relative difference that rounding, quadrature or a solver could make."""

    def of(self, index: int, draws: Draws, size: int) -> Array:
        """[draw, value], for `size` draws of a stratum. NaN where a draw is undefined."""
        compute = self._quantiles if self.are_quantiles else self._log_likelihoods
        parts = blocks(size, len(self.plan) * (len(SCORES) if self.are_quantiles else PROBES))
        with np.errstate(all="ignore"):
            return np.vstack([compute(index, pick(draws, p), p.stop - p.start).T for p in parts])

    def _quantiles(self, index: int, draws: Draws, size: int) -> Array:
        laws = self._predictives[index].distributions(draws, self.plan)
        scores = SCORES[:3] if all(p.is_normal for p in self._predictives) else SCORES
        found = np.empty((len(self.question.outcomes), len(scores), len(self.plan), size))
        for own, name in zip(found, self.question.outcomes, strict=True):
            own[:] = np.where(
                laws[name].valid(), laws[name].quantile(scores[:, None, None]), np.nan
            )
        return found.reshape(-1, size)

    @cached_property
    def _probes(self) -> Runs:
        """Real results never repeat, so a few more of them than there are unknowns will do."""
        question, count = self.question, PROBES
        if all(question.belief.model.outcomes[name].kind == "real" for name in question.outcomes):
            count = 12 + 2 * max(stratum.posterior.dimensions for stratum in question.strata)
        simulated = simulate(question, self.plan.one_by_one(), count)
        chosen = np.linspace(0, len(simulated) - 1, min(len(simulated), count)).astype(int)
        probes = simulated.only(chosen)
        table = np.vstack(list(probes.outcomes.values()))
        first = np.unique(np.nan_to_num(table), axis=1, return_index=True)[1]
        return replace(probes, outcomes={n: c[:, first] for n, c in probes.outcomes.items()})

    def _log_likelihoods(self, index: int, draws: Draws, size: int) -> Array:
        count = next(iter(self._probes.outcomes.values())).shape[1]
        across = {name: own[..., None, :] for name, own in draws.items()}
        terms = self._predictives[index].log_likelihood(across, self._probes, (count, size))
        return np.where(np.isinf(terms), IMPOSSIBLE, terms)
