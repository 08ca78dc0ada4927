"""Many modes, exchangeable parts and many parameters, against dense grids and closed forms."""

import itertools

import numpy as np
import pytest
from scipy import special, stats
from studies import rows

from infoyield import Study
from infoyield.inference import modes
from infoyield.inference.summaries import parameters


def study_of(priors, law, seed=0, **data):
    factors = {name: [0] for name in data if name != "y"}
    return Study(
        factors=factors, parameters=priors, predict={"y": law}, data=rows(**data), seed=seed
    )


def assert_evidence(belief, truth, most_error=0.03):
    assert belief.reliable[0]
    assert belief.errors[0] <= most_error
    assert belief.log_evidences[0] == pytest.approx(truth, abs=3 * belief.errors[0])


def midpoints(count):
    return (np.arange(count) + 0.5) / count


def standard_normals(names):
    return dict.fromkeys(names, "normal(0, 1)")


def rhythm(seed, span=5000):
    rng = np.random.default_rng(seed)
    t = rng.uniform(0, span, 30)
    return t, np.cos(0.71 * t + 2) + 0.5 * rng.normal(size=len(t))


PERIODIC = {"w": "uniform(0, 1)", "phase": "uniform(0, 2*pi)"}, "normal(cos(w*t + phase), 0.5)"


@pytest.mark.parametrize("seed", [0, 1])
def test_one_narrow_period_among_a_thousand(seed):
    t, y = rhythm(seed)
    w, phase = 0.71 + 0.004 * (midpoints(400) - 0.5), 2 * np.pi * midpoints(100)
    terms = stats.norm.logpdf(y, np.cos(w[:, None, None] * t + phase[:, None]), 0.5).sum(axis=2)
    truth = special.logsumexp(terms) + np.log(0.004 / terms.size)
    assert_evidence(study_of(*PERIODIC, seed, t=t, y=y).belief, truth)


def test_a_search_that_runs_out_is_not_called_reliable(monkeypatch):
    monkeypatch.setattr(modes, "WORK", 2.0**20)
    t, y = rhythm(0, span=1e7)
    status = study_of(*PERIODIC, t=t, y=y).status()
    assert not status.hypotheses["model"].reliable
    assert status.hypotheses["model"].error >= 1
    assert "more peaks than could be searched" in " ".join(status.notes)


def test_an_unreliable_rival_keeps_the_question_open(monkeypatch):
    monkeypatch.setattr(modes, "WORK", 2.0**20)
    t, y = rhythm(0, span=1e7)
    rivals = {
        "noise": {"predict": {"y": "normal(0, 0.87)"}, "weight": 1e4},
        "rhythm": {"parameters": PERIODIC[0], "predict": {"y": PERIODIC[1]}},
    }
    plan = Study(factors={"t": [1, 2]}, hypotheses=rivals, data=rows(t=t, y=y)).plan()
    assert plan.probabilities["noise"] > 0.95
    assert plan.advice == "continue"
    assert "not safe to stop" in plan.reason


def spin(t, y):
    """A study of a frequency from yes or no, its grid, and the log likelihood there."""
    w = midpoints(100_000)
    terms = stats.bernoulli.logpmf(y, np.sin(w[:, None] * t / 2) ** 2).sum(axis=1)
    return study_of({"w": "uniform(0, 1)"}, "bernoulli(sin(w*t/2)^2)", t=t, y=y), w, terms


def test_light_aliases_count_in_the_spread():
    rng = np.random.default_rng(5)
    t = np.geomspace(2, 3000, 28)
    study, w, terms = spin(t, (rng.random(len(t)) < np.sin(0.4 * t / 2) ** 2) * 1)
    assert_evidence(study.belief, special.logsumexp(terms) - np.log(len(w)))
    sd = np.sqrt(np.cov(w, aweights=special.softmax(terms), ddof=0))
    assert parameters(study.belief, 0)["w"].sd == pytest.approx(sd, rel=0.05)


def test_a_mode_that_was_too_light_for_any_draw_comes_back():
    """The first runs favour w = 0.3, and the later ones 0.7, to which no slope leads."""
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 300, 120)
    y = np.sin(np.where(np.arange(120) < 30, 0.3, 0.7) * t) + 0.1 * rng.normal(size=120)
    model = {"w": "uniform(0, 1)"}, "normal(sin(w*t), 0.5)"
    whole = study_of(*model, t=t, y=y).belief
    belief = study_of(*model, t=t[:30], y=y[:30]).belief
    for first in range(30, 120, 5):
        belief = belief.updated(whole.runs[first : first + 5])
    terms = stats.norm.logpdf(y, np.sin(midpoints(20_000)[:, None] * t), 0.5).sum(axis=1)
    assert parameters(belief, 0)["w"].median == pytest.approx(0.7, abs=0.002)
    assert_evidence(belief, special.logsumexp(terms) - np.log(len(terms)), most_error=0.05)


