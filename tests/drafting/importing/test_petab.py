"""PEtab's tables, against likelihoods and evidences worked out by hand."""

import math
import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sbml_models import decay, event, imported, log_evidence, problem, reaction, rule, sbml, species
from scipy import integrate, stats

import infoyield
from infoyield.checking.proposals.rewriting import text, tree
from infoyield.drafting.importing.formulas import by_level
from infoyield.drafting.importing.petab_math import read_math
from infoyield.drafting.importing.study import import_study
from infoyield.drafting.new_study import SHIPPED
from infoyield.model.expressions import Scope, parse

SEEN = ["observableId|observableFormula|noiseFormula", "seen|A|0.1"]
V1_ROWS = "observableId|preequilibrationConditionId|simulationConditionId|time|measurement"
V2_ROWS = "observableId|experimentId|time|measurement"
CHANGES, PERIODS = "conditionId|targetId|targetValue", "experimentId|time|conditionId"
TURNOVER = {
    "species": [species("A", 2)],
    "parameters": {"k": 0.5, "made": 1},
    "reactions": [reaction("loss", {"A": 1}, {}, "k*A"), reaction("gain", {}, {"A": 1}, "made")],
}


def course(start, time, made=1, k=0.5):
    return made / k + (start - made / k) * math.exp(-k * time)


def check(path, rows):
    """Each row of the table has been given its true value, plus one sd."""
    expected = rows * stats.norm(0, 0.1).logpdf(0.1)
    assert log_evidence(imported(path)) == pytest.approx(expected, abs=2e-3)


def table(header, rows):
    return [header, *(f"seen|{cells}|{value + 0.1}" for cells, value in rows.items())]


def test_version_1_conditions_override_and_nan_keeps(tmp_path):
    rows = {
        "|plain|1": course(3, 1),
        "|set|1": course(7, 1, made=2),
        "rich|plain|1": course(8, 1),
        "rich|set|0": 7,
        "rich|set|inf": 4,
        "set|rich|1": course(4, 1, made=4),
    }
    path = problem(
        tmp_path,
        sbml(**TURNOVER, initial={"A": "3*made"}),
        1,
        condition=["conditionId|made|A", "plain|NaN|", "set|2|seven", "rich|4|NaN"],
        parameter=["parameterId|nominalValue|estimate", "seven|7|0"],
        observable=SEEN,
        measurement=table(V1_ROWS, rows),
    )
    check(path, len(rows))


def test_version_2_periods_use_the_values_before_them(tmp_path):
    rows = {
        "|1": course(2, 1),
        "early|-1": course(2, 2, made=4),
        "early|2": course(2, 5, made=4) + 4,
        "early|3": course(course(2, 5, made=4) + 4, 1, made=0),
        "settled|6": course(12, 1, made=0),
    }
    path = problem(
        tmp_path,
        sbml(**TURNOVER),
        mapping=["petabEntityId|modelEntityId", "supply|made"],
        condition=[CHANGES, "rich|supply|4", "off|supply|0", "spike|A|A + supply"],
        experiment=[
            PERIODS,
            *("early|2|off", "early|2|spike", "early|-3|rich"),
            *("settled|-inf|rich", "settled|5|off", "settled|5|spike"),
        ],
        observable=SEEN,
        measurement=table(V2_ROWS, rows),
    )
    check(path, len(rows))


def test_an_event_at_one_instant_is_missed_by_an_experiment_that_starts_later(tmp_path):
    path = problem(
        tmp_path,
        sbml(**TURNOVER, events=[event("time == 1", {"A": 9}, was_true=False)]),
        experiment=[PERIODS, "early|0|", "late|2|"],
        observable=SEEN,
        measurement=table(V2_ROWS, {"early|3": course(9, 2), "late|3": 2}),
    )
    check(path, 2)


def test_the_models_own_time_survives_a_negative_start(tmp_path):
    path = problem(
        tmp_path,
        sbml(parameters={"A": 0}, initial={"A": "10*time"}, rules=[rule("rate", "A", "2*time")]),
        experiment=[PERIODS, "early|-3|"],
        observable=[SEEN[0], "seen|A + time|0.1"],
        measurement=table(V2_ROWS, {"early|1": -30 + (1 - 9) + 1}),
    )
    check(path, 1)


