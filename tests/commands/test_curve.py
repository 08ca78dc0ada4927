"""Harper and Lee's three figures, and capacities of continuous models."""

import numpy as np
import pytest
from scipy import stats
from studies import line

from infoyield import Study
from infoyield.planning import control_information, yield_curve

RUINED = 0.3 ** np.arange(1, 11)


def blind(share):
    """The yield when this share of true effects shows nothing."""
    return stats.bernoulli((1 - share) / 2).entropy() / np.log(2) - stats.bernoulli(
        share
    ).entropy() / np.log(4)


def spoilt(per, **keys):
    return Study(
        nuisance={"spoilt": {"prior": "bernoulli(0.3)", "per": per}},
        predict={"control": "bernoulli(1 - spoilt)"},
        hypotheses={
            "effect": {"predict": {"signal": "bernoulli(1 - spoilt)"}},
            "none": {"predict": {"signal": "bernoulli(0)"}},
        },
        **({"outcomes": {"control": {"control": True}}} | keys),
    )


def test_bad_weather_lowers_the_rate():
    curve = spoilt("run").curve()
    assert curve.bits == pytest.approx(1 - RUINED, abs=1e-9)
    assert curve.without_controls.bits == pytest.approx(blind(RUINED), abs=1e-9)
    assert (curve.rate, curve.capacity) == pytest.approx((0.7, 1))


def test_a_broken_design_lowers_the_capacity():
    curve = spoilt("experiment").curve()
    assert (*curve.bits, curve.capacity) == pytest.approx([0.7] * 11)
    assert curve.without_controls.capacity == pytest.approx(blind(0.3))


def test_an_irrelevant_hypothesis_adds_no_term():
    study = Study(
        nuisance={"soil": {"prior": "bernoulli(0.3)", "per": "run"}},
        hypotheses={
            "heritable": {"predict": {"white": "bernoulli(1)"}},
            "soil": {"predict": {"white": "bernoulli(soil)"}, "relevance": 0},
        },
    )
    assert study.curve().bits == pytest.approx(np.log2(2 / (1 + RUINED)) / 2, abs=1e-9)


@pytest.mark.parametrize(("setup", "price"), [(0, 0.1), (10, 0.1), (10, 3), (400, 1)])
def test_plan_takes_the_best_replicates_and_controls(setup, price):
    outcomes = {"control": {"control": True, "cost": price}}
    first = spoilt("run", cost={"setup": setup}, outcomes=outcomes).plan().experiments[0]
    counts = np.arange(1, 11)
    rates = np.array(
        [blind(RUINED) / (setup + counts), (1 - RUINED) / (setup + counts * (1 + price))]
    )
    controls, extra = np.unravel_index(rates.argmax(), rates.shape)
    assert (first.replicates, len(first.controls)) == (extra + 1, controls)
    assert first.bits_per_cost == pytest.approx(rates.max())


def test_a_parameter_that_can_be_pinned_down_has_no_capacity():
    curve = line().curve(x=1, replicates=3)
    assert curve.capacity is None
    assert curve.bits == pytest.approx(np.log2(1 + 8 * np.arange(1, 4)) / 2, abs=0.01)
    assert line().curve(x=0, goal="a", replicates=1).capacity is None


def test_a_confounded_quantity_has_a_capacity():
    curve = line().curve(x=1, goal="b", replicates=1)
    assert curve.capacity_error < 0.05
    assert curve.capacity == pytest.approx(0.5, abs=3 * curve.capacity_error)


def test_an_offset_of_the_plate_caps_the_yield():
    study = line(
        predict={"y": "normal(a + b*x + offset, 0.5)"},
        nuisance={"offset": {"prior": "normal(0, 1)", "per": "plate"}},
    )
    curve = study.curve(x=1, replicates=1)
    assert curve.capacity_error < 0.1
    assert curve.capacity == pytest.approx(np.log2(3) / 2, abs=3 * curve.capacity_error)


def test_overlapping_rivals_cannot_be_fully_told_apart():
    study = Study(
        hypotheses={
            n: {"parameters": {"m": f"uniform({low}, {low + 2})"}}
            for n, low in (("a", 0), ("b", 1))
        },
        predict={"y": "normal(m, 1)"},
    )
    curve = study.curve(replicates=1)
    assert curve.capacity_error < 0.04
    assert curve.capacity == pytest.approx(0.5, abs=3 * curve.capacity_error)


def test_the_same_from_tables_of_likelihoods():
    curve = yield_curve([0.5, 0.5], [[0.3, 0.7], [1, 0]], 10)
    assert curve.bits == pytest.approx(blind(RUINED), abs=1e-9)
    assert (curve.rate, curve.capacity) == pytest.approx((blind(0.3), 1))
    twins = yield_curve([0.25, 0.25, 0.5], [[[0.3, 0.7], [0.3, 0.7], [0.4, 0.6]]], [2, 2000])
    assert twins.capacity == pytest.approx([1])
    assert twins.bits[0, 1] == pytest.approx(1, abs=1e-4)
    joint = np.array([[[0.3, 0], [0, 0.7]], [[0.3, 0.7], [0, 0]]])
    assert control_information([0.5, 0.5], joint) == pytest.approx(0.7 - blind(0.3))
    swapped = control_information([0.5, 0.5], joint.swapaxes(1, 2), control_axis=1)
    assert swapped == pytest.approx(0.7 - blind(0.3))
