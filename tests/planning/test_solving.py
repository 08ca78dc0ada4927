"""Where every draw needs equations solved, work is arranged to solve few."""

import numpy as np
from scipy.stats import qmc

from infoyield import Study
from infoyield.inference.posterior import Posterior
from infoyield.model.goals import EVERYTHING
from infoyield.model.ode import equations
from infoyield.model.runs import Runs
from infoyield.planning.accuracy import REPORTED
from infoyield.planning.estimators import marginal_likelihood
from infoyield.planning.estimators.nested import first_sizes, nested
from infoyield.planning.question import Question
from infoyield.planning.rounds.space_filling import _van_der_corput

COMMON = {
    "factors": {"time": {"from": 0, "to": 4, "steps": 41}},
    "parameters": {"a": "lognormal(0, 0.3)", "k": "lognormal(0, 0.3)", "c": "normal(0, 0.1)"},
    "predict": {"y": "normal(S + c, 0.02)"},
    "data": [],
}
SOLVED = COMMON | {"ode": {"along": "time", "start": {"S": "a"}, "rates": {"S": "-k*S^2"}}}
CLOSED = COMMON | {"let": {"S": "a / (1 + a*k*time)"}}


def test_a_large_sample_is_solved_once_for_all_the_rows(monkeypatch):
    solved, solve = [], equations.solve

    def counted(rates, start, *others, **named):
        solved.append(start.shape[1])
        return solve(rates, start, *others, **named)

    times = np.linspace(0.1, 4, 40)
    runs = Runs(np.ones(40, dtype=int), {"time": times}, {"y": 1 / (1 + times)})
    points, none = np.random.default_rng(0).standard_normal((3, 5000)), np.zeros(0, dtype=int)
    slow, quick = (
        Posterior(Study(**keys).belief.model.hypotheses[0], none, runs) for keys in (SOLVED, CLOSED)
    )
    monkeypatch.setattr(equations, "solve", counted)
    assert np.allclose(slow.evaluate(points)[1], quick.evaluate(points)[1], rtol=1e-5, atol=1e-3)
    assert sum(solved) == 5000


def test_a_growing_pool_gives_the_yield_that_local_samples_do(monkeypatch):
    plan = Runs(np.ones(3, dtype=int), {"time": np.array([0, 1.0, 4.0])})

    def scored(keys):
        question = Question.of(Study(**keys).belief, EVERYTHING)
        return nested(question, plan, 0, first_sizes(question, 1, 0, REPORTED))

    expected = scored(CLOSED)
    monkeypatch.delattr(marginal_likelihood, "_local_samples")
    found = scored(SOLVED)
    assert found.error < 0.1
    assert abs(found.bits - expected.bits) < 3 * np.hypot(found.error, expected.error)


def test_the_space_filling_points_are_haltons():
    expected = qmc.Halton(3, scramble=False).random(100).T
    assert np.allclose([_van_der_corput(100, base) for base in (2, 3, 5)], expected)
