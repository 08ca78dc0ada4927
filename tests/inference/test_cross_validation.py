import numpy as np
import pytest
from scipy import special, stats
from studies import design, line, rows

from infoyield import Study
from infoyield.checking.proposals.fitting import fit_from
from infoyield.inference.cross_validation import (
    Folds,
    cross_validate_exactly,
    cross_validate_near,
    log_score,
)


def scored(study):
    (stratum,) = study.belief.strata
    posterior = stratum.posterior
    folds = Folds.of(posterior.runs, 0)
    fit = fit_from(posterior, np.zeros((1, posterior.dimensions)))
    return folds, *log_score([cross_validate_near(posterior, fit.modes, folds, 0)], np.ones(1))


def normal_score(folds, everything, covariance):
    def evidence(runs):
        return stats.multivariate_normal(cov=covariance(runs)).logpdf(runs.outcomes["y"])

    return sum(evidence(everything) - evidence(runs) for runs in folds.outside)


@pytest.mark.parametrize("far", [1, 40], ids=["even", "one run fixes the slope"])
def test_a_line_has_its_closed_form(far):
    rng = np.random.default_rng(0)
    xs = np.append(rng.uniform(-1, 1, 15), far)
    study = line(data=rows(x=xs, y=rng.normal(0.3 + 0.5 * xs, 0.5)))
    folds, score, error = scored(study)

    def covariance(runs):
        columns = design(runs.settings["x"])
        return columns @ columns.T + 0.25 * np.eye(len(runs))

    assert error < 0.1
    assert abs(score - normal_score(folds, study.data.runs, covariance)) < 4 * error


def test_a_held_out_run_is_predicted_in_the_light_of_its_plate():
    rng, plates = np.random.default_rng(1), np.arange(24) % 4
    study = Study(
        parameters={"a": "normal(0, 1)"},
        nuisance={"b": {"prior": "normal(0, 2)", "per": "plate"}},
        predict={"y": "normal(a + b, 1)"},
        data=rows(plate=plates, y=rng.normal(rng.normal(0, 2, 4)[plates], 1)),
    )
    folds, score, error = scored(study)

    def covariance(runs):
        plate = runs.groups["plate"]
        return 1 + 4 * (plate[:, None] == plate) + np.eye(len(runs))

    assert error < 0.05
    assert abs(score - normal_score(folds, study.data.runs, covariance)) < 4 * error + 1e-4


def test_replicates_are_dealt_one_by_one_and_a_grid_is_exact():
    chances = np.array([0.2, 0.5, 0.7])
    study = Study(
        parameters={"p": chances},
        predict={"y": "bernoulli(p)"},
        data=rows(y=[0, 1], replicates=[17, 23]),
    )
    (stratum,) = study.belief.strata
    folds = Folds.of(stratum.posterior.runs, 0)

    def evidence(runs):
        yes = runs.counts @ runs.outcomes["y"]
        return special.logsumexp(yes * np.log(chances) + (runs.total - yes) * np.log1p(-chances))

    assert sum(runs.total for runs in folds.inside) == 40
    assert {a.total + b.total for a, b in zip(folds.inside, folds.outside, strict=True)} == {40}
    truth = sum(evidence(study.data.runs) - evidence(runs) for runs in folds.outside)
    found = log_score(
        [cross_validate_exactly(stratum.posterior, stratum.sample, folds)], np.ones(1)
    )
    assert found == pytest.approx((truth, 0), abs=1e-9)
