"""What each hypothesis expects one run to show."""

from dataclasses import replace

import numpy as np

from infoyield.arrays import Array
from infoyield.inference import Belief
from infoyield.model.outcomes import Outcome
from infoyield.model.runs import Runs
from infoyield.results import Prediction

DRAWS = 8192


def predictions(belief: Belief, members: Array, weights: Array, run: Runs) -> dict[str, Prediction]:
    """By outcome, for the mixture of these strata with these weights."""
    outcomes = belief.model.outcomes
    values: dict[str, list[Array]] = {name: [] for name in outcomes}
    masses = []
    for member, weight in zip(members[weights > 0], weights[weights > 0], strict=True):
        stratum = belief.strata[member]
        predictive = stratum.hypothesis.predictive
        sample = stratum.draw(DRAWS if len(members) < 50 else 512, (belief.model.seed, "predict"))
        simulated = predictive.simulate(
            sample.draws, run, sample.further_scores(predictive.noise(run))
        )
        masses.append(weight * sample.weights)
        for name, outcome in outcomes.items():
            if labels := _labels(outcome):
                listed = replace(run, outcomes={name: np.arange(len(labels), dtype=float)[None]})
                across = {n: v[..., None, :] for n, v in sample.draws.items()}
                terms = predictive.row_terms(across, listed, (len(labels), len(sample)))
                values[name].append(np.exp(terms[0]))
            else:
                values[name].append(simulated[name])
    return {n: _summary(outcomes[n], np.hstack(v), np.hstack(masses)) for n, v in values.items()}


def _labels(outcome: Outcome) -> tuple[str, ...]:
    return ("no", "yes") if outcome.kind == "binary" else outcome.labels


def _summary(outcome: Outcome, values: Array, weights: Array) -> Prediction:
    kept = ~np.isnan(values).any(axis=0) & (weights > 0)
    values, weights = values[:, kept], weights[kept] / weights[kept].sum()
    if labels := _labels(outcome):
        return Prediction(probabilities=dict(zip(labels, (values @ weights).tolist(), strict=True)))
    shares = [0.5, 0.025, 0.975]
    return Prediction(
        *np.quantile(values[0], shares, weights=weights, method="inverted_cdf").tolist()
    )