def test_a_needle_on_level_ground():
    y = np.array([31.4, 31.402, 31.399, -70])
    law = "mixture(0.7, normal(m, 0.002), 0.3, normal(0, 60))"
    m = 31.4 + 0.1 * (midpoints(2000) - 0.5)
    each = 0.7 * stats.norm.pdf(y, m[:, None], 0.002) + 0.3 * stats.norm.pdf(y, 0, 60)
    belief = study_of({"m": "uniform(-100, 100)"}, law, y=y).belief
    assert_evidence(belief, np.log(each.prod(axis=1).mean() * 0.1 / 200))


@pytest.mark.parametrize(("shift", "width"), [(0, 0.001), (7, 0.05)])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_line_that_only_a_few_settings_meet(seed, shift, width):
    """Its height is most probably 0 everywhere else, which hides its place."""
    rng = np.random.default_rng(seed)
    x = np.append(np.linspace(0, 1000, 60), 612.4 + width * np.linspace(-1, 1, 5))
    y = -2 * np.exp(-(((x - 612.4) / width) ** 2)) + 0.2 * rng.normal(size=len(x))
    shapes = np.exp(-(((x - 612.4) / width - 4 * midpoints(400)[:, None] + 2) ** 2))
    terms = [normal_evidence(y, np.outer(shape, shape), 0.2) for shape in shapes]
    priors = {"place": "uniform(0, 1000)", "height": "normal(0, 1)"}
    law = f"normal(height*exp(-((x - place - {shift})/{width})^2), 0.2)"
    truth = special.logsumexp(terms) + np.log(4 * width / 400 / 1000)
    assert_evidence(study_of(priors, law, seed, x=x, y=y).belief, truth)


def test_parts_that_can_swap_are_named():
    law = "mixture(0.5, normal(a, 0.05), 0.5, normal(b, 0.05))"
    status = study_of(standard_normals("ab"), law, y=[-1, -1.02, 0.5, 0.53]).status()
    assert "can swap places and fit just as well: a and b." in " ".join(status.notes)
    assert "cannot separate" not in " ".join(status.notes)
    assert "split" in str(status)


@pytest.mark.parametrize("spreads", [[1] * 5, [1, 1.2, 1.4]], ids=["alike", "nearly alike"])
def test_exchangeable_groups(spreads):
    """The evidence sums over every way to share the readings among the groups."""
    y, count = np.array([-1.5, -0.6, 0.1, 0.12, 0.8, 1.7]), len(spreads)
    owners = np.array(list(itertools.product(range(count), repeat=len(y))))
    shared = (owners[:, :, None] == owners[:, None]) * np.square(spreads)[owners][:, None]
    covariances = shared + 0.05**2 * np.eye(len(y))
    terms = (
        -(np.linalg.solve(covariances, y) @ y + np.linalg.slogdet(2 * np.pi * covariances)[1]) / 2
    )
    priors = {f"m{i}": f"normal(0, {spread})" for i, spread in enumerate(spreads)}
    law = f"mixture({', '.join(f'1/{count}, normal({m}, 0.05)' for m in priors)})"
    belief = study_of(priors, law, y=y).belief
    assert_evidence(belief, special.logsumexp(terms) - np.log(len(terms)))
    means = np.linalg.solve(covariances, y) * (owners == 0) * spreads[0] ** 2
    truth = special.softmax(terms) @ means.sum(axis=1)
    assert parameters(belief, 0)["m0"].mean == pytest.approx(truth, abs=0.04)


def cosines(count, size):
    rng = np.random.default_rng(count)
    x = rng.uniform(0, np.pi, size)
    columns = np.cos(np.outer(x, np.arange(count)))
    y = columns @ rng.normal(size=count) + 0.3 * rng.normal(size=size)
    mean = " + ".join(f"b{k}*cos({k}*x)" for k in range(count))
    return [f"b{k}" for k in range(count)], mean, columns @ columns.T, {"x": x, "y": y}


def normal_evidence(y, signal, noise):
    return stats.multivariate_normal(cov=signal + noise**2 * np.eye(len(y))).logpdf(y)


def test_fifty_normal_parameters():
    names, mean, signal, data = cosines(50, 70)
    belief = study_of(standard_normals(names), f"normal({mean}, 0.3)", **data).belief
    assert_evidence(belief, normal_evidence(data["y"], signal, 0.3), most_error=0.011)


def test_the_funnel_of_an_unknown_noise():
    names, mean, signal, data = cosines(30, 36)
    priors = standard_normals(names) | {"noise": "loguniform(0.03, 3)"}
    terms = [normal_evidence(data["y"], signal, 0.03 * 100**u) for u in midpoints(100)]
    belief = study_of(priors, f"normal({mean}, noise)", **data).belief
    assert_evidence(belief, special.logsumexp(terms) - np.log(100))


def test_the_funnel_of_a_hierarchy():
    names, mean, signal, data = cosines(15, 30)
    priors = {"spread": "loguniform(0.1, 3)"} | dict.fromkeys(names, "normal(0, spread)")
    terms = [normal_evidence(data["y"], signal * (0.1 * 30**u) ** 2, 1) for u in midpoints(100)]
    belief = study_of(priors, f"normal({mean}, 1)", **data).belief
    assert_evidence(belief, special.logsumexp(terms) - np.log(100))
