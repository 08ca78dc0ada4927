import numpy as np
import pytest

from infoyield.model.newton import find_modes


@pytest.mark.parametrize("width", [0.5, 1e-3, 1e-6])
def test_finds_tilted_peaks_of_any_width(width):
    rng = np.random.default_rng(0)
    tops = rng.normal(size=(20, 3))
    root = np.linalg.qr(rng.normal(size=(3, 3)))[0] * [width, 2 * width, 0.3]

    def heights(points, which):
        offsets = points - tops[which].T[..., None]
        return -0.5 * (np.einsum("ij,jbn->ibn", np.linalg.inv(root), offsets) ** 2).sum(axis=0)

    peaks = find_modes(heights, np.zeros((20, 3)), 30)
    assert peaks.heights.min() > -0.02
    mass = np.log(abs(np.linalg.det(root))) + 1.5 * np.log(2 * np.pi)
    assert peaks.log_masses == pytest.approx(mass, abs=0.02)


def test_stays_where_the_density_is_undefined():
    peaks = find_modes(lambda points, _: np.full(points.shape[1:], -np.inf), np.ones((2, 2)), 5)
    assert (peaks.means == 1).all()
