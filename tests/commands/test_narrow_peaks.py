"""Whole studies with a narrow pulse in a rate, or a narrow peak in a nuisance."""

import numpy as np
import pytest
from scipy import stats
from studies import rows

from infoyield import Study
from infoyield.errors import InputError

N = stats.norm
PULSE = "100*exp(-((time - at)/w)^2/2)/(w*sqrt(2*pi))"


def dosed(inflow=PULSE, at=50.37, w=0.01, **keys):
    return Study(
        factors={"time": {"from": 0, "to": 168}},
        parameters={"at": at, "w": w},
        ode={"along": "time", "start": {"x": 100}, "rates": {"x": f"{inflow} - 0.05*x"}},
        predict={"y": "normal(x, 0.1)"},
        **keys,
    )


def level(time, at):
    return 100 * np.exp(-0.05 * time) + 100 * np.exp(-0.05 * (time - at))


def bumped(mean="exp(-(u - 0.7)^2/0.005)", **keys):
    return Study(
        factors={"x": [0]},
        nuisance={"u": {"prior": "normal(0, 1)", "per": "run"}},
        predict={"y": f"mixture(0.9, normal({mean}, 0.01), 0.1, normal(0, 2))"},
        data=rows(x=[0], y=[0.8]),
        **keys,
    )


def test_a_prediction_counts_a_narrow_pulse():
    found = dosed().predict(time=60).mixture["y"]
    assert found.median == pytest.approx(level(60, 50.37), abs=0.005)


def test_the_unknown_time_of_a_pulse_is_estimated():
    study = dosed(at="uniform(40, 55)", data=rows(time=[60], y=[level(60, 50.37)]))
    assert study.status().hypotheses["model"].parameters["at"].median == pytest.approx(50.37, 1e-4)


def test_a_pulse_that_cannot_be_traced_is_refused():
    with pytest.raises(InputError, match=r"no further than time = 50\.37"):
        dosed(w=1e-12).predict(time=60)


def test_the_evidence_counts_a_narrow_peak_and_states_its_error():
    u = np.linspace(0, 1.4, 280_001)
    narrow = (N.pdf(0.8, np.exp(-((u - 0.7) ** 2) / 0.005), 0.01) * N.pdf(u)).sum() * 5e-6
    truth = np.log(0.9 * narrow + 0.1 * N.pdf(0.8, 0, 2))
    found = bumped().status().hypotheses["model"]
    assert abs(found.log_evidence - truth) < 2 * found.error < 1e-3


def test_the_limits_of_the_search_are_stated_for_a_users_function():
    functions = {"wave": np.cos}
    notes = dosed("wave(time/9)", functions=functions).predict(time=60).notes
    assert any("wave can only be sampled" in note and "0.42 in time" in note for note in notes)
    notes = bumped("wave(u)", functions=functions).status().notes
    assert any("wave can only be sampled" in note and "sd of u" in note for note in notes)
    assert not any("sampled" in n for n in dosed("wave(w)", functions=functions).status().notes)
