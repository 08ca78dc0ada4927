"""Planned rounds against rounds without a plan, judged by independent calculations."""

import numpy as np
import pytest
from scipy import special, stats

from infoyield import Study

BASES = (
    lambda x: np.column_stack([x**0, np.exp(x), np.exp(-x)]),
    lambda x: np.column_stack([x**0, x, x**2]),
)


def flexible_rivals(**keys):
    means = {"exponential": "a + b*exp(x) + c*exp(-x)", "quadratic": "a + b*x + c*x^2"}
    return Study(
        factors={"x": {"from": -1, "to": 1, "step": 0.05}},
        parameters=dict.fromkeys("abc", "normal(0, 10)"),
        hypotheses={n: {"predict": {"y": f"normal({mean}, 0.05)"}} for n, mean in means.items()},
        **keys,
    )


def bits_of(xs):
    """About the flexible rivals, whose results are exactly normal."""
    xs, nats = np.array(xs, dtype=float), 0
    laws = [
        stats.multivariate_normal(cov=100 * basis(xs) @ basis(xs).T + 0.05**2 * np.eye(len(xs)))
        for basis in BASES
    ]
    for law, other in (laws, laws[::-1]):
        results = law.rvs(20_000, random_state=0)
        nats += special.log_expit(law.logpdf(results) - other.logpdf(results)).mean() / 2
    return 1 + nats / np.log(2)


def levels(chosen, name):
    return sorted(run.settings[name] for run in chosen.runs)


def test_flexible_rivals_get_more_levels_than_they_have_parameters():
    chosen = flexible_rivals().plan(runs=6).round
    assert bits_of(levels(chosen, "x")) > bits_of(np.linspace(-1, 1, 6)) - 0.005
    assert chosen.bits == pytest.approx(bits_of(levels(chosen, "x")), abs=0.02)


def test_the_same_within_a_budget_and_a_rule():
    chosen = flexible_rivals(cost={"setup": 2}, allow="x > -0.6").plan(budget=15).round
    assert chosen.cost <= 15
    assert min(levels(chosen, "x")) > -0.6
    assert bits_of(levels(chosen, "x")) > bits_of(np.linspace(-0.55, 1, 5)) - 0.005


def test_a_round_completes_pending_runs():
    waiting = [{"run": f"r{i}", "x": x, "y": None} for i, x in enumerate([-1, 0, 1])]
    chosen = levels(flexible_rivals(data=waiting).plan(runs=2).round, "x")
    assert bits_of([-1, 0, 1, *chosen]) > bits_of(np.linspace(-1, 1, 5)) - 0.01


def parity(decoy):
    """Three of 20 experiments each read one coin. The others hint at the coins' parity."""
    read = "0.05 + 0.9*(a if e == 3 else b if e == 11 else c)"
    hint = f"0.5 + {decoy}*((a + b + c) % 2)"
    return Study(
        factors={"e": list(range(20))},
        parameters={name: [0, 1] for name in "abc"},
        predict={"y": f"bernoulli({read} if e == 3 or e == 11 or e == 17 else {hint})"},
        goal=["(a + b + c) % 2"],
    )


@pytest.mark.parametrize(("decoy", "limit"), [(0.15, {"runs": 3}), (0, {"budget": 3})])
def test_runs_that_are_worth_something_only_together(decoy, limit):
    chosen = parity(decoy).plan(**limit).round
    assert levels(chosen, "e") == [3, 11, 17]
    wrong = (1 - 0.9**3) / 2
    assert chosen.bits == pytest.approx(1 - stats.bernoulli(wrong).entropy() / np.log(2))


def test_worthless_single_runs_point_to_a_round():
    plan = parity(0).plan()
    assert plan.advice == "continue"
    assert "give --runs N" in " ".join(str(plan).split())


def test_signs_that_matter_only_together():
    study = Study(
        factors={"e": list(range(12))},
        parameters=dict.fromkeys("ab", "normal(0, 1)"),
        predict={"y": "normal(a if e == 2 else b if e == 7 else 0.05*(a*b > 0), 0.1)"},
        goal=["a*b > 0"],
    )
    assert levels(study.plan(runs=2).round, "e") == [2, 7]


def test_very_precise_readings_of_a_cubic_get_its_optimal_levels():
    """Those are the ends, and the roots of the slope of Legendre's cubic."""
    study = Study(
        factors={"x": {"from": -1, "to": 1, "step": 0.05}},
        parameters=dict.fromkeys("abcd", "normal(0, 10)"),
        predict={"y": "normal(a + b*x + c*x^2 + d*x^3, 0.001)"},
    )
    best = [-1, -(5**-0.5), 5**-0.5, 1]
    assert levels(study.plan(runs=4).round, "x") == pytest.approx(best, abs=0.06)


def test_rivals_written_as_a_listed_parameter():
    mean = "a + (b*exp(x) + c*exp(-x) if k == 0 else b*x + c*x^2)"
    study = Study(
        factors={"x": {"from": -1, "to": 1, "step": 0.05}},
        parameters=dict.fromkeys("abc", "normal(0, 10)") | {"k": [0, 1]},
        predict={"y": f"normal({mean}, 0.05)"},
        goal=["k"],
    )
    assert bits_of(levels(study.plan(runs=4).round, "x")) > bits_of(np.linspace(-1, 1, 4)) - 0.005


def test_a_step_of_unknown_place_and_height_is_bracketed_evenly():
    """The runs show which gap holds the step, so the yield is the entropy of the gaps."""
    study = Study(
        factors={"t": {"from": 0, "to": 10, "step": 0.5}},
        parameters={"c": "uniform(0, 10)", "a": "normal(0, 10)"},
        predict={"y": "normal(a + 5*(t > c), 0.2)"},
        goal=["c"],
    )
    inner = np.diff(levels(study.plan(runs=6, top=1).round, "t"))
    assert stats.entropy([*inner, 10 - inner.sum()]) >= np.log(5) - 1e-9
