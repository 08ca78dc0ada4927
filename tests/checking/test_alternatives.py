"""Each alternative is a density, so its ratio to the standard normal one averages 1 under that."""

import numpy as np
import pytest
from scipy import special, stats

from infoyield.checking import alternatives
from infoyield.checking.alternatives import NormalScores

CODES, BASIS = np.array([0, 1]), np.array([[1.0, 0.5], [1.0, -0.2]])
ALTERNATIVES = {
    "shift": alternatives.shift,
    "spread": alternatives.spread,
    "shape": alternatives.shape,
    "one group": lambda z: alternatives.by_group(z, 0 * CODES),
    "two groups": lambda z: alternatives.by_group(z, CODES),
    "one of two groups": lambda z: alternatives.one_group(z, CODES),
    "spread by group": lambda z: alternatives.spread_by_group(z, CODES),
    "smooth": lambda z: alternatives.smooth(z, BASIS),
}


@pytest.mark.parametrize("name", ALTERNATIVES)
def test_the_density_of_an_alternative_has_mass_at_most_one(name):
    """Summed over a grid that reaches 37 sd, where scores are cut off."""
    edges = 0.02 * np.sinh(np.linspace(-8.2, 8.2, 501))
    middles, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    masses = stats.norm.logpdf(middles) + np.log(widths)
    scores = np.array(np.meshgrid(middles, middles)).reshape(2, -1)
    log_ratios = np.hstack(
        [
            ALTERNATIVES[name](NormalScores(part, np.ones(2)))
            for part in np.array_split(scores, 8, axis=1)
        ]
    )
    total = np.exp(log_ratios + (masses + masses[:, None]).ravel()).sum()
    assert 0.75 < total < 1.01


def test_the_alternative_of_outliers_has_mass_one():
    edges = np.linspace(0, 36, 400_001)
    middles, masses = (edges[1:] + edges[:-1]) / 2, np.log(-np.diff(special.ndtr(-edges)))
    log_ratios = [
        alternatives.outliers(NormalScores(part[None], np.ones(1)))
        for part in np.array_split(middles, 40)
    ]
    assert 2 * np.exp(np.hstack(log_ratios) + masses).sum() == pytest.approx(1, abs=0.003)
