import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.randomness.generators import PCG64, STRIDE


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(
    st.lists(st.integers(0, 2**64 - 1), min_size=1, max_size=6),
    st.lists(st.integers(1, 3 * STRIDE), min_size=1, max_size=3),
)
def test_it_agrees_with_numpys_raw_words(seed, counts):
    ours, raw = PCG64(seed), np.random.PCG64(seed)
    for count in counts:
        assert np.array_equal(ours.random((count,)) * 2**53, raw.random_raw(count) >> 11)
