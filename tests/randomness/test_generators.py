from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.randomness import LinearCongruential
from infoyield.randomness.generators import PCG64, STRIDE


@pytest.mark.parametrize(
    ("constants", "full", "states"),
    [
        ((5, 3, 16), True, [3, 2, 13, 4, 7, 6, 1, 8, 11, 10, 5, 12, 15, 14, 9, 0]),
        ((3, 3, 16), False, [3, 12, 7, 8, 11, 4, 15, 0, 3]),
        ((5, 2, 16), False, [2, 12, 14, 8, 10, 4, 6, 0, 2]),
        ((4, 1, 9), True, [1, 5, 3, 4, 8, 6, 7, 2, 0]),
        ((2, 1, 9), False, [1, 3, 7, 6, 4, 0, 1]),
    ],
)
def test_small_generators(constants, full, states):
    generator = LinearCongruential(*constants, seed=0)
    assert generator.full_period is full
    assert generator.random(len(states)) * constants[2] == pytest.approx(states)


def test_full_period_agrees_with_running_the_generator():
    for m in range(2, 28):
        for a, c in product(range(m), repeat=2):
            generator = LinearCongruential(a, c, m, seed=0)
            states = generator.integers(m)
            assert generator.full_period == (len(set(states)) == m and states[-1] == 0)


def test_the_minimal_standard():
    assert LinearCongruential(16807, 0, 2**31 - 1).integers(10_000)[-1] == 1043618065


def test_randu_lies_on_fifteen_planes():
    assert LinearCongruential(65539, 0, 2**31).integers(4) == [65539, 393225, 1769499, 7077969]
    planes = LinearCongruential(65539, 0, 2**31).random((20_000, 3)) @ [9, -6, 1]
    assert np.unique(planes).tolist() == list(range(-5, 10))


def test_a_wide_state_stays_below_one():
    assert LinearCongruential(1, 2**64 - 1, 2**64, seed=0).random(1)[0] < 1


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(
    st.lists(st.integers(0, 2**64 - 1), min_size=1, max_size=6),
    st.lists(st.integers(1, 3 * STRIDE), min_size=1, max_size=3),
)
def test_pcg64_agrees_with_numpys_raw_words(seed, counts):
    ours, raw = PCG64(seed), np.random.PCG64(seed)
    for count in counts:
        assert np.array_equal(ours.random((count,)) * 2**53, raw.random_raw(count) >> 11)
