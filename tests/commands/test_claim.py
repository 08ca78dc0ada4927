import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from studies import design, line, line_covariance

from infoyield import Study
from infoyield.cli import main
from infoyield.errors import InputError

XS, YS = np.array([-2, -1, 0, 1, 3]), np.array([-0.2, 0.4, 0.1, 0.9, 1.1])
LINE = line(data={"x": XS.tolist(), "y": YS.tolist()})
EQUILIBRIUM = "p[1]^2 == 4*p[0]*p[2]"


def coin(heads, tosses, prior="uniform(0, 1)"):
    predict = {"y": f"binomial({tosses}, p)"}
    return Study(parameters={"p": prior}, predict=predict, data={"y": [heads]})


def pair(law, readings, **parameters):
    return Study(
        factors={"g": [0, 1]},
        parameters=parameters,
        predict={"y": law.format("a if g == 0 else b")},
        data={"g": [0, 1], "y": readings},
    )


def assert_near(result, truth):
    assert result.error < 0.002
    assert abs(result.e_value - truth) <= 4 * result.error + 1e-4


@pytest.mark.parametrize(
    ("claim", "rows", "values"),
    [
        ("b == 0", [[0, 1]], [0]),
        ("a == b == 0.3", [[1, 0], [0, 1]], [0.3, 0.3]),
        ("a == 2*b and exp(a) == exp(2*b)", [[1, -2]], [0]),
        ("b^2 == 0.16", [[0, 1]], [0.4]),
        ("a == 5 or b == 0.1 or a^2 == -1", [[0, 1]], [0.1]),
    ],
)
def test_a_normal_posterior_gives_chi_squared_tails(claim, rows, values):
    covariance, rows = line_covariance(XS, 0.5), np.array(rows)
    gap = rows @ covariance @ design(XS).T @ YS / 0.25 - values
    distance = gap @ np.linalg.solve(rows @ covariance @ rows.T, gap)
    result = LINE.test(claim)
    assert_near(result, stats.chi2.sf(distance, 2))
    assert (result.t, result.h) == (2, 2 - len(rows))
    assert result.standardised == pytest.approx(stats.chi2.sf(distance, len(rows)), abs=0.004)


@pytest.mark.parametrize(
    ("counts", "prior", "reference", "truth"),
    [
        ((1, 12, 7), 1, "flat", 0.3137),
        ((1, 12, 7), 1, "jeffreys", 0.4413),
        ((5, 15, 0), 0.5, "jeffreys", 0.0068),
        ((1, 12, 7), 0.5, "prior", 0.3049),
    ],
)
def test_three_cells_have_two_free_parameters(counts, prior, reference, truth):
    result = Study(
        parameters={"p": f"dirichlet({prior}, {prior}, {prior})"},
        predict={"g": "categorical(AA=p[0], Aa=p[1], aa=p[2])"},
        data={"g": np.repeat(["AA", "Aa", "aa"], counts).tolist()},
    ).test(EQUILIBRIUM, reference=reference)
    assert_near(result, truth)
    assert (result.t, result.h, result.reference) == (2, 1, reference)


def test_a_hierarchical_prior_and_a_fixed_parameter():
    study = pair("normal({}, s)", [2, 0], s=1, a="normal(0, 1)", b="normal(a, s)")
    covariance = np.linalg.inv([[3, -1], [-1, 2]])
    result = study.test("b == -1")
    assert_near(result, stats.chi2.sf(((covariance @ [2, 0])[1] + 1) ** 2 / covariance[1, 1], 2))
    assert list(result.closest) == ["a", "b"]


def test_nuisances_are_integrated_out():
    study = Study(
        parameters={"m": "uniform(-20, 20)"},
        nuisance={"offset": {"prior": "normal(0, 1)", "per": "run"}},
        predict={"y": "normal(m + offset, 1)"},
        data={"y": [3]},
    )
    assert_near(study.test("m == 0"), stats.chi2.sf(4.5, 1))
    with pytest.raises(InputError, match="nuisance"):
        study.test("offset == 0")


@pytest.mark.parametrize(
    ("heads", "claim", "prior", "reference", "truth"),
    [
        (0, "p == 0", "uniform(0, 1)", "flat", 1),
        (20, "p == 1", "uniform(0, 1)", "flat", 1),
        (1, "p == 0", "uniform(0, 1)", "flat", 0),
        (0, "p == 0.1", "beta(0.5, 0.5)", "flat", stats.beta(0.5, 20.5).sf(0.1)),
        (20, "p == 0.9", "beta(0.5, 0.5)", "jeffreys", stats.beta(0.5, 20.5).sf(0.1)),
        (20, "p == 1", "beta(0.5, 0.5)", "jeffreys", 1),
    ],
)
def test_the_edges_of_a_range(heads, claim, prior, reference, truth):
    assert_near(coin(heads, 20, prior).test(claim, reference=reference), truth)


