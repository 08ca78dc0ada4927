"""Doses, events and steady states, against closed forms and SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.stats import poisson

from infoyield.model.expressions import Scope
from infoyield.model.ode import failure, given_up, hybrid
from infoyield.spec import build_study

INF = np.inf
DECAY = {"start": {"x": 0}, "rates": {"x": "-k*x"}}
EXCHANGE = {"start": {"A": "u", "B": 0}, "rates": {"A": "B - k*A", "B": "k*A - B"}}
RAMP = {"start": {"x": 0}, "rates": {"x": "k"}}


def scope(ode, times, k=1.0, u=1.0, let=None, end=10):
    """Times lie along the first axis, and values of k and u along the second."""
    keys = {
        "factors": {"t": [0, end], "u": [1, 2]},
        "parameters": {"k": "lognormal(0, 1)"},
        "let": let or {},
        "ode": {"along": "t", **ode},
        "predict": {"out": f"normal({' + '.join(ode['rates'])}, 1)"},
    }
    lets = build_study(keys, {}).model.hypotheses[0].prior.lets
    values = {"t": np.array(times, float)[:, None], "k": np.atleast_1d(k), "u": np.atleast_1d(u)}
    return Scope(values, lets, {})


def solved(ode, times, **more):
    """[state, time, draw]."""
    own = scope(ode, times, **more)
    with np.errstate(all="ignore"):
        return np.array([own[state] for state in ode["rates"]])


def assert_close(found, truth, share=2e-5):
    np.testing.assert_allclose(found, np.broadcast_to(truth, found.shape), share, 1e-8)


def one_dose(time, k, amount, over):
    if not over:
        return amount * np.exp(-k * np.abs(time)) * (time >= 0)
    flowing = np.clip(time, 0, over)
    return amount / over / k * -np.expm1(-k * flowing) * np.exp(-k * np.abs(time - flowing))


QUARTERS = st.integers(0, 16).map(lambda n: n / 4)
DOSES = st.fixed_dictionaries(
    {
        "to": st.just("x"),
        "amount": st.integers(1, 9),
        "at": QUARTERS,
        "every": QUARTERS.filter(bool),
        "times": st.integers(0, 3),
        "over": QUARTERS,
    }
)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(DOSES, min_size=1, max_size=3))
def test_doses_add_up_in_linear_equations_even_where_they_overlap(doses):
    times, k = np.arange(0, 12, 0.5), np.array([0.1, 0.9])
    truth = sum(
        one_dose(times[:, None] - dose["at"] - n * dose["every"], k, dose["amount"], dose["over"])
        for dose in doses
        for n in range(dose["times"])
    )
    assert_close(solved({**DECAY, "doses": doses}, times, k=k)[0], truth)


def test_a_late_dose_is_traced_through_fast_states_that_were_empty():
    rates = {"x0": "-k*x0"} | {f"x{n}": f"k*(x{n - 1} - x{n})" for n in range(1, 9)}
    ode = {"start": dict.fromkeys(rates, 0), "rates": rates}
    ode["doses"] = [{"to": "x0", "amount": 1, "at": 2**13}]
    assert_close(solved(ode, [2**13 + 2**-18], k=2.0**20)[:, 0, 0], poisson.pmf(range(9), 4))


def test_every_part_of_a_dose_may_differ_between_draws():
    dose = {"amount": "3*u", "at": "k", "every": "u", "times": "u + 1", "over": "u - 1"}
    times, k, u = np.array([0.1, 1.7, 3.3, 9]), [0.3, 1.1], [1.0, 2.0]
    found = solved({**DECAY, "doses": [{"to": "x", **dose}]}, times, k=k, u=u)[0]
    for own, a, b in zip(found.T, k, u, strict=True):
        truth = sum(one_dose(times - a - n * b, a, 3 * b, b - 1) for n in range(int(b) + 1))
        assert_close(own, truth)


def test_a_reading_sees_a_repeat_whose_time_rounds_upwards():
    doses = [{"to": "x", "amount": 1, "every": 0.1}]
    assert_close(solved({**DECAY, "doses": doses}, [0.3, 0.7], k=0.0)[0, :, 0], [4, 8])


def test_doses_in_saturating_equations_that_follow_the_time_agree_with_scipy():
    ode = {"start": {"x": 1}, "rates": {"x": "-k*x/(1 + x)*(1 + sin(t)/2)*(2 if t > 4 else 1)"}}
    ode["doses"] = [{"to": "x", "amount": 4, "at": 1, "every": 2, "times": 3}]
    x = 1.0
    for begin, end, added, pace in [
        (0, 1, 0, 1),
        (1, 3, 4, 1),
        (3, 4, 4, 1),
        (4, 5, 0, 2),
        (5, 8, 4, 2),
    ]:
        x = solve_ivp(
            lambda t, x, pace: -pace * x / (1 + x) * (1 + np.sin(t) / 2),
            (begin, end),
            [x + added],
            args=(pace,),
            rtol=1e-11,
            atol=1e-13,
        ).y[0, -1]
    assert_close(solved(ode, [8]), x)


def test_at_one_instant_come_timed_events_then_doses_then_tests_then_readings():
    ode = {"start": {"x": 1, "y": 2}, "rates": {"x": 0, "y": 0}}
    ode["doses"] = [{"to": "x", "amount": 5, "at": 3}]
    ode["events"] = [
        {"when": "x > 22", "set": {"y": "x + y"}},
        {"at": 3, "set": {"x": "y", "y": "x"}},
        {"at": 3, "set": {"x": "10*x"}},
        {"at": 3, "set": {"x": 0}, "only_if": "u == 2"},
    ]
    found = solved(ode, [2.999, 3], u=[1.0, 2.0])
    assert_close(found, [[[1, 1], [25, 5]], [[2, 2], [26, 1]]])


def test_a_ball_bounces_when_and_as_high_as_it_should():
    ode = {"start": {"h": 1, "v": 0}, "rates": {"h": "v", "v": "-k"}}
    ode["events"] = [{"when": "h < 0", "set": {"v": "-0.8*v"}}]
    times, gravity = np.linspace(0, 6, 14), np.array([1.0, 2.0])
    for found, g in zip(solved(ode, times, k=gravity)[0].T, gravity, strict=True):
        speeds = np.sqrt(2 * g) * 0.8 ** np.arange(20)
        landings = np.cumsum(2 * speeds / g) - speeds[0] / g
        flight = np.searchsorted(landings, times)
        left = landings[flight] - times
        np.testing.assert_allclose(found, speeds[flight] * left - g * left**2 / 2, atol=1e-5)


@pytest.mark.parametrize("test", ["x > 1", "x >= 1"])
def test_an_event_that_leaves_its_test_true_happens_once(test):
    ode = {"start": {"x": 0, "n": 0}, "rates": {"x": "k", "n": 0}}
    ode["events"] = [{"when": test, "set": {"n": "n + 1"}}]
    assert_close(solved(ode, [0.5, 4], k=[0.7, 1.3])[1], [[0], [1]])


def test_a_threshold_that_resets_its_state_makes_a_sawtooth():
    ode = {**RAMP, "events": [{"when": "x >= u", "set": {"x": 0}}]}
    times, k = np.array([0.3, 2.2, 7.9]), np.array([0.7, 1.3])
    np.testing.assert_allclose(solved(ode, times, k=k, u=2.0)[0], times[:, None] * k % 2, atol=1e-6)


@pytest.mark.parametrize("later", [[], [9]])
def test_a_brief_test_of_the_time_is_not_missed_and_a_reading_then_sees_it(later):
    ode = {**RAMP, "events": [{"when": "2 <= t < 2.001 and x > 1", "set": {"x": "x + 10"}}]}
    found = solved(ode, [1.9, 2, *later])[0, :, 0]
    assert_close(found, [1.9, 12, 19][: len(found)])


@pytest.mark.parametrize(("at_start", "truth"), [(True, 7), (False, 2)])
def test_a_test_that_is_true_at_first_counts_if_wanted(at_start, truth):
    ode = {**RAMP, "events": [{"when": "x < 1", "set": {"x": 5}, "at_start": at_start}]}
    assert_close(solved(ode, [2]), truth)


def test_a_course_may_start_later():
    ode = {"start": {"x": 1}, "rates": {"x": "k*t"}, "start_time": "2*u"}
    assert_close(solved(ode, [2, 4])[0, :, 0], [1, 7])
    assert failure(scope(ode, [1])) == "its course starts at t = 2"


@pytest.mark.parametrize("unit", [1e-6, 1, 1e9])
def test_a_steady_state_keeps_what_is_conserved_in_any_unit_of_time(unit):
    ode = {**EXCHANGE, "rates": {n: f"({rate})/{unit}" for n, rate in EXCHANGE["rates"].items()}}
    k = np.array([0.01, 1, 50])
    assert_close(solved(ode, [INF, 0], k=k, u=2.0)[0], [2 / (1 + k), [2, 2, 2]])


def test_binding_settles_at_the_root_of_its_quadratic_however_stiff_it_is():
    rates = {"L": "C - k*L*R", "R": "C - k*L*R", "C": "k*L*R - C"}
    k, u = 10 ** np.random.default_rng(0).uniform([[-6], [-3]], [[8], [3]], (2, 100))
    found = solved({"start": {"L": "u", "R": 5, "C": 0}, "rates": rates}, [INF], k=k, u=u)
    total = u + 5 + 1 / k
    np.testing.assert_allclose(found[2, 0], 10 * u / (total + np.sqrt(total**2 - 20 * u)), 1e-6)


def test_a_slow_process_behind_a_fast_one_is_waited_for():
    ode = {"start": {"x": 0, "y": 1}, "rates": {"x": "1 - x", "y": "1e-10*(3*x - y)"}}
    assert_close(solved(ode, [INF])[:, 0, 0], [1, 3])


def test_a_state_that_runs_out_slowly_has_a_steady_state():
    assert_close(solved({"start": {"x": 1}, "rates": {"x": "-k*x^2"}}, [INF]), 0)


def test_the_steady_state_comes_after_the_last_dose():
    ode = {**EXCHANGE, "doses": [{"to": "B", "amount": 3, "at": 5000, "over": 2}]}
    assert_close(solved(ode, [INF], k=3.0)[:, 0, 0], [1, 3])


def test_equilibration_uses_other_values_and_events_then_reset_states():
    ode = {**EXCHANGE, "rates": {"A": "B - flow", "B": "flow - B"}}
    ode["equilibrate"] = {"with": {"k": "3*k", "u": 8}, "only_if": "u == 1"}
    ode["events"] = [{"at": 0, "set": {"A": "A + u"}}]
    found = solved(ode, [0, INF], u=[1.0, 2.0], let={"flow": "k*A"})
    assert_close(found, [[[3, 4], [4.5, 2]], [[6, 0], [4.5, 2]]])


def test_equilibration_may_hold_a_let_that_follows_the_time():
    ode = {"start": {"x": 0}, "rates": {"x": "input - x"}, "equilibrate": {"with": {"input": 2}}}
    found = solved(ode, [1], let={"input": "5 if t < 3 else 0"})
    assert_close(found, 5 - 3 / np.e)


def test_a_test_that_turned_true_in_equilibration_stays_set():
    ode = {"start": {"x": 0, "n": 0}, "rates": {"x": "2 - x", "n": 0}, "equilibrate": {}}
    ode["events"] = [{"when": "x > 1", "set": {"n": "n + 1"}}]
    assert_close(solved(ode, [0, 5])[1], 1)


@pytest.mark.parametrize(
    ("ode", "time", "words"),
    [
        (RAMP, INF, "reach no steady state: x is still changing at t = "),
        ({**RAMP, "equilibrate": {}}, 1, "no steady state before the start: x is still changing"),
        ({"start": {"x": 1, "v": 0}, "rates": {"x": "v", "v": "-x"}}, INF, "no steady state"),
        ({**DECAY, "doses": [{"to": "x", "amount": 1, "every": 2}]}, INF, "never end"),
        ({**DECAY, "doses": [{"to": "x", "amount": 1, "over": "-k"}]}, 1, "duration that is neg"),
        ({**DECAY, "doses": [{"to": "x", "amount": 1, "times": "k/2"}]}, 1, "not a count"),
        ({**DECAY, "doses": [{"to": "x", "amount": 1, "at": "-k"}]}, 1, "before the start"),
        ({**DECAY, "events": [{"at": 2, "set": {"x": "log(-k)"}}]}, 3, "undefined at t = 2"),
        (
            {
                "start": {"x": 0},
                "rates": {"x": "x^2"},
                "doses": [{"to": "x", "amount": 1, "at": 2}],
            },
            5,
            "past t = 3: a state or a rate becomes infinite",
        ),
        (
            {**RAMP, "events": [{"when": f"x == {n}", "set": {"x": 1 - n}} for n in (0, 1)]},
            1,
            "keep setting one another off",
        ),
    ],
)
def test_a_course_that_fails_is_undefined_and_says_why(ode, time, words):
    assert np.isnan(solved(ode, [time])).all()
    assert words in failure(scope(ode, [time]))


def test_endless_events_are_given_up_and_spoil_neither_earlier_times_nor_other_draws(monkeypatch):
    monkeypatch.setattr(hybrid, "MOST_STOPS", 5)
    ode, k = {**RAMP, "events": [{"when": "x > 1", "set": {"x": 0}}]}, [0.05, 1.0]
    assert_close(solved(ode, [2.5, 9], k=k)[0], [[0.125, 0.5], [0.45, np.nan]])
    assert_close(given_up(scope(ode, [2.5, 9], k=k)), [[np.nan, np.nan], [np.nan, 6]])


@pytest.mark.parametrize("end", [1, 50])
@pytest.mark.parametrize(
    ("rate", "events", "truth"),
    [
        ("(0.5 if t < 240 else 0) - 5*x", [], 0),
        ("(2 if t > 2400*k else 1) - x", [], 2),
        ("1 + expit(t - 900) - x", [], 2),
        ("1 if abs(t - 700) < 1 else 0", [], 3),
        ("0", [{"when": "t >= 2400", "set": {"x": 5}}], 5),
    ],
)
def test_a_steady_state_comes_after_the_last_switch_in_time(rate, events, truth, end):
    ode = {"start": {"x": 1}, "rates": {"x": rate}} | ({"events": events} if events else {})
    assert_close(solved(ode, [INF], k=[1.0, 3.0], end=end), truth)


def test_a_threshold_that_is_passed_only_briefly_counts():
    rates = {"v": "-k", "h": "v", "n": "1 if h > 30 else 0"}
    thrown = {"start": {"v": 10, "h": 0, "n": 0}, "rates": rates}
    assert_close(solved(thrown, [20], end=20)[2], 2 * np.sqrt(40))
    events = [{"when": "x > 0.999", "set": {"n": "n + 1"}}]
    wave = {"start": {"x": 0, "n": 0}, "rates": {"x": "k*cos(t)", "n": "0"}, "events": events}
    assert_close(solved(wave, [100], end=100)[1], 16)


@pytest.mark.parametrize("rate", ["-10*x/(k + x)", "-10*x^2/(k^2 + x^2)"])
def test_saturated_elimination_stops_at_zero(rate):
    ode = {"start": {"x": 100}, "rates": {"x": rate}}
    found = solved(ode, [9, 11, 100], k=[1e-6, 1e-8, 1e-12], end=100)[0]
    assert_close(found, [[10], [0], [0]])


def test_a_dose_whose_time_is_a_sum_comes_before_a_reading_at_that_time():
    assert_close(
        solved({**DECAY, "doses": [{"to": "x", "amount": 1, "at": "0.1 + 0.2"}]}, [0.3]), 1
    )


def test_a_population_that_is_all_but_killed_grows_back():
    ode = {"start": {"x": 1e9}, "rates": {"x": "(-k if t < 10 else k)*x*(1 - x/1e12)"}}
    assert_close(solved(ode, [20], k=[3.0, 8.0, 12.0], end=20), 1e9)