@pytest.mark.parametrize(("version", "k"), [(1, 2), (2, 0.5)])
def test_only_version_1_works_constants_out_anew_after_settling(version, k, tmp_path):
    value = course(2, 1, made=4, k=k)
    tables = {
        "condition": [CHANGES, "rich|made|4"],
        "experiment": [PERIODS, "e|-inf|", "e|0|rich"],
        "measurement": table(V2_ROWS, {"e|1": value}),
    }
    if version == 1:
        tables = {
            "condition": ["conditionId|made", "poor|1", "rich|4"],
            "measurement": table(V1_ROWS, {"poor|rich|1": value}),
        }
    model = sbml(**TURNOVER, initial={"k": "made/2"})
    check(problem(tmp_path, model, version, observable=SEEN, **tables), 1)


def test_placeholders_may_differ_by_experiment_and_by_row(tmp_path):
    rows = [("a", 1, "gain", 0, 0.1), ("a", 2, "gain", "gain", 0.2), ("b", 1, 5, 1, 0.3)]
    path = problem(
        tmp_path,
        decay(),
        parameter=["parameterId|nominalValue|estimate", "gain|3|false"],
        experiment=[PERIODS, "a|0|", "b|0|"],
        observable=[
            f"{SEEN[0]}|observablePlaceholders|noisePlaceholders",
            "seen|scale*A + shift|share*seen|scale;shift|share",
        ],
        measurement=[
            f"{V2_ROWS}|observableParameters|noiseParameters",
            *("seen|{}|{}|4|{};{}|{}".format(*row) for row in rows),
        ],
    )
    means = np.array([3, 3, 5]) * 2 * np.exp(-0.5 * np.array([1, 2, 1])) + [0, 3, 1]
    expected = stats.norm(means, means * [0.1, 0.2, 0.3]).logpdf(4).sum()
    assert log_evidence(imported(path)) == pytest.approx(expected, abs=1e-3)


def test_each_noise_has_the_density_of_the_measurement_itself(tmp_path):
    noises = {
        "lin|laplace": stats.laplace(2, 0.3),
        "log|normal": stats.lognorm(0.3, scale=2),
        "log10|normal": stats.lognorm(0.3 * math.log(10), scale=2),
        "log10|laplace": stats.loglaplace(1 / (0.3 * math.log(10)), scale=2),
    }
    path = problem(
        tmp_path,
        decay(),
        1,
        condition=["conditionId", "c"],
        observable=[
            f"{SEEN[0]}|observableTransformation|noiseDistribution",
            *(f"y{n}|A|0.3|{noise}" for n, noise in enumerate(noises)),
        ],
        measurement=[V1_ROWS, *(f"y{n}||c|0|{3 + n}" for n in range(4))],
    )
    expected = sum(law.logpdf(3 + n) for n, law in enumerate(noises.values()))
    assert log_evidence(imported(path)) == pytest.approx(expected)


LN10 = math.log(10)
PRIORS = {
    (1, "log10||"): stats.loguniform(0.5, 9),
    (1, "log10|uniform|0;4"): stats.uniform(0, 4),
    (1, "log10|parameterScaleUniform|0;2"): stats.loguniform(1, 100),
    (1, "log10|parameterScaleNormal|0.5;0.2"): stats.lognorm(0.2 * LN10, scale=10**0.5),
    (1, "lin|logLaplace|1;0.5"): stats.loglaplace(2, scale=math.e),
    (2, "log10||"): stats.uniform(0.5, 8.5),
    (2, "|cauchy|3;5"): stats.cauchy(3, 5),
    (2, "|chisquare|4"): stats.chi2(4),
    (2, "|exponential|3"): stats.expon(scale=3),
    (2, "|gamma|3;5"): stats.gamma(3, scale=5),
    (2, "|laplace|3;2"): stats.laplace(3, 2),
    (2, "|rayleigh|3"): stats.rayleigh(scale=3),
}


