import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield import words
from infoyield.display import wording

seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.floats(0, 1))
def test_a_probability_is_close_and_never_certain(probability):
    text = words.percent(probability)
    shown = float(text.strip("<>%"))
    assert 0 < shown < 100
    assert shown == pytest.approx(100 * probability, abs=0.5001)


@seeded
@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_number_keeps_three_digits(value):
    assert float(wording.number(value)) == pytest.approx(value, rel=0.00501, abs=0)


@seeded
@given(st.floats(-1e6, 1e6), st.floats(1e-6, 1e3))
def test_the_ends_of_a_range_can_be_told_apart(median, half):
    _, text = wording.interval(median, median - half, median + half)
    low, high = map(float, text.split(" to "))
    assert high - low == pytest.approx(2 * half, rel=0.11)


@pytest.mark.parametrize(
    ("values", "errors", "texts"),
    [
        ((42.87, 19.73, 65.24), (0.01, 0.02, 0.03), ("42.9", "19.7 to 65.2")),
        ((42.87, 19.73, 65.24), (0.04, 0.1, 0.12), ("43", "20 to 65")),
        ((1.234, 0.001234, 1234.5), (0.01, 4e-5, 30), ("1.2", "0.0012 to 1200")),
        ((0.00031, -0.9961, 1.004), (0.003, 0.004, 0.004), ("0.00", "-1.00 to 1.00")),
        ((5012.0, 3987.0, 6044.0), (3, 20, 20), ("5000", "4000 to 6000")),
        ((13.0, 3.0, 44.0), (0, 0, 0.7), ("13", "3 to 44")),
        ((7.0, 5.0, 9.0), (0, 0.25, 0), ("7", "5 to 9")),
        ((2.345e-12, 1.234e-12, 3.456e-12), (2e-14,) * 3, ("2.3e-12", "1.2e-12 to 3.5e-12")),
    ],
)
def test_a_range_ends_where_its_error_begins(values, errors, texts):
    assert wording.interval(*values, errors) == texts


@seeded
@given(st.floats(-1e3, 1e3), st.floats(1e-4, 10), st.floats(1e-4, 0.05))
def test_no_decimal_of_a_range_is_in_doubt(median, half, share):
    values, error = (median, median - half, median + half), share * half
    middle, ends = wording.interval(*values, [error] * 3)
    for text, value in zip([middle, *ends.split(" to ")], values, strict=True):
        unit = 10.0 ** Decimal(text).as_tuple().exponent
        assert unit >= min(error, 1, abs(value) / 10)
        assert float(text) == pytest.approx(value, abs=max(unit, 10 * error, 0.01 * abs(value)))


@pytest.mark.parametrize(
    ("error", "text"),
    [(0, "-98.13"), (0.001, "-98.13"), (0.012, "-98.13 +/- 0.01"), (3.21, "-98.1 +/- 3.2")],
)
def test_an_error_is_shown_when_it_reaches_the_last_digit(error, text):
    assert wording.with_error(-98.1278, error, decimals=2) == text


@seeded
@given(st.text())
def test_no_control_character_survives(text):
    assert not re.search("[\x00-\x1f\x7f-\x9f\u202e]", wording.printable(text + "\u202e"))


def test_ordinary_text_is_left_alone():
    assert wording.printable("5 µM [α] 酵素") == "5 µM [α] 酵素"


def test_a_setting_is_shown_as_written_and_a_computed_one_is_rounded():
    assert wording.settings({"a": 200 / 3, "b": 1234567.0}) == "a = 66.6667, b = 1234567"
    assert wording.settings({"a": 1.6907123, "b": 0.1 + 0.2, "c": 2e6, "d": "wild"}) == (
        "a = 1.6907123, b = 0.3, c = 2000000, d = wild"
    )


def test_of_many_labels_the_likeliest_are_shown():
    text = wording.shares({**dict.fromkeys("abcdefgh", 0.05), "z": 0.6})
    assert text.endswith("z 60%, and 3 more")
