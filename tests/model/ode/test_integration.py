import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import linalg, special, stats
from scipy.integrate import solve_ivp
from time_courses import lets_of, scope_of, solved

from infoyield.model.expressions import parse
from infoyield.model.ode import equations, failure, given_up, integration
from infoyield.model.ode.rates import is_linear

PRECISE = 1e-5


@pytest.fixture(params=["leaps", "steps"])
def either_way(request, monkeypatch):
    """Linear equations, by their own method and by the general ones."""
    if request.param == "steps":
        monkeypatch.setattr("infoyield.model.ode.rates.MOST_STATES", 0)


def spread(count, *ranges):
    rng = np.random.default_rng(0)
    return [np.exp(rng.uniform(np.log(low), np.log(high), count)) for low, high in ranges]


def alone(rates, start, times, *constants):
    """One draw, by SciPy's own solver, far more tightly."""
    options = {"t_eval": times, "args": constants, "rtol": 1e-11, "atol": 1e-26}
    return solve_ivp(rates, (0, times[-1]), start, "LSODA", **options).y


def assert_precise(found, truth, negligible=0.0):
    np.testing.assert_allclose(found, np.broadcast_to(truth, found.shape), PRECISE, negligible)


DOSING = {"gut": "-ka*gut", "body": "ka*gut - ke*body"}


def dosing(time, ka, ke):
    return ka / (ka - ke) * (np.exp(-ke * time) - np.exp(-ka * time))


@pytest.mark.usefixtures("either_way")
@settings(
    derandomize=True,
    max_examples=8,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.integers(-15, 15), st.integers(-9, 9))
def test_precision_does_not_depend_on_units(amount, duration):
    dose, hour = 10.0**amount, 10.0**duration
    times = np.array([0, 1e-4, 0.3, 2, 24]) * hour
    ka, ke = (rate / hour for rate in spread(16, (0.3, 30), (0.01, 0.2)))
    found = solved({"gut": dose, "body": 0}, DOSING, times, ka=ka, ke=ke)[1]
    assert_precise(found, dose * dosing(times[:, None], ka, ke))


@pytest.mark.usefixtures("either_way")
def test_a_state_read_on_a_log_scale_is_precise_after_200_orders_of_decay():
    times, ka, ke = np.array([1.0, 10, 24]), np.array([1, 20, 300]), np.array([0.1, 19, 5])
    found = solved({"gut": 1, "body": 0}, DOSING, times, "lognormal(log(body/2), 1)", ka=ka, ke=ke)
    assert found[1].min() < 1e-190
    assert_precise(found[1], dosing(times[:, None], ka, ke))


@pytest.mark.usefixtures("either_way")
def test_a_state_that_nearly_dies_out_grows_back_to_the_right_size():
    found = solved({"n": 1}, {"n": "-k*n if t < 5 else k*n"}, [10], k=[1.0, 7.0])
    assert_precise(found, 1)


def test_michaelis_menten_agrees_with_its_closed_form_over_wide_priors():
    times, (vm, km) = np.linspace(2, 60, 12), spread(8000, (0.1, 1000), (0.1, 1000))
    found = solved({"S": 100}, {"S": "-vm*S / (km + S)"}, times, vm=vm, km=km)[0]
    truth = km * special.wrightomega(np.log(100 / km) + (100 - vm * times[:, None]) / km)
    assert (found > 0).all()
    assert_precise(found, truth, 1e-12)


@pytest.mark.usefixtures("either_way")
def test_one_hard_draw_among_thousands_is_as_precise_as_if_alone():
    times, speeds = np.linspace(0.5, 10, 7), np.linspace(0.01, 0.02, 3000)
    speeds[1234] = 30
    start, rates = {"x": 1, "v": 0}, {"x": "w*v", "v": "-w*x"}
    found = solved(start, rates, times, w=speeds)[0]
    assert np.abs(found - np.cos(times[:, None] * speeds)).max() < PRECISE
    assert found[:, 1234] == pytest.approx(solved(start, rates, times, w=[30.0])[0, :, 0], abs=1e-9)


