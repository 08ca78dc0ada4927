import numpy as np
import pytest
from scipy import special
from scipy.stats import qmc

from infoyield import streams
from infoyield.streams import SETS, normal_scores, stream


def test_streams_depend_on_their_key_alone():
    assert stream(1, "a").random() == stream(1, "a").random()
    keys = [(1, "a"), (1, "b"), (2, "a"), (1, "a", 0), (-1, "a")]
    assert len({stream(*key).random() for key in keys}) == len(keys)


def test_every_set_has_one_point_in_each_cell():
    shares = special.ndtr(normal_scores((0, "test"), 5, 64 * SETS))
    for index in range(SETS):
        own = shares[:, index::SETS]
        assert (np.sort((own * 64).astype(int)) == np.arange(64)).all()
        assert len({(int(x * 8), int(y * 8)) for x, y in own[:2].T}) == 64


def test_more_dimensions_leave_the_first_alone():
    few, many = (normal_scores((3, "test"), count, 256) for count in (2, 40))
    assert (few == many[:2]).all()


def test_each_point_is_standard_normal():
    first = np.array([normal_scores((seed, "test"), 2, 32)[:, 0] for seed in range(400)])
    assert np.abs(first.mean(axis=0)).max() < 4 / np.sqrt(400)
    assert np.abs(first.var(axis=0) - 1).max() < 4 * np.sqrt(2 / 400)


@pytest.mark.parametrize(("dimensions", "count"), [(1, 1), (4, 2), (8, 1 << 14), (2000, 64)])
def test_sobol_points_are_scipys_own(dimensions: int, count: int) -> None:
    expected = qmc.Sobol(dimensions, scramble=False).random(count).T * count
    assert streams.DIRECTIONS.exists()
    assert (streams._sobol_cells(dimensions, count) == expected).all()
