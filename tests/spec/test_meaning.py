"""What a correct study means."""

import math
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.model.outcomes import Outcome
from infoyield.spec import build_study, read_study

MANUAL = (Path(__file__).parents[2] / "docs" / "study-file.md").read_text(encoding="utf-8")
ENZYME, CROSSES = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[:2]


def model(text="", functions=None, **keys):
    keys = {"predict": {"y": "normal(0, 1)"}} | tomllib.loads(text) | keys
    return build_study(keys, functions or {}).model


def names(hypothesis):
    return [parameter.name for parameter in hypothesis.prior.parameters]


def levels(factor):
    return model(factors={"x": factor}).design.factors["x"].levels


def test_the_manuals_study(tmp_path):
    (tmp_path / "study.toml").write_text(ENZYME)
    file = read_study(tmp_path, {})
    study = file.model
    assert (file.data, file.folder, study.goal.text, study.seed) == (
        None,
        tmp_path,
        "hypotheses",
        0,
    )
    assert [h.weight for h in study.hypotheses] == pytest.approx([1 / 3, 2 / 3])
    assert names(study.hypotheses[0]) == ["Vm", "Km", "Ki", "sigma"]
    runs = study.design.experiments()[[4]]
    assert runs.setting(0) == {"S": 0.5, "I": 50}
    assert np.ravel(study.cost.at(runs)).tolist() == [5, 2]
    draws = {name: np.array([v]) for name, v in {"Vm": 7.0, "Km": 2, "Ki": 25, "sigma": 1}.items()}
    means = [h.predictive.distributions(draws, runs)["v"].mean.item() for h in study.hypotheses]
    assert means == pytest.approx([3.5 / 6.5, 1])


@pytest.mark.parametrize(("written", "shown"), re.findall(r"`({.*})` \| ([\d., ]+) \|", MANUAL))
def test_the_manuals_ranges(written, shown):
    assert levels(tomllib.loads(f"x = {written}")["x"]) == tuple(map(float, shown.split(",")))


@pytest.mark.parametrize(
    ("factor", "expected"),
    [
        ([2, 1, 2.0], (2, 1)),
        ([False, True], (0, 1)),
        (["wild", "mutant"], ("wild", "mutant")),
        ({"from": -0.3, "to": 0.3, "steps": 7}, (-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3)),
        ({"from": 0, "to": 1, "steps": 4}, (0, 0.333333, 0.666667, 1)),
        ({"from": 1, "to": 10, "steps": 3, "scale": "log"}, (1, 3.16228, 10)),
        ({"from": 1e6, "to": 1e6 + 1, "steps": 3}, (1e6, 1e6 + 0.5, 1e6 + 1)),
        ({"from": 3, "to": 1, "steps": 3}, (3, 2, 1)),
        ({"from": 0.5, "to": 2.5, "steps": 3, "step": 1}, (1, 2, 3)),
        ({"from": 0.15, "to": 0.35, "steps": 3, "step": 0.1}, (0.2, 0.3, 0.4)),
        ({"from": 1e-9, "to": 1e-7, "steps": 3, "scale": "log"}, (1e-9, 1e-8, 1e-7)),
        ({"from": 0, "to": 2500, "steps": 4, "digits": 1}, (0, 800, 2000, 3000)),
    ],
)
def test_levels_are_exactly_what_one_would_type(factor, expected):
    assert levels(factor) == expected


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(1e-9, 1e3), st.floats(1.01, 1e6), st.integers(2, 40), st.integers(1, 6))
def test_rounded_levels_are_distinct_settable_and_close(start, ratio, steps, digits):
    end = start * ratio
    found = levels({"from": start, "to": end, "steps": steps, "scale": "log", "digits": digits})
    assert list(found) == sorted({float(f"{level:.{digits}g}") for level in found})
    for exact in np.geomspace(start, end, steps):
        assert min(abs(level / exact - 1) for level in found) <= 5.001 * 10.0**-digits


