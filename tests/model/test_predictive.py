"""The defaults for a model that has only a likelihood, against SciPy's densities."""

import pickle
from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from predictives import predictive, table
from scipy import stats

from infoyield.model.outcomes import Outcome
from infoyield.model.predictive import Predictive
from infoyield.model.runs import with_axes


class Logistic:
    def simulate(self, draws, runs, scores):
        return {"y": stats.logistic.ppf(stats.norm.cdf(scores), draws["a"])}

    def log_likelihood(self, draws, runs, axes):
        return stats.logistic.logpdf(with_axes(runs.outcomes["y"], axes), draws["a"])


BARE = Predictive(Logistic(), {"y": Outcome("y", "real")})


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=5), st.integers(0, 99))
def test_rows_and_replicates_are_independent(counts, seed):
    rng = np.random.default_rng(seed)
    a, log_weights, ys = rng.normal(size=3), rng.normal(size=3), rng.normal(size=(len(counts), 4))
    terms = np.array(counts)[:, None, None] * stats.logistic.logpdf(ys[..., None] - a)
    runs = table(ys[:, 0], counts=counts)
    assert_allclose(BARE.row_terms({"a": a}, runs, (3,)), terms[:, 0])
    assert_allclose(BARE.log_likelihood({"a": a}, runs, (3,)), terms[:, 0].sum(axis=0))
    pairs = BARE.pairwise_log_likelihood({"a": a}, log_weights, replace(runs, outcomes={"y": ys}))
    assert_allclose(pairs(slice(None)), terms.sum(axis=0) + log_weights)


def test_no_quick_path_is_claimed_for_it():
    assert not any([BARE.is_plain, BARE.is_normal, BARE.is_exact, BARE.has_distributions])


def test_a_pinned_model_is_asked_afresh_what_it_can_do():
    plates = predictive("normal(u, 1)", u=("normal(0, 1)", "plate"))
    assert (plates.is_plain, plates.shares_effects) == (False, True)
    pinned = plates.pinned(True)
    assert (pinned.is_plain, pinned.shares_effects) == (True, False)


def test_it_can_be_sent_to_another_process():
    plates, runs = predictive("normal(u, 1)", u=("normal(0, 1)", "plate")), table([0.5], plate="a")
    for own in (plates, pickle.loads(pickle.dumps(plates.given(runs[:0])))):
        assert_allclose(own.log_likelihood({}, runs, (1,)), stats.norm.logpdf(0.5, 0, np.sqrt(2)))
