import numpy as np
import pytest
from scipy import special, stats
from studies import rows

from infoyield import Study


def test_the_spread_between_many_plates():
    """Given both sds the model is normal, so the evidence is an integral over those two."""
    rng, plates, wells = np.random.default_rng(3), 60, 4
    y = 1 + 0.7 * rng.normal(size=(plates, 1)) + 0.3 * rng.normal(size=(plates, wells))
    study = Study(
        parameters={"a": "normal(0, 2)", "s": "loguniform(0.1, 1)", "t": "loguniform(0.1, 3)"},
        nuisance={"offset": {"prior": "normal(0, t)", "per": "plate"}},
        predict={"y": "normal(a + offset, s)"},
        data=rows(y=y.ravel(), plate=[f"p{n}" for n in np.repeat(range(plates), wells)]),
    )
    steps = (np.arange(300) + 0.5) / 300
    s, t = 0.1 * 10 ** steps[:, None], 0.1 * 30**steps

    def about_mean(values, sd):
        """The log density of some values, apart from that of their mean."""
        size, squares = len(values), len(values) * values.var()
        return (
            -(size - 1) * np.log(sd * np.sqrt(2 * np.pi)) - squares / sd**2 / 2 - np.log(size) / 2
        )

    between = np.sqrt(t**2 + s**2 / wells)
    logs = sum(about_mean(plate, s) for plate in y) + about_mean(y.mean(axis=1), between)
    logs += stats.norm.logpdf(y.mean(), 0, np.sqrt(4 + between**2 / plates))
    found = study.status().hypotheses["model"]
    assert found.log_evidence == pytest.approx(special.logsumexp(logs) - 2 * np.log(300), abs=0.03)
    assert found.parameters["t"].mean == pytest.approx((special.softmax(logs) * t).sum(), abs=0.01)


def test_a_broken_experiment_is_summed_out_exactly():
    study = Study(
        nuisance={"broken": {"prior": "bernoulli(0.3)", "per": "experiment"}},
        hypotheses={
            "effect": {"predict": {"y": "bernoulli(0.9*(1 - broken))"}},
            "none": {"predict": {"y": "bernoulli(0)"}},
        },
        data=rows(y=[0, 0, 0]),
    )
    found = study.status().hypotheses["effect"]
    assert found.log_evidence == pytest.approx(np.log(0.3 + 0.7 * 0.1**3))


def test_readings_below_a_limit():
    study = Study(
        parameters={"a": "normal(0, 1)"},
        predict={"y": "normal(a, 0.5)"},
        data={"y": ["<-1"]},
    )
    truth = stats.norm.logcdf(-1, 0, np.sqrt(1.25))
    assert study.status().hypotheses["model"].log_evidence == pytest.approx(truth, abs=0.01)


def test_values_of_a_nuisance_that_break_a_prediction_are_reported():
    study = Study(
        nuisance={"offset": {"prior": "normal(0, 1)", "per": "run"}},
        predict={"y": "poisson(1 + offset)"},
        data=rows(y=[1, 2]),
    )
    assert "for some values of its nuisances" in repr(study.status().notes)
