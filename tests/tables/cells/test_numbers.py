import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.errors import InputError
from infoyield.tables.cells.fields import Field
from infoyield.tables.cells.numbers import parse_number

quick = settings(derandomize=True, deadline=None, database=None)


@quick
@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("\u202f", ","), ("’", "."), ("", ",")]),
)
def test_any_convention_reads_back(cents, marks):
    text = f"{cents / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
    number = parse_number(text)
    assert (number.value, number.doubtful) == (cents / 100, False)


@quick
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_printed_float_reads_back_exactly(value):
    assert Field("x").read_alone(repr(value)) == value


@quick
@given(st.text("0123456789.,-+e '\"=", max_size=12))
def test_any_text_is_a_number_or_a_clear_refusal(text):
    try:
        value = Field("x").read_alone(text)
    except InputError as error:
        value = error.mistakes[0].place
    assert value == "x" or abs(value) < float("inf")


@pytest.mark.parametrize("text", ["1_000", "10²", "1,2,3", "1.234.5", "1 2", "0x10", "inf", "-"])
def test_these_are_not_numbers(text):
    assert parse_number(text) is None


@pytest.mark.parametrize(
    ("text", "rates"),
    [
        ("conc,rate\n1,1.234\n1,987\n", [1.234, 987]),
        ("conc;rate\n1;1,234\n1;0,5\n", [1.234, 0.5]),
        ("conc;rate\n0,5;1,234\n", [1.234]),
        ("conc;rate\n0,5;1.234\n1;987\n", [1234, 987]),
        ('conc,rate\n0.5,"1,234"\n1,987\n', [1234, 987]),
        ('conc,rate\n1,"1,234"\n1,"1,234,567"\n', [1234, 1234567]),
        ("conc;rate\n1;1.234\n1;1.234,5\n", [1234, 1234.5]),
    ],
)
def test_neighbours_settle_a_doubtful_mark(bench, text, rates):
    assert bench.values(text)["rate"] == rates


@pytest.mark.parametrize(
    "text",
    [
        'conc,rate\n1,"1,234"\n',
        "conc;rate\n1;1,234\n1;987\n",
        "conc;rate\n1;1.234\n1;987\n",
        "conc;rate\n0,5;1.234\n",
        "conc;rate\n1;1,234\n1;0.5\n",
    ],
)
def test_an_unsettled_mark_is_refused(bench, text):
    message = bench.refusal(text)
    assert "line 2, column B 'rate'" in message
    assert "Write 1234, or 1.2340" in message
