import random

import numpy as np
import pytest
from scipy import integrate, optimize

from infoyield import InputError, Study
from infoyield.model.expressions import checked

RNG = np.random.default_rng(1)


def shape(*arguments):
    return np.broadcast(*arguments).shape


def study(function, **keys):
    keys = {
        "factors": {"t": [1, 2, 5, 10, 20]},
        "parameters": {"k": "uniform(0.1, 1)"},
        "predict": {"y": "normal(f(k, t), 0.5)"},
        "data": [{"t": 1, "y": 0.5}, {"t": 2, "y": 1.1}],
    } | keys
    return Study(functions={"f": function}, **keys)


def noisy(k, t):
    return k * t + 0.1 * RNG.random(shape(k, t))


RANDOM = {
    "own generator": noisy,
    "standard library": np.vectorize(lambda k, t: k * t + random.random()),
    "one number for each call": lambda k, t: k * t + RNG.random(),
    "counts": lambda k, t: RNG.poisson(k * t),
    "faint": lambda k, t: k * t * (1 + 1e-3 * RNG.normal(size=shape(k, t))),
    "on a large offset": lambda k, t: 1e6 + k * t + RNG.normal(size=shape(k, t)),
    "rare": lambda k, t: k * t + (RNG.random(shape(k, t)) < 0.01),
    "at one setting": lambda k, t: np.where(t == 10, noisy(k, t), k * t),
    "in a corner": lambda k, t: np.where((k > 0.95) & (t == 5), noisy(k, t), k * t),
    "seeded": lambda k, t: k * t + np.random.default_rng(0).random(shape(k, t)),
    "seeded along draws": lambda k, t: (k + np.random.default_rng(0).random(k.shape)) * t,
    "seeded along runs": lambda k, t: k * (t + np.random.default_rng(0).random(t.shape)),
    "seeded by arguments": lambda k, t: np.random.default_rng(int(1e6 * k.sum())).poisson(k * t),
    "seeded at one setting": lambda k, t: np.random.default_rng(0).normal(k * t, t == 20),
}


@pytest.mark.parametrize("function", RANDOM.values(), ids=RANDOM)
def test_a_function_that_draws_is_refused(function):
    with pytest.raises(InputError, match=r"your function f .* draws random numbers"):
        study(function).plan()


PLAIN = {"predict": {"y": "normal(k*t, 0.5)"}}


@pytest.mark.parametrize(
    "keys",
    [
        {"let": {"m": "f(k, t=t)"}, "predict": {"y": "normal(m, 0.5)"}},
        {"predict": {"y": "normal(k*t, f(1, 1))"}},
        {"parameters": {"k": "uniform(0.1, f(1, 1))"}, **PLAIN},
        {"cost": {"run": "f(1, t)"}, **PLAIN},
        {"allow": "f(1, t) < 15", **PLAIN},
        {"goal": "f(k, 2)", **PLAIN},
        {
            "ode": {"along": "t", "start": {"x": 1}, "rates": {"x": "-f(k, x)"}},
            "predict": {"y": "normal(x, 0.5)"},
        },
    ],
)
def test_wherever_it_is_used(keys):
    with pytest.raises(InputError, match="draws random numbers"):
        study(noisy, **keys).plan()


def test_also_in_a_goal_that_is_given_later():
    with pytest.raises(InputError, match="draws random numbers"):
        study(noisy, **PLAIN).plan(goal="f(k, 2)")


def solved_together(k, t):
    """Its steps, and so its errors, depend on the whole batch."""
    rate = (k * t).ravel()
    return (
        integrate.solve_ivp(lambda _, x: -rate * x, (0, 1), 1 + 0 * rate)
        .y[:, -1]
        .reshape(shape(k, t))
    )


def in_order_only(k, t):
    if t.ndim == 2 and len(np.unique(t)) < t.size:
        raise ValueError("times must differ")
    return k * t


def overwriting(k, t):
    k *= 2
    return k * t


BUFFERS = {}


def reusing(k, t):
    return np.multiply(k, t, out=BUFFERS.setdefault(shape(k, t), np.empty(shape(k, t))))


STEADY = {
    "solver": solved_together,
    "roots": lambda k, t: optimize.newton(lambda x: x**3 + x - k * t, 1 + 0 * k * t, tol=1e-4),
    "single precision": lambda k, t: (
        (k * t).astype("f4")[..., None] * np.ones(9, "f4") @ np.ones(9, "f4") / 9
    ),
    "fixed draws": lambda k, t: np.mean(
        (k * t)[..., None] + np.random.default_rng(0).normal(size=9), -1
    ),
    "whole numbers": lambda k, t: np.floor(k * t),
    "distinct times": in_order_only,
    "overwriting": overwriting,
    "reusing": reusing,
}


@pytest.mark.parametrize("function", STEADY.values(), ids=STEADY)
def test_a_steady_function_is_not_refused(function):
    assert study(function).plan().experiments[0].bits > 0


def test_checks_leave_the_answer_as_it_is():
    assert study(reusing).plan().experiments == study(None, **PLAIN).plan().experiments


@pytest.mark.parametrize("levels", [[1, 2, 3], [1, 2]])
def test_shares_and_labels_are_passed_whole(levels):
    found = study(
        lambda w, t, kind: (w[0] + 2 * w[2]) * t * (kind == "a"),
        factors={"t": levels, "kind": ["a", "b"]},
        parameters={"w": "dirichlet(1, 1, 1)"},
        predict={"y": "normal(f(w, t, kind), 0.5)"},
        data=[],
    ).plan()
    assert found.experiments[0].settings == {"t": levels[-1], "kind": "a"}


@pytest.mark.parametrize(("size", "calls"), [(1, 5000), (300, 2000), (100_000, 50)])
def test_checks_add_little_work(size, calls):
    seen = []
    [function] = checked({"f": lambda x: seen.append(x.size) or x}).values()
    for _ in range(calls):
        function(np.arange(2.0, size + 2))
    assert sum(seen) < 1.03 * size * calls + 5000
    assert len(seen) < 1.02 * calls + 60
