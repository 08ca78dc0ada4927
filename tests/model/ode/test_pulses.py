import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from time_courses import lets_of, scope_of, solved

from infoyield.model.ode import given_up, integration, pulses

ROOT_PI = np.sqrt(np.pi)
SHAPES = {
    "exp(-s^2)": ROOT_PI,
    "exp(-s*s)": ROOT_PI,
    "1/(1 + s^2)^2": np.pi / 2,
    "expit(s) - expit(s - 3)": 3,
    "expit(s)*expit(-s)": 1,
    "1/(1 + exp(-s)) - 1/(1 + exp(1 - s))": 1,
    "tanh(s + 1) - tanh(s - 1)": 4,
    "normal_cdf(s) - normal_cdf(s - 2)": 2,
    "max(0, 1 - abs(s))": 1,
    "max(0, 1 - s^2)": 4 / 3,
    "exp(s - exp(s))": 1,
    "2/(exp(s) + exp(-s))": np.pi,
    "exp(-(4*log(s))^2)/s if s > 0 else 0": ROOT_PI / 4,
    "exp(-s^8)": 2 * special.gamma(9 / 8),
    "s*exp(-s) if s > 0 else 0": 1,
    "exp(-s) - exp(-2*s) if s > 0 else 0": 1 / 2,
}
"""Pulses of a width of about 1 in s, with their areas."""


def areas(rate, clock, at, width, start=1.0):
    lets = {"s": f"({clock} - at)/w"}
    rates = {"x": rate, "clock": "1"}
    return solved({"x": start, "clock": 0}, rates, [100], lets=lets, at=at, w=width)[0, 0]


@pytest.mark.parametrize("clock", ["t", "clock"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_pulse_of_any_shape_adds_its_area(shape, clock):
    at, width = np.array([50.37, 50, 7.1, 93.3]), np.array([1e-2, 1e-4, 1e-6, 0.03])
    assert areas(f"({shape})/w", clock, at, width) == pytest.approx(1 + SHAPES[shape], rel=1e-4)


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 10**6))
def test_a_pulse_that_multiplies_a_state_at_any_time_and_width(shape, seed):
    rng = np.random.default_rng(seed)
    at, width = rng.uniform(5, 95, 40), 10 ** rng.uniform(-6, -1, 40)
    found = areas(f"-x*({shape})/w", "t", at, width)
    assert found == pytest.approx(np.exp(-SHAPES[shape]), rel=3e-4 if "max" in shape else 1e-4)


def test_a_faint_pulse_is_found_among_the_terms_of_a_large_trend():
    found = areas("100*cos(t) + expit(s) - expit(s - 3) + t", "t", [50.37], [0.01])
    assert found == pytest.approx(5001.03 + 100 * np.sin(100), abs=2e-3)


def test_a_pulse_made_of_a_rise_and_a_fall_with_a_state_between_them():
    found = solved({"x": 1}, {"x": "(t/w)^30*x*exp(-t/w)/(w*c)"}, [100], w=[1e-4], c=[2.0**108])
    assert found == pytest.approx(np.exp(special.gamma(31) / 2.0**108), rel=1e-5)


@pytest.mark.parametrize(
    ("rate", "each"),
    [
        ("300*sin(pi*t/12)^2000000", 300 * 12 / np.pi * special.beta(1000000.5, 0.5)),
        ("1e3*exp(-((t % 12 - 6)*1e3)^2)", ROOT_PI),
    ],
)
def test_repeated_pulses_are_all_found(rate, each):
    found = solved({"x": 1}, {"x": rate}, [24, 60, 96])[0, :, 0]
    assert found == pytest.approx(1 + each * np.array([2, 5, 8]), rel=1e-5)


def test_repeated_pulses_that_fade_are_all_found():
    found = solved({"x": 0}, {"x": "1e3*exp(-t/10 - ((t % 12 - 6)*1e3)^2)"}, [96])
    assert found == pytest.approx(ROOT_PI * np.exp(-np.arange(6, 96, 12) / 10).sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("rate", "area"),
    [
        ("exp(-((1/z - 0.3)/w)^2)/(w*z)", ROOT_PI),
        ("exp(-(log(z/7)/w)^2)*z/w", 7 * ROOT_PI),
        ("1/w if (log(z) - 2)^2 < w^2 else 0", 2),
        ("exp(-(v/w)^2)/w", ROOT_PI),
    ],
)
def test_a_pulse_that_comes_when_a_state_passes_a_value(rate, area):
    found = solved({"x": 1, "z": 1, "v": -1.3}, {"x": rate, "z": "z", "v": "1"}, [4], w=[1e-4])
    assert found[0] == pytest.approx(1 + area, rel=1e-4)


