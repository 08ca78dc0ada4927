import numpy as np
import pytest
from scipy import stats

from infoyield.measures import (
    normal_approximation,
)


@pytest.mark.parametrize(
    ("n", "heads", "sd", "distance"),
    [(25, 15, 0.09798, 0.0289), (100, 55, 0.049749, 0.0073), (10000, 5050, 0.005, 0.0001)],
)
def test_the_normal_approximation_is_centred_on_the_mode(n, heads, sd, distance):
    exact = stats.beta(heads + 1, n - heads + 1)
    centre, precision = normal_approximation(exact.logpdf, 0.3)
    found = (centre.item(), precision.item() ** -0.5)
    assert found == pytest.approx((heads / n, sd), abs=5e-6)
    x = np.linspace(0, 1, 20001)
    gap = 1 - np.minimum(exact.pdf(x), stats.norm.pdf(x, *found)).sum() * x[1]
    assert gap == pytest.approx(distance, abs=1e-4)


def test_the_normal_approximation_across_scales():
    mean, precision = np.array([2e-6, -3e4]), np.array([[1e14, 9e3], [9e3, 1e-6]])
    found = normal_approximation(lambda x: -(x - mean) @ precision @ (x - mean) / 2, [0, 0])
    assert found.centre == pytest.approx(mean, rel=1e-5)
    assert found.precision == pytest.approx(precision, rel=1e-5)


@pytest.mark.parametrize("height", [lambda x: 0.0, lambda x: -x if x > 0 else -np.inf])
def test_a_posterior_with_no_peak_is_refused(height):
    with pytest.raises(ValueError, match="no smooth peak"):
        normal_approximation(height, 1)
