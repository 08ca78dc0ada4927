import numpy as np
import pytest
from scipy import stats
from studies import line, rows

from infoyield import Study
from infoyield.checking.e_process import e_value

XS = np.repeat(np.linspace(0, 3, 12), 4)
FREE = {
    "parameters": {"a": "normal(0, 3)", "b": "normal(0, 3)", "s": "loguniform(0.01, 10)"},
    "predict": {"y": "normal(a + b*x, s)"},
}


def noise(size=48, seed=0):
    return np.random.default_rng(seed).normal(0, 0.2, size)


def free(ys, **columns):
    groups = {"groups": ["plant"]} if "plant" in columns else {}
    return line(data=rows(x=XS, y=ys, **columns), **FREE, **groups)


def test_a_true_model_passes_even_if_its_table_is_sorted():
    fit = Study(predict={"y": "normal(0, 0.2)"}, data=rows(y=np.sort(noise(500)))).status().fit
    assert (fit.verdict, fit.runs, fit.findings, fit.repeat) == ("ok", 500, (), None)


def test_no_data_is_no_verdict():
    assert line().status().fit.verdict == "no_data"


def test_a_free_noise_does_not_hide_a_wrong_curve():
    plan = free(XS**2 + noise()).plan()
    assert (plan.advice, plan.fit.blame) == ("revise", "formula")
    assert (plan.fit.findings[0].kind, plan.fit.findings[0].column) == ("curve", "x")


def test_a_group_is_named():
    plants = np.arange(48) % 6
    finding = free(XS + noise() + (plants == 4), plant=plants).status().fit.findings[0]
    assert (finding.kind, finding.column) == ("group", "plant")
    assert "above for plant 4" in finding.text


def test_a_drift_shows_only_where_the_order_is_known():
    order = np.random.default_rng(1).permutation(48)
    ys = XS + noise() + order / 40
    assert free(ys, run=[f"r{k}" for k in order]).status().fit.findings[0].kind == "drift"
    assert free(ys).status().fit.verdict == "ok"


def test_noise_that_grows_is_found():
    finding = free(XS + noise() * np.exp(2 * XS - 4)).status().fit.findings[0]
    assert (finding.kind, finding.column) == ("spread", "x")


def test_one_white_flower_after_two_thousand_purple():
    colours = np.append(10 + 5 * noise(2000), 0)
    fit = Study(predict={"colour": "normal(10, 1)"}, data=rows(colour=colours)).status().fit
    assert (fit.verdict, fit.blame, fit.surprises[0].line) == ("misfit", "outlier", 2001)
    assert fit.surprises[0].bits == pytest.approx(99 / 2 / np.log(2), abs=0.05)


def test_a_lone_outlier_asks_for_a_repeat_though_the_noise_is_free():
    plan = free(XS + noise() + 4 * (np.arange(48) == 47)).plan()
    assert (plan.advice, plan.fit.blame, plan.fit.repeat) == ("revise", "outlier", {"x": 3})


@pytest.mark.parametrize("prior", ["uniform(0, 1)", "normal(0, 0.3)", "loguniform(0.1, 1)"])
def test_a_prior_that_missed_is_told_from_a_wrong_formula(prior):
    study = Study(
        parameters={"m": prior}, predict={"y": "normal(m, 0.2)"}, data=rows(y=2 + noise())
    )
    fit = study.status().fit
    assert (fit.verdict, fit.blame) == ("misfit", "prior")
    assert "wider prior for m" in fit.reason


def test_a_forbidden_value_is_the_strongest_misfit():
    fit = Study(predict={"k": "binomial(3, 0.5)"}, data=rows(k=[1, 4, 2])).status().fit
    assert (fit.verdict, fit.surprises[0].line, fit.surprises[0].bits) == ("misfit", 2, None)


def test_overdispersed_counts_and_wrong_shares_of_labels():
    counts = np.random.default_rng(0).negative_binomial(5, 0.2, 48)
    study = Study(
        parameters={"m": "loguniform(1, 100)"}, predict={"k": "poisson(m)"}, data=rows(k=counts)
    )
    assert study.status().fit.verdict == "misfit"
    data = rows(c=["a", "b", "c"], replicates=[300, 150, 150])
    assert (
        Study(predict={"c": "categorical(a=1/4, b=1/2, c=1/4)"}, data=data).status().fit.verdict
        == "misfit"
    )