def test_robertson_agrees_with_single_solves():
    def rates(_, y, a, b, c):
        made, back, lost = a * y[0], b * y[1] * y[2], c * y[1] ** 2
        return [back - made, made - back - lost, lost]

    times, (a, b, c) = np.geomspace(1e-4, 1e9, 14), spread(3, (0.01, 0.1), (3e3, 3e4), (1e7, 1e8))
    written = {"A": "b*B*C - a*A", "B": "a*A - b*B*C - c*B^2", "C": "c*B^2"}
    found = solved({"A": 1, "B": 0, "C": 0}, written, times, a=a, b=b, c=c)
    for draw, constants in enumerate(zip(a, b, c, strict=True)):
        assert_precise(found[..., draw], alone(rates, [1, 0, 0], times, *constants))


def test_mass_action_over_many_orders_agrees_with_single_solves():
    def rates(_, y, on, off, kcat):
        binding = on * (1 - y[1]) * y[0] - off * y[1]
        return [-binding, binding - kcat * y[1]]

    times, drawn = np.linspace(5, 60, 6), spread(200, (0.01, 1e4), (0.1, 1e5), (0.1, 1e3))
    found = solved(
        {"S": 100, "C": 0},
        {"S": "-binding", "C": "binding - kcat*C"},
        times,
        lets={"binding": "on*(1 - C)*S - off*C"},
        **dict(zip(("on", "off", "kcat"), drawn, strict=True)),
    )
    assert (found > 0).all()
    for draw in {0, 1, 2, *np.argmax(drawn, axis=1)}:
        truth = alone(rates, [100, 0], times, *(column[draw] for column in drawn))
        assert_precise(found[..., draw], truth, 1e-9)


def test_a_long_chain_that_starts_empty():
    times, names = np.array([0.01, 1, 5, 20]), [f"x{place}" for place in range(10)]
    rates = {"x0": "-k*x0"} | {f"x{i}": f"k*(x{i - 1} - x{i})" for i in range(1, 10)}
    found = solved(dict.fromkeys(names, 0) | {"x0": 1}, rates, times, k=[1.5])[..., 0]
    assert_precise(found, stats.poisson.pmf(np.arange(10)[:, None], 1.5 * times))


@pytest.mark.usefixtures("either_way")
def test_a_rate_whose_terms_cancel_does_not_stall():
    found = solved({"x": 0, "v": 0}, {"x": "v", "v": "k*(1 - x) - 8*v"}, [100], k=[3.0, 20.0])
    assert_precise(found[:, 0], [[1], [0]], 1e-9)


@pytest.mark.parametrize(
    "pulse",
    [
        "1e4 if lag < t < lag + 1e-4 else 0",
        "1e4*(since >= 0 and since <= 1e-4)",
        "1e4 if abs(since - 5e-5) < 5e-5 else 0",
        "1e4*max(0, 2 - abs(since - 5e-5)*4e4)",
        "1e4 if lag < clock < lag + 1e-4 else 0",
    ],
)
@pytest.mark.usefixtures("either_way")
def test_a_short_late_pulse_is_never_missed(pulse):
    lag, rates = np.linspace(11, 22, 9), {"x": pulse, "clock": "1"}
    found = solved({"x": 0, "clock": 0}, rates, [10, 24], lets={"since": "t - lag"}, lag=lag)[0]
    np.testing.assert_allclose(found, np.outer([0, 1], np.ones(9)), 1e-4)


@pytest.mark.usefixtures("either_way")
def test_repeated_infusions_add_up():
    times, k = np.array([0.005, 11, 12.004, 50, 95]), np.array([0.05, 1, 2])
    found = solved({"x": 0}, {"x": "(100 if t % 12 < 0.01 else 0) - k*x"}, times, k=k)[0]
    since = times[:, None, None] - np.arange(0, 96, 12)[:, None]
    given = np.exp(-k * np.maximum(since - 0.01, 0)) - np.exp(-k * np.maximum(since, 0))
    assert_precise(found, (100 / k * given).sum(axis=1))


@pytest.mark.usefixtures("either_way")
def test_a_switch_at_the_very_start_is_on_its_right_side():
    found = solved({"x": 0}, {"x": "(t + shift) % 24 > 12"}, [6, 30], shift=[12.0, 0, 24, 36])
    assert_precise(found[0], [[6, 0, 0, 6], [18, 12, 12, 18]])


def test_a_smooth_late_bump_is_found():
    found = solved({"x": 1}, {"x": "exp(-((t - at)/0.05)^2)"}, [24], at=np.linspace(15, 22, 9))
    assert_precise(found, 1 + 0.05 * np.sqrt(np.pi))