def test_named_experiments_inline_and_from_a_file(tmp_path):
    (tmp_path / "crosses.csv").write_text("experiment,share\nHy x Wh,0.5\nHy x Hy,0.25\n")
    (tmp_path / "s.toml").write_text('experiments = "crosses.csv"\npredict.w = "bernoulli(share)"')
    for study in (model(CROSSES), read_study(tmp_path / "s.toml", {}).model):
        assert study.design.experiments().setting(1) == {"experiment": "Hy x Hy", "share": 0.25}
        assert (study.hypotheses[0].name, study.goal.text) == ("model", "everything")


def test_a_shared_entry_means_what_each_hypothesis_makes_of_it():
    study = model("""
        parameters = { a = "normal(centre, 1)", b = "normal(0, 1)", spare = "uniform(0, 1)" }
        predict.y = "normal(a + b, 1)"
        [hypotheses]
        free.parameters.centre = "normal(0, 5)"
        tied.let = { centre = 3, b = "2*a" }
        fixed.parameters = { a = "1/4", b = 2 }
    """)
    free, tied, fixed = study.hypotheses
    assert (names(free), names(tied)) == (["centre", "a", "b"], ["a"])
    assert [p.levels.tolist() for p in fixed.prior.parameters] == [[0.25], [2]]
    draws, _ = tied.prior.draws(np.zeros((1, 1)), np.empty(0, int))
    assert tied.predictive.distributions(draws, study.design.experiments())["y"].mean == 9


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ([3, 1], [3, 1]),
        ({"from": 1, "to": 100, "steps": 3, "scale": "log"}, [1, 10, 100]),
        ("bernoulli(free)", [0, 1]),
        ("binomial(fixed + 1, free)", [0, 1, 2, 3]),
        ("mixture(0.5, bernoulli(0), 0.5, beta_binomial(2, 0.5, 3))", [0, 1, 2]),
        ("binomial(listed, 0.5)", None),
        ("binomial(1e12, 0.5)", None),
        ("poisson(3)", None),
        ("uniform(0, free)", None),
    ],
)
def test_finite_priors_list_their_values(prior, expected):
    parameters = {"a": prior, "free": "beta(1, 1)", "fixed": 2, "listed": [1, 2]}
    study = model(parameters=parameters, predict={"y": "normal(a, 1)"})
    found = study.hypotheses[0].prior.parameters[-1].levels
    assert (None if found is None else found.tolist()) == expected


def test_outcomes_are_common_to_the_hypotheses():
    study = model("""
        outcomes.n.cost = 0.5
        hypotheses.a.predict = { c = "categorical(red=0.5, pink=0.5)", n = "bernoulli(0.5)" }
        hypotheses.b.predict = { n = "poisson(1)", c = "categorical(white=0.25, red=0.75)" }
    """)
    assert study.outcomes["c"] == Outcome("c", "label", ("red", "pink", "white"))
    assert study.outcomes["n"] == Outcome("n", "count", cost=0.5)
    colour = study.hypotheses[1].predictive.distributions({}, study.design.experiments())["c"]
    assert np.exp(colour.log_density(np.arange(3))) == pytest.approx([0.75, 0, 0.25])


def test_python_values_and_functions():
    study = model(
        factors={"x": np.arange(3), "z": (np.float32(0.5), 2), "w": range(2)},
        seed=np.int64(4),
        predict={"y": "normal(between(x), 1)"},
        functions={"between": lambda x: x + 1},
    )
    assert (study.design.shape, study.seed) == ((1, 3, 2, 2), 4)
    found = study.hypotheses[0].predictive.distributions({}, study.design.experiments())
    assert found["y"].mean[::4, 0].tolist() == [1, 2, 3]


def test_huge_weights_still_sum_to_one():
    study = model(hypotheses={str(i): {"weight": 1e308} for i in range(1000)})
    assert math.fsum(h.weight for h in study.hypotheses) == pytest.approx(1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_editors_save_it(tmp_path, encoding, newline):
    text = 'data = "a.csv"\ncolumns.S = "Substrat (µM)"\n' + ENZYME.replace("Km", "K_µ")
    text = text.replace("\nK_µ =", '\n"K_µ" =').replace("\n", newline)
    (tmp_path / "study.toml").write_bytes(text.encode(encoding))
    file = read_study(tmp_path, {})
    assert (file.data, file.columns) == (("a.csv",), {"S": "Substrat (µM)"})
    assert "K_µ" in names(file.model.hypotheses[0])
