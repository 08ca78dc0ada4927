import numpy as np
import pytest
from scipy import integrate, special, stats

from infoyield.errors import InputError
from infoyield.measures.differences import Stencil, Tangents
from infoyield.model.fisher import fisher
from infoyield.model.runs import Runs
from infoyield.spec import build_study


def information(law, a, b=1.0, runs=None, **keys):
    priors = {"a": "normal(0, 1)", "b": "normal(0, 1)"}
    model = build_study({"parameters": priors, "predict": {"y": law}, **keys}, {}).model
    points = np.array([[a, a], [b, b]], dtype=float)
    draws = Tangents.of(lambda near: dict(zip("ab", near, strict=True)), points, Stencil(1e-5))
    return fisher(model.hypotheses[0].predictive, draws, 2, runs or Runs(np.array([1])))[1]


@pytest.mark.parametrize(
    ("law", "a", "b", "expected"),
    [
        ("normal(a, b)", 3, 2, [[1 / 4, 0], [0, 2 / 4]]),
        ("lognormal(a, b)", 3, 2, [[1 / 4, 0], [0, 2 / 4]]),
        ("student_t(a, b, 3)", 0, 1, [[4 / 6, 0], [0, 1]]),
        ("gamma(a, b)", 0.5, 2, [[special.polygamma(1, 0.5), -1 / 2], [-1 / 2, 0.5 / 4]]),
        ("bernoulli(a)", 0.2, 1, [[1 / 0.16, 0], [0, 0]]),
        ("binomial(1000, a)", 0.2, 1, [[1000 / 0.16, 0], [0, 0]]),
        ("poisson(exp(a))", -40, 1, [[np.exp(-40), 0], [0, 0]]),
        ("poisson(exp(a))", 14, 1, [[np.exp(14), 0], [0, 0]]),
        ("negative_binomial(a, 0.5)", 100, 1, [[1 / 20100, 0], [0, 0]]),
        ("mixture(1, poisson(exp(a)), 0, poisson(1))", 14, 1, [[np.exp(14), 0], [0, 0]]),
        ("mixture(1, poisson(exp(a)), 0, poisson(1))", -40, 1, [[np.exp(-40), 0], [0, 0]]),
        ("beta_binomial(1, a, b)", 0.2, 1, [[1 / 0.16, 0], [0, 0]]),
        ("categorical(u=a, v=b, w=1-a-b)", 0.2, 0.3, [[7, 2], [2, 16 / 3]]),
        ("mixture(a, normal(0, 1), 1-a, normal(50, 0.1))", 0.2, 1, [[1 / 0.16, 0], [0, 0]]),
    ],
)
def test_closed_forms(law, a, b, expected):
    assert information(law, a, b) == pytest.approx(
        np.array(expected), rel=3e-4, abs=1e-7 * np.max(expected)
    )


def test_the_size_of_a_negative_binomial():
    counts, size, mean = np.arange(20_000), 0.5, 100
    masses = stats.nbinom.pmf(counts, size, size / (size + mean))
    curvature = special.polygamma(1, size) - masses @ special.polygamma(1, size + counts)
    expected = [1 / (mean + mean**2 / size), curvature - mean / (size * (size + mean))]
    found = information("negative_binomial(a, b)", mean, size)
    assert np.diag(found) == pytest.approx(expected, rel=3e-4)


def test_a_narrow_part_inside_a_wide_one():
    def integrand(x):
        wide, narrow = stats.norm.pdf(x), stats.norm.pdf(x, 0.5, 0.02)
        return (wide - narrow) ** 2 / (0.7 * wide + 0.3 * narrow)

    expected = integrate.quad(integrand, -8, 8, points=[0.4, 0.5, 0.6])[0]
    found = information("mixture(a, normal(0, 1), 1-a, normal(0.5, 0.02))", 0.7)
    assert found[0, 0] == pytest.approx(expected, rel=2e-3)


def test_a_limit_of_detection_loses_information():
    found = information("exponential(a)", 2, outcomes={"y": {"limits": {"high": 0.3}}})
    assert found[0, 0] == pytest.approx((1 - np.exp(-0.6)) / 4, rel=1e-5)


def test_replicates_count_and_missing_readings_do_not():
    readings = {"y": np.array([0, np.nan, 0, 0])}
    runs = Runs(np.array([2, 5, 3, 1]), {"x": np.array([1.0, 2, 3, 1])}, readings)
    found = information("normal(a + b*x, 1)", 0, runs=runs, factors={"x": [1, 2, 3]})
    assert found == pytest.approx(np.array([[6, 12], [12, 30]]))


def test_an_undefined_draw_has_none():
    assert np.isnan(information("normal(a, b)", 0, -1)).all()


def test_what_has_no_information_is_refused_by_name():
    with pytest.raises(InputError, match="ends of its uniform move"):
        information("uniform(0, a)", 1)
    with pytest.raises(InputError, match="nuisances"):
        information("normal(a + c, 1)", 1, nuisance={"c": {"prior": "normal(0, 1)", "per": "day"}})
