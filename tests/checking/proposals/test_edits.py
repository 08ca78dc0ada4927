"""Every edit of many kinds of study is appended to its file, and read back. Data are simulated."""

import csv

import numpy as np
import pytest

from infoyield import load
from infoyield.checking.proposals.base import Base
from infoyield.checking.proposals.search import edits_of
from infoyield.drafting.proposals import ProposalWriter
from infoyield.inference.late_entry import counts_by_file
from infoyield.spec import read_study

TOP = """
groups = ["my plate"]
[factors]
"µ" = [1, 2, 4, 8]
strain = ["wild type", "it's", 'a "b" \\ c']
"""
STUDIES = {
    "lets, overrides, a goal and two outcomes": (
        """
        [parameters]
        lambda = "loguniform(0.1, 10)"
        top = 5
        [let]
        half = "1/lambda"
        [predict]
        "z (mV)" = "normal(top, 2)"
        [hypotheses."the \\"old\\" one"]
        relevance = 0.5
        parameters.top = "uniform(1, 3)"
        parameters.offset = "halfnormal(1)"
        let.curve = "top*µ/(half + µ)"
        predict.y = "normal(curve, offset)"
        """,
        {"offset", "slope", "decay", "curvature", "saturation", "inhibition", "excess", "power"}
        | {"family", "spread", "growing_noise", "population", "group", "dependence", "prior"},
    ),
    "differential equations, some of them shared": (
        """
        [ode]
        start = { gut = 5, y_true = 0 }
        rates.gut = "-flow"
        [hypotheses.course]
        parameters.k = [0.3, 0.6]
        let.flow = "k*gut/(4 + gut)"
        ode.along = "µ"
        ode.rates.y_true = "flow"
        predict.y = "normal(y_true, 1)"
        """,
        {"dependence", "constant", "slope", "group"},
    ),
    "no parameters": (
        '[predict]\ny = "mixture(0.9, normal(3, 1), 0.1, normal(0.5, 1))"',
        {"constant", "shares", "group", "dependence"},
    ),
    "grids and limits": (
        """
        [outcomes.y]
        limits = { low = 2 }
        [hypotheses.grid]
        parameters.a = { from = 0.1, to = 10, steps = 50, scale = "log" }
        parameters.steep = [false, true]
        predict.y = "lognormal(log(a*µ), 1) if steep else lognormal(log(a), 1)"
        """,
        {"family", "offset", "power"},
    ),
    "a nuisance": (
        """
        [hypotheses.spoilt]
        nuisance.bad = { prior = "bernoulli(0.2)", per = "run" }
        predict.n = "poisson(1 if bad else 3)"
        """,
        {"family", "group", "population"},
    ),
    "chances": (
        '[predict]\nn = "binomial(20, expit(-2 + 0.1*µ))"\nalive = "bernoulli(0.4)"',
        {"family", "slope", "inhibition", "constant"},
    ),
    "rates": ('[predict]\ny = "exponential(1/µ)"', {"family", "saturation"}),
    "labels": (
        "[predict]\ncolour = \"categorical(red=0.5, 'pale pink'=0.5)\"",
        {"shares", "population", "dependence"},
    ),
}


@pytest.mark.parametrize("name", STUDIES)
def test_the_appended_text_is_the_model_that_was_fitted(name, tmp_path):
    body, kinds = STUDIES[name]
    text = ('goal = ["half", "top"]' if "goal" in name else "") + TOP + body.rstrip()
    rng, path, size = np.random.default_rng(0), tmp_path / "study.toml", 12
    columns = {
        "µ": np.resize([1, 2, 4, 8], size),
        "strain": np.resize(["wild type", "it's", 'a "b" \\ c'], size),
        "my plate": np.arange(size) // 6,
        "y": rng.uniform(1, 9, size),
        "z (mV)": rng.normal(8, 1, size),
        "n": rng.poisson(3, size),
        "alive": rng.integers(2, size=size),
        "colour": rng.choice(["red", "pale pink"], size),
    }
    (tmp_path / "data").mkdir()
    with (tmp_path / "data" / "round 1.csv").open("w", encoding="utf-8", newline="") as table:
        csv.writer(table).writerows([columns, *zip(*columns.values(), strict=True)])
    path.write_text(text, encoding="utf-8")
    study = load(path)
    runs, (old,) = study.data.runs, study.model.hypotheses
    writer = ProposalWriter(read_study(path, {}), counts_by_file(runs))
    edits = list(edits_of(Base.of(study.belief, 0, runs.merged())))
    assert kinds <= {edit.kind for edit in edits}
    for edit in edits:
        changes = edit.draft.changes()
        path.write_text(
            text + writer.write("new µ", old.name, changes.tables, changes.used), "utf-8"
        )
        kept, read = read_study(path, {}).model.hypotheses
        assert (kept.name, read.name, read.after is None) == (old.name, "new µ", False)
        assert (read.relevance is None) == (old.relevance is None)
        expected = likelihoods(edit.hypothesis, runs)
        assert np.isfinite(expected).any(), edit.label
        np.testing.assert_allclose(likelihoods(read, runs), expected, 1e-9, err_msg=edit.label)


def likelihoods(hypothesis, runs):
    """At scores that go by the parameters' names, whatever their order."""
    prior = hypothesis.prior
    assert prior.coordinates
    scores = {
        name: np.random.default_rng(list(name.encode())).normal(0, 0.3, (4, 3))
        for name in prior.coordinates
    }
    points = [scores[n][prior.coordinates[:i].count(n)] for i, n in enumerate(prior.coordinates)]
    draws, log_mass = prior.draws(np.array(points), np.array(list(prior.listed.values())) - 1)
    return log_mass + hypothesis.predictive.log_likelihood(draws, runs, (3,))
