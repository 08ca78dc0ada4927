from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.randomness import LinearCongruential, discrepancy, hammersley, radical_inverse


def halton(indices):
    return np.column_stack([radical_inverse(indices, radix) for radix in (2, 3)])


def test_radical_inverses():
    assert (radical_inverse(range(1, 9)) * 16).tolist() == [8, 4, 12, 2, 10, 6, 14, 1]
    assert radical_inverse(range(1, 9), 3) * 9 == pytest.approx([3, 6, 1, 4, 7, 2, 5, 8])
    assert radical_inverse(243, 3) == 1 / 729
    assert radical_inverse(1000, 10) == 1 / 10_000


@pytest.mark.parametrize(
    ("points", "star", "extreme"),
    [
        (radical_inverse(range(1, 9)), 1 / 8, 3 / 16),
        (radical_inverse(range(8)), 1 / 8, 1 / 8),
        (radical_inverse(range(1, 6)), 1 / 4, 3 / 8),
        ([1 / 8, 3 / 8, 5 / 8, 7 / 8], 1 / 8, 1 / 4),
        ([[0.5, 0.5]], 3 / 4, 1),
        (hammersley(4, 2), 1 / 2, 1 / 2),
        (hammersley(8, 2), 5 / 16, 23 / 64),
        (hammersley(16, 2), 11 / 64, 55 / 256),
        (hammersley(8, 2)[1:], 33 / 112, 209 / 448),
        (halton(range(1, 9)), 2 / 9, 3 / 8),
        (halton(range(8)), 23 / 72, 3 / 8),
    ],
)
def test_known_discrepancies(points, star, extreme):
    assert discrepancy(points, method="star") == pytest.approx(star)
    assert discrepancy(points) == pytest.approx(extreme)


def test_larger_hammersley_sets():
    found = [discrepancy(hammersley(n, 2), method="star") for n in (32, 64)]
    assert found == pytest.approx([25 / 256, 55 / 1024])


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from([0, 0.3, 0.6])] * 3), min_size=1, max_size=6))
def test_against_every_box_in_three_dimensions(points):
    sides = np.array(
        [*combinations_with_replacement([0, 1e-9, 0.3, 0.3 + 1e-9, 0.6, 0.6 + 1e-9, 1], 2)]
    )
    low, high = sides[[*product(range(len(sides)), repeat=3)]].transpose(2, 0, 1)
    cloud = np.array(points)[:, None]
    gaps = abs(((cloud >= low) & (cloud < high)).all(-1).mean(0) - (high - low).prod(-1))
    assert discrepancy(points) == pytest.approx(gaps.max(), abs=1e-7)
    assert discrepancy(points, method="star") == pytest.approx(gaps[~low.any(-1)].max(), abs=1e-7)


def test_one_box():
    assert discrepancy(hammersley(4, 2), box=([0, 0], [0.5, 0.75])) == 2 / 4 - 3 / 8


def test_quasi_random_points_integrate_better():
    exact, sizes = (np.e - 1) ** 2, [64, 256, 1024, 4096, 16384]
    errors = [abs(np.exp(halton(range(1, n + 1)).sum(1)).mean() - exact) for n in sizes]
    assert errors == pytest.approx([0.083465, 0.023638, 0.006734, 0.002013, 0.000611], abs=1e-6)
    assert np.polyfit(np.log(sizes), np.log(errors), 1)[0] == pytest.approx(-0.887, abs=1e-3)
    draws = LinearCongruential(16807, 0, 2**31 - 1).random((1000, 64, 2))
    misses = np.exp(draws.sum(-1)).mean(-1) - exact
    assert np.sqrt(np.mean(misses**2)) == pytest.approx(0.15247, rel=0.07)


@pytest.mark.parametrize(
    ("call", "word"),
    [
        (lambda: discrepancy(hammersley(2000, 2)), "limit"),
        (lambda: discrepancy([0.5, 1.5]), "from 0 to 1"),
        (lambda: discrepancy([0.5], method="L2"), "L2"),
        (lambda: radical_inverse([-1]), "integers"),
        (lambda: radical_inverse([1], 1), "radix"),
    ],
)
def test_refusals(call, word):
    with pytest.raises(ValueError, match=word):
        call()