@pytest.mark.parametrize(("version", "cells"), PRIORS)
def test_the_evidence_integrates_over_the_prior_within_its_bounds(version, cells, tmp_path):
    columns = ("objectivePriorType|objectivePriorParameters", "priorDistribution|priorParameters")
    path = problem(
        tmp_path,
        sbml(parameters={"A": 1}),
        version,
        parameter=[
            f"parameterId|lowerBound|upperBound|estimate|parameterScale|{columns[version - 1]}",
            f"A|0.5|9|{1 if version == 1 else 'true'}|{cells}",
        ],
        condition=["conditionId", "c"] if version == 1 else [CHANGES],
        observable=[SEEN[0], "seen|A|1"],
        measurement=[V1_ROWS, "seen||c|0|2"],
    )
    prior = PRIORS[version, cells]
    low, high = np.clip(prior.support(), 0.5, 9)
    mass = integrate.quad(lambda a: prior.pdf(a) * stats.norm(a).pdf(2), low, high)[0]
    expected = math.log(mass / (prior.cdf(9) - prior.cdf(0.5)))
    assert log_evidence(imported(path)) == pytest.approx(expected, abs=0.02)


def test_rivals_keep_their_own_conditions_and_parameters(tmp_path):
    """One id is a column that two rivals fill differently, and the third's fixed parameter."""
    rows = ["seen|a|1|1.5", "seen|b|2|0.5"]
    rates = {"slow": (0.1, 0.2), "fast": (0.4, 0.8), "even": (0.5, 0.5)}
    paths = [
        problem(
            tmp_path / name,
            decay(species=[species("A", 2), species("idle", 1)]),
            condition=[CHANGES, f"one|k|{a}", f"two|k|{b}"],
            experiment=[PERIODS, "a|0|one", "b|0|two"],
            observable=SEEN,
            measurement=[V2_ROWS, *(reversed(rows) if name == "fast" else rows)],
        )
        for name, (a, b) in rates.items()
    ]
    study = imported(*paths)
    for name, (a, b) in rates.items():
        expected = stats.norm(2 * np.exp([-a, -2 * b]), 0.1).logpdf([1.5, 0.5]).sum()
        assert log_evidence(study, name) == pytest.approx(expected, abs=2e-3)
    keys = tomllib.loads((tmp_path / "slow/study/study.toml").read_text(encoding="utf-8"))
    assert keys["ode"]["rates"] == {"A": "-loss/cell"}
    assert not any("ode" in own for own in keys["hypotheses"].values())


def value_of(node, **values):
    """Through the text that a study would hold."""
    scope = Scope({name: np.asarray(own) for name, own in values.items()}, {}, {})
    return float(scope.evaluate(parse(text(node)).tree))


@pytest.mark.parametrize(
    ("formula", "value"),
    {
        "2^3^2": 512,
        "-2**2 + 2^-1": -3.5,
        "8/4/2 - 1 - 2 + 1 + 1": 0,
        "true || false && false": 0,
        "!0 + 1": 2,
        "3 > 2 > 1": 0,
        "log(8, 2) + ln(1) + sign(-3)": 2,
        "piecewise(1, 2 < 1, 5, 2 >= 2, 9)": 5,
    }.items(),
)
def test_formulas_follow_petabs_precedence(formula, value):
    assert value_of(read_math(formula, str)) == pytest.approx(value)


@given(st.lists(st.integers(0, 300), min_size=1, max_size=20), st.sampled_from([1, 13]))
@settings(max_examples=10, deadline=None, derandomize=True)
def test_a_choice_among_any_number_of_levels_gives_each_its_value(values, repeats):
    wanted = {f"e{n}": float(value + n // 2) for n, value in enumerate(values * repeats)}
    node = by_level("experiment", {level: tree(value) for level, value in wanted.items()})
    for level in list(wanted)[:: repeats * 3]:
        assert value_of(node, experiment=level) == wanted[level]


def test_the_example_is_what_its_problems_give():
    example = SHIPPED / "influenza"
    files = import_study([example / f"petab/{n}.yaml" for n in ("direct", "eclipse")], False).files
    study, table = (contents.decode() for contents in files.values())
    made, shipped = map(tomllib.loads, (study, (example / "study.toml").read_text("utf-8")))
    del made["title"], shipped["title"], shipped["allow"], shipped["experiments"]["half_dose"]
    assert made == shipped
    assert table == (example / "data/simulated_titres.csv").read_text("utf-8")
    assert infoyield.load(example).data.notes == ()