def test_a_jump_hidden_in_a_function_is_resolved_in_a_stiff_system():
    functions, at = {"on": lambda t, at: t > at}, np.linspace(1, 9, 40)
    rates = {"x": "on(t, at)", "y": "1e6*(x - y)"}
    found = solved({"x": 1, "y": 1}, rates, [10], functions=functions, at=at)
    assert_precise(found, 11 - at)


@pytest.mark.parametrize(
    ("rate", "truth"),
    [
        ("-k*sqrt(x)", lambda spent: np.maximum(1 - spent / 2, 0) ** 2),
        ("-k if x > 0 else 0", lambda spent: np.maximum(1 - spent, 0)),
    ],
)
def test_a_state_that_runs_out_never_reads_below_zero(rate, truth):
    times, (k,) = np.linspace(0.5, 10, 9), spread(100, (0.05, 20))
    found = solved({"x": 1}, {"x": rate}, times, k=k)[0]
    assert (found > 0).all()
    assert_precise(found, truth(times[:, None] * k), 1e-7)


@pytest.mark.usefixtures("either_way")
def test_a_share_that_fills_up_never_reads_above_one():
    times, (k,) = np.array([1, 30, 100, 1000]), spread(2000, (0.05, 20))
    found = solved({"x": 0}, {"x": "k*(1 - x)"}, times, k=k)[0]
    assert found.max() == 1
    assert_precise(found, -np.expm1(-k * times[:, None]))


@pytest.mark.parametrize(
    ("rates", "truth", "words"),
    [
        ({"x": "k*x^2"}, lambda spent: 1 / (1 - spent), "infinite or undefined"),
        ({"x": "-k", "z": "sqrt(x)"}, lambda spent: 1 - spent, "infinite or undefined"),
        ({"x": "k if x < 2 else -k"}, lambda spent: 1 + spent, "kept switching"),
    ],
)
def test_a_failure_spoils_only_its_own_draw_and_later_times(rates, truth, words):
    start, times, k = dict.fromkeys(rates, 1), np.array([1, 3, 9]), np.array([0.01, 0.5, 0.1])
    spent = times[:, None] * k
    found = solved(start, rates, times, k=k)[0]
    assert_precise(found, np.where(spent < 1, truth(spent), np.nan))
    lets = lets_of(start, rates, 9.0)
    assert failure(scope_of(lets, [1], k=[0.5])) == ""
    assert "past t = 2: " in (said := failure(scope_of(lets, [3], k=[0.5])))
    assert words in said


def test_finite_differences_are_smooth():
    times, (k,) = np.array([0.5, 3, 8]), spread(500, (0.1, 2))
    up, down = (solved({"x": 1}, {"x": "-k*x^2"}, times, k=k + h)[0] for h in (1e-7, -1e-7))
    truth = -times[:, None] / (1 + k * times[:, None]) ** 2
    np.testing.assert_allclose((up - down) / 2e-7, truth, 1e-4)


def test_each_distinct_case_is_solved_once_however_it_is_asked_about(monkeypatch):
    counts = []

    def counting(rates, start, *rest, **options):
        counts.append(start.shape[1])
        return integration.solve(rates, start, *rest, **options)

    monkeypatch.setattr(equations, "solve", counting)
    lets = lets_of({"x": "dose"}, {"x": "-k*x^1 if strain == 'wild' else 0"}, 10.0)
    k, dose = np.array([0.1, 0.2, 0.3]), np.array([[1.0], [2], [1], [2]])
    strain = np.array([["wild"], ["dead"], ["wild"], ["dead"]])
    for times in (np.array([9, 0, 0, 7]), np.array([1, 2, 3, 4])):
        with np.errstate(all="ignore"):
            found = scope_of(lets, times, k=k, dose=dose, strain=strain)["x"]
        assert_precise(found, dose * np.exp(-k * times[:, None] * (strain == "wild")))
    assert counts == [6]


def test_two_months_of_doses_three_times_a_day():
    times, ka, ke = np.array([1.0, 700, 1439]), np.array([0.5, 4]), np.array([0.02, 0.2])
    rates = DOSING | {"gut": "(1e3 if t % 8 < 1e-3 else 0) - ka*gut"}
    found = solved({"gut": 0, "body": 0}, rates, times, ka=ka, ke=ke)[1]
    since = times[:, None, None] - np.arange(5e-4, 1440, 8)[:, None]
    assert_precise(found, dosing(np.maximum(since, 0), ka, ke).sum(axis=1))


