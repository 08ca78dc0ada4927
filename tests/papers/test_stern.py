import math

import pytest
from scipy import special

from infoyield.papers.stern.inference import ROWS, TARGETS, _sweeps
from infoyield.papers.stern.randomness import STRINGS, SWITCHES, _strings
from infoyield.randomness import alternation

DIGAMMAS = special.digamma(2.5) + special.digamma(2)


def test_one_row_of_the_table_is_misprinted(items):
    rows = [items[f"Table: r2({i})"] for i in range(1, 9)]
    assert [16 * row.computed for row in rows] == [8, 4, 12, 2, 10, 6, 14, 1]
    assert [row.printed for row in rows if not row.agrees] == [0.21]


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("Section 3.1: planes that hold the triples", 15),
        ("Section 3.1: distance between planes", 118**-0.5),
        ("Figure 2: alternation with the most entropy", 0.5),
        ("Figure 2: alternation with the most difficulty", 0.6),
        ("Section 4.4: chance of a six, by Bregman's method", 0.277965),
        ("Section 4.5: posterior mean, 3 in 10, Jeffreys", 3.5 / 11),
        ("Section 4.6: divergence of 0.5, bits", 0.6 * math.log2(1.2) + 0.4 * math.log2(0.8)),
        ("Section 4.6: probability of 0.5 after 100 tosses", 1 / (1 + 1.6**60 * 0.4**40)),
    ],
)
def test_values_with_no_printed_number(items, name, exact):
    assert items[name].computed == pytest.approx(exact, abs=1e-6)
    assert items[name].printed is items[name].agrees is None


@pytest.mark.parametrize(
    ("name", "printed", "meant"),
    [
        ("3.2, points in a Hammersley set of 8", 7, 8),
        ("3.3, H1 of 0111, bits", 0.75 * math.log2(3) - 2, 2 - 0.75 * math.log2(3)),
        ("4.3, absolute divergence", 8 / 3, 0.8),
        ("4.4, precision of the normal", 1, 4),
        ("4.4, Wishart E(S11)", 2, 2.5 / 1.75),
        ("4.4, Wishart E(log det S)", DIGAMMAS, DIGAMMAS - math.log(1.75)),
        ("4.4, Dirichlet E(x1)", 2, 0.2),
        ("4.5, first entry of the Hessian", -30, -70),
        ("4.5, determinant of J", 100 / 3, 10_000 / 3),
        ("4.5, posterior mean under the “maxent prior”", 0.3, 1 / 3),
        ("4.5, asymptotic gain Ga, nats", 10 * math.pi, 1 + math.log(10)),
        ("4.6, distance from the posterior to its normal", math.erf(8**-0.5), 0),
    ],
)
def test_misprinted_formulas(items, name, printed, meant):
    item = items[f"Formulas: {name}"]
    assert (item.printed, item.computed) == pytest.approx((printed, meant), rel=1e-4, abs=1e-4)
    assert item.agrees is False


def test_even_points_have_the_lower_discrepancy(items):
    lumpy, even = (items[f"Figure 1: D of the {k}-random points"] for k in ("pseudo", "quasi"))
    assert lumpy.computed > 2 * even.computed


@pytest.mark.parametrize(
    ("integral", "power"), [("smooth", -1), ("a jump", -0.75), ("30 dimensions", -0.5)]
)
def test_the_advantage_of_even_points_fades(items, integral, power):
    lumpy, even = (
        items[f"Section 3.2: power of n, {integral}, {kind}-random"] for kind in ("pseudo", "quasi")
    )
    assert lumpy.computed == pytest.approx(-0.5, abs=3 * lumpy.error)
    assert even.computed == pytest.approx(power, abs=0.1)


@pytest.mark.parametrize("switches", SWITCHES.tolist())
def test_strings_have_their_alternation(switches):
    strings = _strings(switches)
    assert len(strings) == STRINGS
    assert {alternation(string) for string in strings} == {switches / 20}


def test_the_drawn_sweeps_approach_both_targets():
    first, *_, last = (abs(ROWS @ p - TARGETS).max() for p in _sweeps())
    assert last < first / 500