def test_a_density_without_limit_on_the_claim_is_named():
    funnel = {"tau": "halfnormal(2)", "m": "normal(0, 3)"}
    funnel |= dict.fromkeys("ab", "normal(m, tau)")
    for name, study in {
        "b": pair("binomial(20, {})", [5, 0], a="beta(0.5, 0.5)", b="beta(0.5, 0.5)"),
        "tau": pair("normal({}, 1)", [2, 0], **funnel),
    }.items():
        result = study.test("a == 0.5")
        assert (result.e_value, result.unbounded) == (1, True)
        assert f"edge of {name}." in " ".join(result.notes)
        assert not study.test("a == 0.5", reference="prior").unbounded


def test_without_results_the_prior_answers():
    result = line().test("a == 1")
    assert_near(result, stats.chi2.sf(1, 2))
    assert "no results yet" in str(result)


RIVALS = Study(
    factors={"x": [0, 1]},
    parameters={"a": "normal(0, 1)", "b": "normal(0, 1)", "k": [1, 2], "u": "uniform(0, 0.1)"},
    hypotheses={
        "level": {"predict": {"y": "normal(a, 0.3)"}},
        "sloped": {"let": {"top": "a + b"}, "predict": {"y": "normal(top if x else a, 0.3)"}},
        "listed": {"predict": {"y": "normal(k, 0.3)"}},
        "refuted": {"predict": {"y": "uniform(0, u)"}},
    },
    data={"x": [0, 1, 0, 1], "y": [0.1, 2.0, -0.1, 1.8]},
)


def test_the_most_probable_hypothesis_with_the_names_is_used():
    assert RIVALS.test("a == 0").hypothesis == RIVALS.test("top == 2").hypothesis == "sloped"
    chosen = RIVALS.test("a == 0", "level")
    assert chosen.hypothesis == "level"
    assert "on trust" in chosen.notes[0]


def test_a_misfit_is_noted():
    xs = np.tile(XS, 6)
    result = line(data={"x": xs.tolist(), "y": (xs**2).tolist()}).test("b == 1")
    assert "finds a misfit" in result.notes[0]


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        ("a = 1", {}, "Write 'a == 1'"),
        ("a < 1", {}, "inequality"),
        ("a + b", {}, "not an equality"),
        ("", {}, "not a claim"),
        ("tpo == 1", {}, "Did you mean 'top'"),
        ("x == 1", {}, "factor"),
        ("a == 1 and a == 2", {}, "no value that the priors of sloped allow"),
        ("top - b == a", {}, "always true"),
        ("a == 1 or b == b", {}, "always true"),
        ("abs(a) == a", {}, "not sharp"),
        ("k == 1", {}, "listed or whole-number values for k"),
        ("u == 0.05", {}, "refute refuted"),
        ("b == 0", {"hypothesis": "level"}, "not a parameter of level, but of sloped"),
        ("b == 0", {"hypothesis": "slope"}, "Did you mean 'sloped'"),
        ("b == 0", {"reference": "jefreys"}, "Did you mean 'jeffreys'"),
    ],
)
def test_refusals(claim, options, message):
    with pytest.raises(InputError, match=message):
        RIVALS.test(claim, **options)


def test_jeffreys_reference_needs_runs_that_identify_the_parameters():
    with pytest.raises(InputError, match="cannot tell all the parameters"):
        line(data={"x": [1, 1], "y": [0.2, 0.3]}).test("b == 0", reference="jeffreys")


def test_the_command(tmp_path, capsys):
    path = Path(tmp_path, "study.toml")
    path.write_text(
        'data = "y.csv"\nparameters.p = "uniform(0, 1)"\npredict.y = "binomial(10, p)"\n'
    )
    path.with_name("y.csv").write_text("y\n3\n")
    with pytest.raises(SystemExit, match="0"):
        main(["test", str(path), "p == 0.5", "--reference", "jeffreys", "--json"])
    answer = json.loads(capsys.readouterr().out)
    assert answer["e_value"] == pytest.approx(0.210857, abs=4 * answer["error"])
    assert (answer["reference"], answer["closest"]) == ("jeffreys", {"p": pytest.approx(0.5)})


def test_a_grid_is_taken_as_its_range():
    grid = {"from": -4.5, "to": 4.5, "steps": 10}
    study = Study(parameters={"m": grid}, predict={"y": "normal(m, 0.5)"}, data={"y": [0.5]})
    found = study.test("m == 0")
    assert found.e_value == pytest.approx(2 * stats.norm.sf(1), abs=0.004)
    assert "whole range" in found.notes[0]
