"""The verdict belongs to the data and the study: not to the seed, the sorting or the length."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats
from studies import line, rows

from infoyield import Study
from infoyield.checking.e_process import ALARM, TRUNCATION, e_value, truncated_mean
from infoyield.checking.residuals import MOST_RUNS, thinned

RARE = {"factors": {"x": [1, 2]}, "parameters": {"p": "uniform(0, 0.01)"}}


def by_seed(study, seeds):
    belief = study.belief
    return [e_value(replace(belief, model=replace(belief.model, seed=s))) for s in range(seeds)]


def bent(bend):
    x = np.repeat(np.arange(6.0), 4)
    return Study(
        factors={"x": list(range(6))},
        parameters={"a": "normal(0, 5)", "b": "normal(0, 5)", "s": "loguniform(0.1, 10)"},
        predict={"y": "normal(a + b*x, s)"},
        data=rows(x=x, y=x + bend * (x - 2.5) ** 2 + np.random.default_rng(1).normal(size=24)),
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_truncated_mean_solves_its_equation_and_never_exceeds_the_mean(seed):
    values = np.exp(np.random.default_rng(seed).normal(0, 1 + seed, 3000))
    root = optimize.brentq(lambda e: np.minimum(values / e, TRUNCATION).mean() - 1, 1e-3, 1e12)
    assert np.exp(truncated_mean(np.log(values))) == pytest.approx(root)
    assert root <= values.mean() * (1 + 1e-9)


@pytest.mark.parametrize(("bend", "alarms"), [(0.275, False), (0.31, True)])
def test_near_the_alarm_more_draws_make_every_seed_agree(bend, alarms):
    found = by_seed(bent(bend), 4)
    values = np.array([one.log_value for one in found])
    assert (np.abs(values - ALARM) < 0.6).all()
    assert ((values >= ALARM) == alarms).all()
    assert np.ptp(values) < 0.25


def test_one_lucky_draw_raises_no_alarm():
    """A plain mean of 512 likelihood ratios reaches 20 on about one seed in 100 here."""
    assert max(one.log_value for one in by_seed(bent(0.15), 150)) < np.log(4)


def test_a_bayes_factor_agrees_with_its_closed_form():
    """The alternative for priors: m is normal(0, 4), or as likely its prior is right."""
    keys = {"parameters": {"m": "normal(0, 1)"}, "predict": {"y": "normal(m, 1)"}}
    found = e_value(Study(data=rows(y=[2.0, 3, 2.5, 2.5]), **keys).belief)
    wide, narrow = stats.norm.pdf(2.5, 0, np.sqrt([16 + 1 / 4, 1 + 1 / 4]))
    assert np.exp(found.bayes_factors[-1].log_value) == pytest.approx(
        (1 + wide / narrow) / 2, rel=0.1
    )


def test_sorting_a_table_changes_nothing():
    rng = np.random.default_rng(0)
    x = rng.integers(1, 3, 60)
    y, orders = rng.poisson(x), [np.arange(60), np.argsort(x), rng.permutation(60)]
    keys = {"factors": {"x": [1, 2]}, "parameters": {"m": "loguniform(0.1, 10)"}}
    studies = [
        Study(predict={"y": "poisson(m)"}, data=rows(x=x[o], y=y[o]), **keys) for o in orders
    ]
    assert len({study.status().fit.evidence_bits for study in studies}) == 1


@pytest.mark.parametrize("nuisance", [{}, {"lost": {"prior": "bernoulli(0.1)", "per": "run"}}])
def test_a_rare_setting_is_not_lost_among_millions_of_runs(nuisance):
    data = rows(x=[1, 1, 2, 2], y=[0, 1, 0, 1], replicates=[4_995_000, 5000, 3, 9])
    law = "bernoulli(p*(1 - lost))" if nuisance else "bernoulli(p)"
    fit = Study(**RARE, nuisance=nuisance, predict={"y": law}, data=data).status().fit
    assert fit.verdict == "misfit"
    assert "above at x = 2" in fit.findings[0].text


def test_one_odd_count_among_millions_is_found_and_the_rest_pass():
    values, counts = np.unique(np.random.default_rng(0).poisson(3, 2_000_000), return_counts=True)
    keys = {"parameters": {"m": "loguniform(0.1, 100)"}, "predict": {"y": "poisson(m)"}}
    fit = Study(data=rows(y=[*values, 30], replicates=[*counts, 1]), **keys).status().fit
    assert (fit.blame, fit.runs) == ("outlier", 2_000_001)
    assert fit.surprises[0].line == len(values) + 1


@pytest.mark.parametrize(("settings", "replicates"), [(2, 10**7), (60, 1000), (3000, 10)])
def test_strata_of_replicates_raise_no_false_alarm(settings, replicates):
    x = np.arange(settings) / settings
    yes = np.random.default_rng(0).binomial(replicates, 0.1 + 0.5 * x)
    counts = np.r_[yes, replicates - yes]
    y, filled = np.repeat([1, 0], settings), counts > 0
    data = rows(x=np.r_[x, x][filled], y=y[filled], replicates=counts[filled])
    study = Study(factors={"x": [0, 1]}, predict={"y": "bernoulli(0.1 + 0.5*x)"}, data=data)
    found = e_value(study.belief)
    assert found.log_value < 1
    scores, runs = found.residuals.scores["y"], found.residuals.runs
    assert runs.total == settings * replicates
    assert (runs.counts @ scores).std() < np.sqrt(runs.total * 0.5)


def test_a_short_stretch_of_a_long_table_is_found_and_named():
    x = np.linspace(0, 3, 20_000)
    y = x + np.random.default_rng(0).normal(0, 0.2, len(x)) + 0.5 * ((x > 1) & (x < 1.005))
    fit = line(data=rows(x=x, y=y), predict={"y": "normal(a + b*x, 0.2)"}).status().fit
    assert fit.verdict == "misfit"
    assert "above for x from 1" in fit.findings[0].text


def test_the_last_of_many_factors_is_examined():
    rng = np.random.default_rng(0)
    columns = {f"x{k}": rng.integers(2, size=80) for k in range(14)}
    data = rows(**columns, y=rng.normal(0, 0.6, 80) + 1.6 * (columns["x13"] - 0.5))
    study = Study(factors={n: [0, 1] for n in columns}, predict={"y": "normal(0, 1)"}, data=data)
    assert study.status().fit.findings[0].column == "x13"


def test_thinning_keeps_small_cells_whole_and_large_ones_in_proportion():
    kept = thinned(np.array([9_000_000, 3, 1_000_000, 7]), np.array([0, 1, 0, 1]))
    assert kept[[1, 3]].tolist() == [3, 7]
    assert kept[[0, 2]] == pytest.approx(np.array([0.9, 0.1]) * (MOST_RUNS - 10), abs=1)
