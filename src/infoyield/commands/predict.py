"""What each hypothesis expects one run to show."""

from dataclasses import replace

import numpy as np

from infoyield.arrays import Array, power_of_two
from infoyield.commands.state import State
from infoyield.inference import Belief
from infoyield.inference.belief import Stratum
from infoyield.inference.posterior import Sample
from infoyield.inference.summaries import median_and_range, sets_of
from infoyield.inference.undefined import gap
from infoyield.model.outcomes import Outcome
from infoyield.model.runs import Runs
from infoyield.planning.question import NEGLIGIBLE
from infoyield.results import Prediction, Predictions

FEWEST_DRAWS, MOST_DRAWS = 4096, 32_768
WORK = 1 << 21
"""Rows times draws, above which a prediction takes fewer than the most."""


def predict(state: State, run: Runs) -> Predictions:
    """What each hypothesis, and their mixture, expects of the run."""
    belief, question = state.belief, state.question("hypotheses")
    for stratum in question.strata:
        found = gap(stratum.hypothesis, stratum.sample.draws, stratum.sample.weights, run)
        if found and found.share > 1 - 1e-9:
            raise question.undefined(stratum, run)
    return Predictions(
        title=belief.model.title,
        settings=run.setting(0),
        probabilities=state.probabilities,
        hypotheses=by_hypothesis(state, run),
        mixture=_predictions(belief, np.arange(len(belief.strata)), belief.weights, run),
        notes=state.notes_on(run),
    )


def by_hypothesis(state: State, run: Runs) -> dict[str, dict[str, Prediction]]:
    """The predictions by outcome, for each hypothesis that is not ruled out."""
    belief, pairs = state.belief, state.probabilities.items()
    return {
        name: _predictions(belief, members, belief.shares[members], run)
        for (name, chance), members in zip(pairs, belief.members, strict=True)
        if chance > NEGLIGIBLE
    }


def _predictions(
    belief: Belief, members: Array, weights: Array, run: Runs
) -> dict[str, Prediction]:
    """By outcome, for the mixture of these strata with these weights."""
    outcomes = belief.model.outcomes
    values: dict[str, list[Array]] = {name: [] for name in outcomes}
    masses, sets = [], []
    for member, weight in zip(members[weights > 0], weights[weights > 0], strict=True):
        stratum = belief.strata[member]
        predictive = stratum.hypothesis.predictive.given(stratum.posterior.runs)
        most = FEWEST_DRAWS if predictive.is_slow else WORK / predictive.work(run)
        size = power_of_two(most, FEWEST_DRAWS, MOST_DRAWS) * min(1, 2 * weight)
        sample = _sample(stratum, power_of_two(size, 512, MOST_DRAWS), belief.model.seed)
        simulated = predictive.simulate(
            sample.draws, run, sample.further_scores(predictive.noise(run))
        )
        masses.append(weight * sample.weights)
        sets.append(sets_of(sample))
        for name, outcome in outcomes.items():
            if labels := _labels(outcome):
                listed = replace(run, outcomes={name: np.arange(len(labels), dtype=float)[None]})
                across = {n: v[..., None, :] for n, v in sample.draws.items()}
                terms = predictive.row_terms(across, listed, (len(labels), len(sample)))
                values[name].append(np.exp(terms[0]))
            else:
                values[name].append(simulated[name])
    drawn = np.hstack(masses), np.hstack(sets)
    return {name: _summary(outcomes[name], np.hstack(own), *drawn) for name, own in values.items()}


def _sample(stratum: Stratum, size: int, seed: int) -> Sample:
    """Draws that are weighed already, each serving for several runs if they are too few."""
    if stratum.proposal is None:
        return stratum.draw(size, (seed, "predict"))
    return stratum.sample[np.arange(size) % len(stratum.sample)]


def _labels(outcome: Outcome) -> tuple[str, ...]:
    return ("no", "yes") if outcome.kind == "binary" else outcome.labels


def _summary(outcome: Outcome, values: Array, weights: Array, sets: Array) -> Prediction:
    kept = ~np.isnan(values).any(axis=0) & (weights > 0)
    values, weights = values[:, kept], weights[kept] / weights[kept].sum()
    if labels := _labels(outcome):
        return Prediction(probabilities=dict(zip(labels, (values @ weights).tolist(), strict=True)))
    return Prediction(**median_and_range(values[0], weights, sets[kept]), probabilities=None)
