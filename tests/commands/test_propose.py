"""All the data here are simulated."""

import json
import math
import re
import tomllib

import numpy as np
import pytest
from scipy import stats
from studies import line, rows

from infoyield import InputError, Study
from infoyield.display.render import to_text

XS = np.resize([-2, -1, 0, 1, 3], 40)


def noise(seed=0, size=40):
    return np.random.default_rng(seed).standard_normal(size)


def size_in(proposal):
    return float(re.findall(r"about (-?[\d.]*\d)", proposal.sentence)[-1])


def test_nothing_is_proposed_for_a_true_model():
    found = line(data=rows(x=XS, y=1 - XS + 0.5 * noise())).propose()
    assert (found.verdict, found.proposals) == ("ok", ())
    assert found.tried > 10


def test_the_gain_is_that_of_the_true_model_less_small_charges():
    y = 3 + noise(size=200)
    best = Study(predict={"y": "normal(0, 1)"}, data=rows(y=y)).propose().proposals[0]
    most = (stats.norm(y.mean()).logpdf(y) - stats.norm.logpdf(y)).mean() / math.log(2)
    assert most - 10 / 200 < best.gain_bits < most
    assert size_in(best) == pytest.approx(y.mean(), abs=0.06)


def test_proposals_train_on_the_old_runs_and_can_be_appended_together():
    keys = {
        "factors": {"x": [-2, -1, 0, 1, 3]},
        "predict": {"y": "normal(x, 0.5)"},
        "data": rows(x=XS, y=XS + 0.4 * XS**2 + 0.5 * noise()),
    }
    found = Study(**keys).propose(top=2)
    assert [one.gain_bits for one in found.proposals] == sorted(
        (one.gain_bits for one in found.proposals), reverse=True
    )
    assert "only once" in found.notes[-1]
    first, second = (one.toml for one in found.proposals)
    alone = Study(**keys, **tomllib.loads(first)).status().hypotheses
    assert [one.probability for one in alone.values()] == pytest.approx([0.5, 0.5])
    both = Study(**keys, **tomllib.loads(first + second.replace("[hypotheses.model]", "")))
    assert list(both.status().hypotheses) == ["model", *(one.name for one in found.proposals)]


def test_two_faults_are_mended_in_turn_and_then_nothing_is_proposed():
    z = np.arange(40) // 20
    keys = {
        "factors": {"x": [-2, -1, 0, 1, 3], "z": [0, 1]},
        "predict": {"y": "normal(x, 0.5)"},
        "hypotheses": {"first": {}},
        "data": rows(x=XS, z=z, y=XS + 2 + 3 * z + 0.5 * noise()),
    }
    for _ in range(3):  # the first step only widens the noise, which covers both faults
        best = Study(**keys).propose(top=1).proposals[0]
        keys["hypotheses"] |= tomllib.loads(best.toml)["hypotheses"]
    assert "offset" in best.toml
    assert "z_slope" in best.toml
    assert Study(**keys).propose().proposals == ()


def test_a_name_that_is_taken_is_not_used_again():
    keys = {"predict": {"y": "poisson(5)"}, "data": rows(y=np.resize([0, 1, 2, 4, 7, 16], 60))}
    found = Study(**keys, hypotheses={"a": {}, "a_negative_binomial": {"weight": 0.1}})
    assert "a_negative_binomial_2" in [one.name for one in found.propose().proposals]


def test_an_edit_that_drops_the_goals_parameter_is_left_out():
    x = np.resize([1, 3, 10, 30], 40)
    keys = {
        "factors": {"x": [1, 3, 10, 30]},
        "parameters": {"sigma": "loguniform(0.01, 10)"},
        "predict": {"y": "normal(x, sigma)"},
        "data": rows(x=x, y=x * (1 + 0.1 * noise())),
    }
    assert "sigma" not in Study(**keys).propose().proposals[0].toml
    found = Study(**keys, goal=["sigma"]).propose()
    assert found.proposals
    assert all("sigma" in one.toml for one in found.proposals)
    assert "--goal hypotheses" in found.notes[-1]


def test_a_prior_that_missed_is_widened():
    found = Study(
        parameters={"a": "uniform(0, 1)"},
        factors={"x": [-2, -1, 0, 1, 3]},
        predict={"y": "normal(a*x, 0.5)"},
        data=rows(x=XS, y=2 * XS + 0.5 * noise()),
    ).propose()
    (widened,) = (one for one in found.proposals if one.edit == "prior")
    assert size_in(widened) == pytest.approx(2, abs=0.15)


def test_a_grid_and_censored_readings_are_allowed_for():
    y = 2 * XS + 1.5 + 0.5 * noise()
    best = (
        Study(
            parameters={"a": {"from": 0, "to": 4, "steps": 81}},
            factors={"x": [-2, -1, 0, 1, 3]},
            predict={"y": "normal(a*x, 0.5)"},
            outcomes={"y": {"limits": {"low": 0}}},
            data=rows(x=XS, y=["<0" if value < 0 else str(value) for value in y]),
        )
        .propose(top=1)
        .proposals[0]
    )
    assert best.edit == "offset"
    assert size_in(best) == pytest.approx(1.5, abs=0.4)


def test_one_stray_run_in_a_long_table_is_found():
    y = np.append(10 + noise(size=1500), 0)
    assert (
        Study(predict={"y": "normal(10, 1)"}, data=rows(y=y)).propose().proposals[0].edit
        == "population"
    )


def test_a_refuted_study_gets_a_proposal_that_allows_its_data():
    found = Study(predict={"y": "bernoulli(0)"}, data=rows(y=[0, 1], replicates=[90, 10])).propose()
    assert json.loads(found.to_json())["proposals"][0]["gain_bits"] is None
    assert "forbids" in to_text(found.blocks())


def test_labels_get_free_shares():
    best = (
        Study(
            predict={"y": "categorical(red=1/2, white=1/4, pink=1/4)"},
            data=rows(y=["red", "white", "pink"], replicates=[100, 100, 200]),
        )
        .propose()
        .proposals[0]
    )
    assert best.edit == "shares"
    assert "pink about 50%" in best.sentence


def test_the_text_to_append_is_shown_unwrapped_and_escaped():
    found = Study(predict={"<y>": "normal(0, 1)"}, data={"<y>": list(3 + noise())}).propose(top=1)
    assert found.proposals[0].toml.strip() in to_text(found.blocks(), width=30)
    assert "<y>" not in found._repr_html_()


@pytest.mark.parametrize("count", [0, 3])
def test_too_few_runs_give_a_reason(count):
    found = line(data=rows(x=XS[:count], y=9 + noise(size=count)) if count else ()).propose()
    assert (found.proposals, found.tried) == ((), 0)
    assert "4 runs" in found.reason


def test_top_must_be_a_count():
    with pytest.raises(InputError, match="not a count"):
        line().propose(top=0)


def test_a_proposal_is_judged_alike_after_its_table_has_grown_and_been_sorted():
    keys = {"factors": {"x": [-2, -1, 0, 1, 3]}, "predict": {"y": "normal(x, 0.5)"}}
    y = XS + 2 + 0.5 * noise()
    entry = tomllib.loads(
        Study(**keys, data=rows(x=XS[:30], y=y[:30])).propose(top=1).proposals[0].toml
    )
    order = np.argsort(y)
    judging = Study(**keys, **entry, data=rows(x=XS[order], y=y[order])).belief.judging
    assert sorted(judging.outcomes["y"]) == sorted(y[30:])
