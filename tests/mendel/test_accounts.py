import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.mendel.accounts import account
from infoyield.mendel.discovery import shares
from infoyield.mendel.garden import garden
from infoyield.mendel.genetics import Cross, Genetics, Locus, Parent, Pathway


def selfed(one, other):
    return Cross(Parent((one, other), ()), Parent((one, other), ()))


def flower(wild, *loci, chromosomes=None):
    apart = tuple(((index, 0.0),) for index in range(len(loci)))
    return Genetics({"flower": Pathway(wild, loci)}, {}, chromosomes or apart)


def told(genetics):
    return account(genetics, ["flower"])


@pytest.mark.parametrize(
    ("name", "lines", "sixteenths"),
    [
        ("dominance", (0, 1), {"purple": 12, "white": 4}),
        ("incomplete", (0, 1), {"purple": 4, "half white": 8, "white": 4}),
        ("complementation", (1, 2), {"purple": 9, "white": 7}),
        ("epistasis", (1, 2), {"purple": 9, "red": 3, "white": 4}),
    ],
)
def test_the_classic_ratios(name, lines, sixteenths):
    found = shares(garden(name, 0).truth, selfed(*lines), ["flower"])["flower"]
    assert {look: 16 * share for look, share in found.items()} == pytest.approx(sixteenths)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.floats(0, 200))
def test_linked_loci_in_repulsion_follow_the_closed_form(distance):
    loci = Locus("white", None, (1, 0)), Locus("white", None, (0, 1))
    linked = flower("purple", *loci, chromosomes=(((0, 0.0), (1, distance)),))
    crossed = (1 - math.exp(-2 * distance / 100)) / 2
    assert shares(linked, selfed(0, 1), ["flower"])["flower"]["purple"] == pytest.approx(
        (2 + crossed**2) / 4
    )


@pytest.mark.parametrize(
    ("look", "expected"),
    [("purple", {"purple": 5 / 6, "white": 1 / 6}), ("white", {"white": 1}), ("red", {})],
)
def test_two_thirds_of_the_purple_grandchildren_hide_white(look, expected):
    stock = Parent((), (look,), selfed(0, 1))
    found = shares(garden("dominance", 0).truth, Cross(stock, stock), ["flower"])
    assert found.get("flower", {}) == pytest.approx(expected)


def test_incomplete_dominance_reads_the_same_from_either_allele():
    one = flower("purple", Locus("white", "pink", (0, 1)))
    other = flower("white", Locus("purple", "pink", (1, 0)))
    assert told(one) == told(other)
    assert told(one).traits["flower"] == "One locus. Purple crossed with white gives pink."


def test_complementary_loci_and_their_map_read_the_same_in_either_order():
    loci = Locus("white", None, (0, 1, 0)), Locus("white", None, (0, 0, 1))
    chromosomes = (((0, -4.0), (1, 8.0)),)
    one, other = (told(flower("red", *own, chromosomes=chromosomes)) for own in (loci, loci[::-1]))
    assert one == other
    assert [(gene.lines, gene.position) for gene in one.genes] == [(("B",), 0), (("C",), 12)]


def test_masking_names_the_locus_that_masks():
    loci = (Locus(look, None, (0, 1)) for look in ("white", "red", "white"))
    assert "White 1 masks red. Red masks white 2." in told(flower("blue", *loci)).traits["flower"]


def test_a_look_not_yet_seen_is_called_so():
    loci = Locus("white", "?", (0, 1)), Locus("?", None, (0, 1))
    text = told(flower("purple", *loci)).traits["flower"]
    assert "?" not in text
    assert text.count("a look not yet seen") == 2