@pytest.mark.parametrize("scale", ["a/(a - 0.3)", "1e3"])
def test_terms_that_nearly_cancel_are_no_pulse(scale, monkeypatch):
    """An effect of a drug's level, whose rates of absorption and elimination are all but equal."""
    monkeypatch.setattr(pulses, "MOST_PIECES", 64)
    lets, a = {"c": f"{scale}*(exp(-0.3*t) - exp(-a*t))"}, np.array([0.3001, 0.300001])
    found = solved({"x": 0}, {"x": "c^2/(1 + c^2)"}, [48], lets=lets, a=a)
    t = np.linspace(0, 48, 48_001)[:, None]
    c = (1e3 if scale == "1e3" else a / (a - 0.3)) * (np.exp(-0.3 * t) - np.exp(-a * t))
    assert found[0, 0] == pytest.approx(np.trapezoid(c**2 / (1 + c**2), t, axis=0), rel=1e-5)


def test_terms_that_cancel_exactly_are_no_pulse():
    rate = "(expit(t - 20) - expit(t - a))*exp(-t/50) + (t + 20)/(t + a)"
    rate += " + max(0, exp(-t/20) - exp(-t/a))"
    assert solved({"x": 0}, {"x": rate}, [100], a=[20.0]) == pytest.approx(100)


@pytest.mark.parametrize("shape", ["exp(-s^2)", "1/(1 + s^2)", "expit(s) - expit(s - 3)"])
def test_a_pulse_too_narrow_for_the_digits_of_the_time_is_given_up(shape):
    lets = lets_of({"x": 1}, {"x": f"({shape})/w"}, 100.0, lets={"s": "(t - 50.37)/w"})
    times = given_up(scope_of(lets, [100], w=[1e-6, 1e-10, 1e-13, 1e-16]))[0]
    assert times == pytest.approx([np.nan, 50.37, 50.37, 50.37], nan_ok=True)


def test_a_harmless_zero_over_zero_is_no_pulse():
    found = solved({"x": 0}, {"x": "sin(t - 3.3)/(t - 3.3)"}, [10])
    assert found == pytest.approx(special.sici(3.3)[0] + special.sici(6.7)[0])


def test_too_many_pulses_are_given_up_and_not_passed_over(monkeypatch):
    monkeypatch.setattr(pulses, "MOST_PIECES", 256)
    lets = lets_of({"x": 1}, {"x": "sin(f*t)^100000"}, 10.0)
    assert np.isnan(given_up(scope_of(lets, [10], f=[1.0, 1e4]))).tolist() == [[True, False]]


@pytest.mark.parametrize(
    "rate",
    [
        "-k*x/(1 + x)",
        "x/(1 + x + x^2/k) - x",
        "x^k/(2^k + x^k) - x/(1 + (x/3)^k)",
        "-k*x*z/(x + z + 1)",
        "expit(k*x) - x",
        "-k*x if x > 0.5 else 0",
        "(1 + sin(t)^2)*exp(-k*t) - x*x",
        "exp(-((t - 10)/k)^2) - x^2",
        "max(0, sin(t)) - x^2",
    ],
)
def test_ordinary_equations_need_no_stop_and_no_search_of_their_steps(rate, monkeypatch):
    made = []
    monkeypatch.setattr(integration, "Pulses", lambda *a: made.append(pulses.Pulses(*a)) or made[0])
    solved({"x": 1, "z": 1}, {"x": rate, "z": "-z"}, [24], k=[2.0, 4.0])
    assert len(made[0].stops.places) == 1
    assert not made[0]._may_peak_above_zero.any()


@pytest.mark.parametrize("clock", ["t", "clock"])
def test_a_pulse_in_stiff_equations_adds_its_whole_area(clock):
    rates = {"x": "exp(-s^2)/w", "y": "1e9*(x - y)", "clock": "1"}
    lets, at = {"s": f"({clock} - at)/w"}, np.linspace(3.3, 97, 30)
    found = solved({"x": 1, "y": 1, "clock": 0}, rates, [100], lets=lets, at=at, w=[1e-3])
    assert found[1] == pytest.approx(1 + ROOT_PI, rel=1e-5)


@pytest.mark.parametrize(
    ("rate", "area"),
    [("exp(-t/w)/w", 1), ("exp((t - 100)/w)/w", 1), ("clock*clock*clock*exp(-t/w)/w^4", 6)],
)
def test_a_sharp_decay_at_either_end_of_the_course_adds_its_area(rate, area):
    found = solved({"x": 1, "clock": 0}, {"x": rate, "clock": "1"}, [100], w=[1e-2, 1e-6])
    assert found[0] == pytest.approx(1 + area, rel=1e-5)