def test_predator_and_prey_over_two_hundred_cycles():
    times, rates = np.array([3.0, 700, 1400]), {"x": "a*x - x*z", "z": "x*z - z"}
    found = solved({"x": 2, "z": 1}, rates, times, a=[1.0])[..., 0]
    truth = alone(lambda _, y: [y[0] - y[0] * y[1], y[0] * y[1] - y[1]], [2, 1], times)
    np.testing.assert_allclose(found, truth, 1e-4)


def test_a_course_that_would_never_end_is_given_up_early(monkeypatch):
    monkeypatch.setattr(integration, "FIRST_TRIES", 500)
    lets = lets_of({"x": 1, "v": 0}, {"x": "w*v", "v": "-w*x^3"}, 10.0)
    scope = scope_of(lets, [1e-6, 10], w=[10.0, 1e5, np.nan])
    assert (given_up(scope) < 0.001).tolist() == [[False, False, False], [False, True, False]]
    assert "past t = 0.000" in failure(scope_of(lets, [10], w=[1e5]))


def test_long_courses_keep_only_the_steps_that_are_read(monkeypatch):
    start, rates = {"x": 2, "z": 1}, {"x": "a*x - x*z", "z": "x*z - z"}
    times, a = np.array([0, 3, 20.5, 11, 40]), np.linspace(0.5, 2, 50)
    whole = solved(start, rates, times, a=a)[0]
    monkeypatch.setattr(integration, "MOST_LOGGED", 10_000)
    lets = lets_of(start, rates, 40.0)
    for rows in ([0, 2], [4, 1, 3], [1]):
        with np.errstate(all="ignore"):
            assert scope_of(lets, times[rows], a=a)["x"] == pytest.approx(whole[rows], rel=1e-12)
        assert len([*equations._recent.values()][-1].knots.places) <= 3 * len(a)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 6))
def test_linear_equations_in_any_units_agree_with_scipys_exponential(seed, count):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(count + 1, count + 1)) * (np.arange(count + 1) < count)[:, None]
    units, names = 10.0 ** rng.integers(-9, 9, count + 1), [f"x{i}" for i in range(count)]
    scaled = matrix * units[:, None] / units
    rates = {
        name: "+".join(f"({c})*{x}" for c, x in zip(row, [*names, units[-1]], strict=True))
        for name, row in zip(names, scaled, strict=False)
    }
    found = solved(dict(zip(names, units.tolist(), strict=False)), rates, [3])[:, 0, 0]
    np.testing.assert_allclose(found / units[:-1], linalg.expm(3 * matrix).sum(axis=1)[:-1], 1e-8)


def test_linear_equations_too_stiff_for_the_exponential_stay_precise():
    ka = np.array([1e3, 1e6, 1e9, 1e14])
    found = solved({"gut": 1, "body": 0}, DOSING, [24], ka=ka, ke=[0.1])[1]
    assert_precise(found, dosing(24, ka, 0.1))


def test_a_state_that_starts_empty_and_runs_out_stays_above_zero():
    assert (solved({"gut": 1, "body": 0}, DOSING, [24], ka=[900.0], ke=[500.0]) > 0).all()


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        ("(1 if t % 8 < 1 else 0) - k*(x - 2)/3", True),
        ("-x*(t > 1)", True),
        *((rate, False) for rate in ("x*x", "1/x", "t*x", "t", "abs(x)", "x > 1", "1 if x else 0")),
    ],
)
def test_which_rates_are_linear(rate, expected):
    assert is_linear([parse(rate).tree], {}, "t", ["x"]) == expected


@pytest.mark.parametrize(("lag", "error"), [(0, PRECISE), (1, 2e-3)])
def test_a_hazard_that_starts_infinite(lag, error):
    """Weibull's. After a lag, the digits of the time limit how near its start can be reached."""
    hazard, shape = f"k*(t - {lag})^(k - 1) if t > {lag} else 0", np.linspace(0.2, 1.5, 14)
    rates = {"alive": "-alive*h", "dead": "alive*h", "total": "h"}
    start = {"alive": 1, "dead": 0, "total": 0}
    found = solved(start, rates, [lag + 2], lets={"h": hazard}, k=shape)[:, 0]
    np.testing.assert_allclose(
        found, [np.exp(-(2**shape)), -np.expm1(-(2**shape)), 2**shape], error
    )