def true_studies():
    rng = np.random.default_rng(3)
    plates, normal = np.arange(600) // 4, rng.normal(size=600)
    yield {"predict": {"y": "poisson(0.7)"}}, rows(y=rng.poisson(0.7, 600))
    yield {"predict": {"y": "gamma(2, 1)"}}, rows(y=rng.gamma(2, 1, 600))
    limits = {"outcomes": {"y": {"limits": {"low": -0.3, "high": 1}}}}
    yield {"predict": {"y": "normal(0, 1)"}} | limits, rows(y=normal)
    yield {"predict": {"y": "normal(0, 1)"}}, rows(y=np.where(normal < 0, "<0", normal.astype(str)))
    shared = {"nuisance": {"u": {"prior": "normal(0, 2)", "per": "plate"}}}
    yield (
        {"predict": {"y": "normal(u, 1)"}} | shared,
        rows(y=normal + rng.normal(0, 2, 150)[plates], plate=plates),
    )
    own = {"nuisance": {"u": {"prior": "normal(2, 1)", "per": "run"}}}
    yield {"predict": {"y": "poisson(exp(u))"}} | own, rows(y=rng.poisson(np.exp(2 + normal)))


@pytest.mark.parametrize(("keys", "data"), list(true_studies()))
def test_the_scores_of_a_true_model_are_standard_normal(keys, data):
    scores = e_value(Study(data=data, **keys).belief).residuals.scores["y"][:, 0]
    assert stats.kstest(scores, "norm").pvalue > 0.003
    assert scores.std() == pytest.approx(1, abs=0.1)


def test_an_improbable_value_between_probable_ones_is_a_misfit():
    ys = np.hstack([noise(), 10 + noise(), 5])
    valley = Study(
        predict={"y": "mixture(0.5, normal(0, 0.2), 0.5, normal(10, 0.2))"}, data=rows(y=ys)
    )
    assert valley.status().fit.blame == "outlier"
    law, data = "categorical(a=0.5, b=1e-9, c=0.5)", rows(y=list("acb"), replicates=[900, 900, 1])
    assert Study(predict={"y": law}, data=data).status().fit.verdict == "misfit"


def test_wrong_shares_are_told_as_counts():
    fit = (
        Study(predict={"y": "bernoulli(0.002)"}, data=rows(y=[0, 1], replicates=[985, 15]))
        .status()
        .fit
    )
    assert fit.findings[0].text == "y was yes in 15 of 1,000 runs, where about 2.0 were expected."


@pytest.mark.parametrize(
    ("prior", "per", "law", "ys"),
    [
        ("normal(0, 0.5)", "plate", "normal(u, 0.2)", noise() + 4 * (np.arange(48) >= 40)),
        ("normal(0, 1)", "run", "normal(u, 0.1)", 1 + 5 * noise()),
        ("bernoulli(0.01)", "run", "bernoulli(1 - u)", np.arange(48) % 3 > 0),
    ],
)
def test_a_nuisance_cannot_soak_up_what_its_prior_forbids(prior, per, law, ys):
    nuisance, data = {"u": {"prior": prior, "per": per}}, rows(y=ys, plate=np.arange(48) // 8)
    fit = Study(nuisance=nuisance, predict={"y": law}, data=data).status().fit
    assert (fit.verdict, fit.blame) == ("misfit", "prior")
    assert "nuisance u" in fit.reason


def test_a_nuisance_that_only_one_rival_has():
    offsets = np.repeat(noise(6, seed=1), 8)
    rival = {
        "nuisance": {"u": {"prior": [-0.2, 0, 0.2], "per": "plate"}},
        "predict": {"y": "normal(u, 0.2)"},
    }
    hypotheses = {"plain": {"predict": {"y": "normal(0, 0.22)"}}, "plates": rival}
    study = Study(
        hypotheses=hypotheses, data=rows(y=noise() + offsets / 2, plate=np.arange(48) // 8)
    )
    assert study.status().fit.verdict == "ok"
    assert len(e_value(study.belief).residuals.drawn) == 2
