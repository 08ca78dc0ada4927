import math

import pytest

WHITE_AGAINST_PURPLE = 50 / math.log(2)


def h(p):
    return -p * math.log2(p) - (1 - p) * math.log2(1 - p)


FIELD_GAIN = WHITE_AGAINST_PURPLE / 10 - h(0.1)
INFORMATION = h(0.2) - 0.2


@pytest.mark.parametrize(
    ("name", "exact", "agrees"),
    [
        ("Figure 1: B, exact limit of Ip", WHITE_AGAINST_PURPLE, None),
        ("Figure 1: C, its exact limit", WHITE_AGAINST_PURPLE - math.log2(10), None),
        ("Figure 1: D, its exact limit", math.log2(10), None),
        ("Sections 2.1 and 2.3.1: exact limit of the first two", FIELD_GAIN, None),
        ("Section 2.3.5: true mutual information", INFORMATION, None),
        ("Figure 2: bits at n = 1, without the control", h(0.35) - h(0.3) / 2, None),
        ("Figure 2: bits at n = 10, with the control", 1 - 0.3**10, None),
        ("Figure 3: most bits that the control adds", 2 / 3 - h(1 / 3) / 2, None),
        ("Figure 4: bits at n = 1, without the control", math.log2(2 / 1.3) / 2, None),
        ("Table 1: Mouse x Lion", h(0.999), True),
        ("Table 1: Wh x Pu", 0.5, False),
        ("Table 1: Wh x Pu, with the weather of Figure 2", (h(0.35) - h(0.3) / 2) / 2, None),
        ("Table 3: Wh x Pu swap", 1, True),
        ("Table 4: Wh x Pu swap", h(0.999), False),
        ("Section 3.3.1: dilution after 10 generations", 30**10, True),
        ("Section 3.3.2: Hy x Hy", 1, True),
        (
            "Section 3.2.7: divergence of a new trait, bits",
            math.log2(800 / math.pi / math.e) / 2,
            True,
        ),
        (
            "Section 3.2.7: chance of finding it in 20 plants",
            1 - (0.95 + 0.75**20 / 20) ** 20,
            None,
        ),
    ],
)
def test_closed_forms(items, name, exact, agrees):
    assert items[name].computed == pytest.approx(exact, abs=1e-5)
    assert items[name].agrees is agrees


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("Figure 1: A, Ip of purple flowers", 0),
        ("Figure 1: B, Ip of the white plant", WHITE_AGAINST_PURPLE),
        ("Figure 1: C, Ie of the mixture on a white plant", WHITE_AGAINST_PURPLE - math.log2(10)),
        ("Figure 1: D, Ip left on a white plant", math.log2(10)),
        ("Sections 2.1 and 2.3.1: Ie of the mixture, 30,000 flowers", FIELD_GAIN),
        ("Sections 2.1 and 2.3.1: Ip of the purple model, 30,000 flowers", FIELD_GAIN),
        ("Sections 2.1 and 2.3.1: Ip of the mixture, 30,000 flowers", 0),
        ("Section 2.3.5: mean E(Ip) after 30,000 plants", INFORMATION),
    ],
)
def test_simulations_are_within_their_errors(items, name, exact):
    assert items[name].computed == pytest.approx(exact, abs=3 * items[name].error)


def test_every_printed_row_is_there(items):
    tables = [name.partition(":")[0] for name, item in items.items() if item.printed is not None]
    assert [tables.count(f"Table {number}") for number in range(1, 6)] == [6, 6, 6, 9, 9]
