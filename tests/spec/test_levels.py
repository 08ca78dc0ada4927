"""The levels of a continuous factor."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.spec import build_study


def levels(start, to, **keys):
    written = {"factors": {"x": {"from": start, "to": to, **keys}}, "predict": {"y": "poisson(1)"}}
    factor = build_study(written, {}).model.design.factors["x"]
    assert factor.continuous
    return factor.values


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(-1e3, 1e3).map(lambda x: round(x, 3)), st.floats(1e-2, 1e9))
def test_a_linear_range_is_fine_everywhere_and_finer_at_its_low_end(low, width):
    found = levels(low, low + width)
    assert (found[0], found[-1]) == (low, low + width)
    assert 1400 < len(found) < 3500
    assert 0 < np.diff(found).min() <= np.diff(found).max() < width / 1200
    assert found[1] - low < 1.1e-6 * width


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(1e-9, 1e3), st.floats(1.01, 1e12))
def test_a_log_range_is_fine_in_ratio(low, ratio):
    found = levels(low * ratio, low, scale="log")
    assert (found[0], found[-1]) == (low, low * ratio)
    assert 1500 < len(found) < 2010
    assert np.diff(np.log(found)).max() < np.log(ratio) / 300


@pytest.mark.parametrize("found", [levels(0, 24), levels(0.5, 200, scale="log")])
def test_levels_are_neat(found):
    assert all(level == float(f"{level:.4g}") for level in found)


@pytest.mark.parametrize(
    ("start", "to", "keys", "expected"),
    [
        (0, 1, {"step": 0.1}, [n / 10 for n in range(11)]),
        (-2.5, 2.5, {"step": 1}, [-2, -1, 0, 1, 2]),
        (0.25, 1.2, {"step": 0.5}, [0.5, 1]),
        (0.75, 32, {"digits": 1, "scale": "log"}, [0.8, 0.9, *range(1, 11), 20, 30]),
        (-20, -8, {"digits": 1}, [-20, -10, -9, -8]),
        (0.1, 30, {"digits": 1, "step": 2, "scale": "log"}, [2, 4, 6, 8, 10, 20, 30]),
        (0, 1, {"digits": 1}, [0, *(n / 10**p for p in range(6, 0, -1) for n in range(1, 10)), 1]),
    ],
)
def test_with_rounding_the_levels_are_all_that_can_be_set(start, to, keys, expected):
    assert levels(start, to, **keys).tolist() == expected


@pytest.mark.parametrize("keys", [{"step": 1e-9}, {"digits": 15}, {"digits": 6, "scale": "log"}])
def test_too_many_settable_values_are_thinned(keys):
    found = levels(1, 1000, **keys)
    assert 90_000 < len(found) <= 100_000
    assert (found[0], found[-1]) == (1, 1000)
