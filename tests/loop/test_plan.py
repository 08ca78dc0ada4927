import numpy as np
import pytest
from studies import line, rows

from infoyield import InputError, Study


def test_the_far_end_of_a_line_is_best():
    first = line().plan().experiments[0]
    assert first.settings == {"x": 3}
    assert first.bits == pytest.approx(np.log2(1 + 10 / 0.25) / 2, abs=0.01)


def test_cost_changes_the_choice():
    assert line(cost={"run": "1 + x^2"}).plan().experiments[0].settings == {"x": 0}


def test_of_equal_rates_the_cheaper_leads():
    study = Study(
        experiments={"dear": {"price": 2, "gap": 0}, "cheap": {"price": 1, "gap": 0}},
        hypotheses={n: {"predict": {"y": f"normal({m}*gap, 1)"}} for n, m in (("a", 1), ("b", 2))},
        cost={"run": "price"},
    )
    first, second = study.plan().experiments
    assert (first.settings["experiment"], second.tied) == ("cheap", True)


def test_the_best_of_many_candidates_survives_screening():
    study = line(
        factors={"x": {"from": 0, "to": 6, "steps": 601}}, predict={"y": "normal(a*x*exp(-x), 0.1)"}
    )
    assert study.plan().experiments[0].settings["x"] == pytest.approx(1, abs=0.03)


def test_predictions_are_the_predictive_range():
    expected = line().plan().predictions["model"]["y"]
    assert expected.high == pytest.approx(1.96 * np.sqrt(10.25), abs=0.1)


def test_when_all_are_refuted_nothing_is_ranked():
    study = Study(predict={"y": "bernoulli(0)"}, data=rows(y=[1]))
    assert study.plan().experiments == ()


def test_a_free_run_is_a_mistake():
    with pytest.raises(InputError, match="x = 0 costs nothing"):
        line(cost={"run": "x^2"}).plan()
