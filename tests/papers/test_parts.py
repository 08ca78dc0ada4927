import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.papers.parts import Paper, Section, Value, paper_page


@pytest.mark.parametrize(
    ("printed", "computed", "agrees"),
    [
        ("0.01", 0.0114, True),
        ("0.010", 0.0114, False),
        ("1.2e-6", 0, False),
        ("5.9e14", 30.0**10, True),
        ("1", float("nan"), False),
        (None, 1, None),
    ],
)
def test_agreement_follows_the_printed_precision(printed, computed, agrees):
    assert Value("x", printed, computed).agrees is agrees


@settings(derandomize=True, max_examples=50)
@given(st.floats(-100, 100), st.integers(0, 6))
def test_a_value_agrees_with_its_rounding_and_not_two_units_away(computed, places):
    assert Value("x", f"{computed:.{places}f}", computed).agrees
    assert not Value("x", f"{computed + 2 / 10**places:.{places}f}", computed).agrees


def test_a_shared_reason_is_given_once():
    values = [Value("a", "1.0", 2, "A slip."), Value("b", "1.0", 3.14159, "A slip.", 0.012)]
    text = paper_page(Paper("Title", "Someone", ()), [Section("Table", "slips", values)])
    assert text.count("A slip.") == 1
    assert text.count("DIFFERS") == 2
    assert "3.142\xa0±\xa00.012" in text
