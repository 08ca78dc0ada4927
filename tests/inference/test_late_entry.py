"""Hypotheses that enter late, against the closed forms of coins and of a normal mean."""

import base64
import hashlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from infoyield import InputError, Study
from infoyield.inference import model_averaging
from infoyield.inference.diagnostics import diagnose
from infoyield.inference.fitting import fit_posterior
from infoyield.inference.late_entry import (
    counts_by_file,
    fingerprint,
    fingerprints_by_file,
    recognise,
)
from infoyield.model.runs import Runs


def coin(p, after=None, probability=0.5, **more):
    enters = {} if after is None else {"enters": {"after": after, "probability": probability}}
    return {"parameters": {"p": p}, **enters, **more}


def believe(data, columns=None, **hypotheses):
    data = {"y": data} if isinstance(data, list) else data
    keys = {"predict": {"y": "bernoulli(p)"}, "hypotheses": hypotheses, "columns": columns or {}}
    return Study(**keys, data=data).belief


def chance(p, tosses):
    return np.mean([np.prod([one if y else 1 - one for y in tosses]) for one in np.atleast_1d(p)])


@pytest.fixture
def rounds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/round2.csv").write_text("y,replicates,run\n1,3,a\n0,2,b\n")
    (tmp_path / "data/round10.csv").write_text("y,run\n0,c\n1,d\n")
    return "data"


def test_a_bent_coin_is_judged_by_the_later_tosses():
    tosses = [1] * 8 + [0] * 2 + [1] * 5 + [0]
    belief = believe(tosses, fair=coin(0.5), bent=coin("uniform(0, 1)", 10, 0.3))
    later = special.betaln(14, 4) - special.betaln(9, 3)
    assert belief.log_evidences == pytest.approx([16 * np.log(0.5), later], abs=0.01)
    odds = 0.3 * np.exp(later) / (0.7 * 0.5**6)
    assert belief.probabilities[1] == pytest.approx(odds / (1 + odds), abs=0.002)
    assert belief.weights == pytest.approx(belief.probabilities)
    assert belief.errors == pytest.approx([0, np.hypot(0.01, 0.01)])
    assert diagnose(belief) == (
        "bent entered late, with a share of 30%. 10 runs only trained its parameters, and 6 runs "
        "have judged it since.",
    )


def test_a_plate_that_spans_the_entry_keeps_its_offset():
    y, plates = np.array([1.2, 0.7, 2.1, 1.6, -0.3, 0.4]), np.array(list("aabbbc"))
    belief = Study(
        nuisance={"shift": {"prior": "normal(0, 1)", "per": "plate"}},
        predict={"y": "normal(m + shift, 1)"},
        hypotheses={
            "zero": {"parameters": {"m": 0}},
            "free": {"parameters": {"m": "normal(0, 2)"}, "enters": {"after": 3}},
        },
        data={"y": y, "plate": plates},
    ).belief

    def later(variance):
        joint = variance + (plates[:, None] == plates) + np.eye(6)
        whole, first = (stats.multivariate_normal(cov=joint[:n, :n]).logpdf(y[:n]) for n in (6, 3))
        return whole - first

    assert belief.log_evidences[1] == pytest.approx(later(4), abs=0.01)
    assert belief.probabilities[1] == pytest.approx(special.expit(later(4) - later(0)), abs=0.003)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 1), min_size=6, max_size=9), st.integers(0, 2), st.integers(3, 6))
def test_successive_entries_are_bayes_rule_toss_by_toss(tosses, early, late):
    ps = [0.5, [0.2, 0.6], [0.1, 0.9], 0.7]
    belief = believe(
        tosses,
        d=coin(ps[3], late, 0.2),
        c=coin(ps[2], early, 0.4),
        b=coin(ps[1], weight=3),
        a=coin(0.5),
    )
    expected = np.array([0.25, 0.75, 0, 0])
    for seen in range(len(tosses) + 1):
        for at, newcomer in ((early, [0, 0, 0.4, 0]), (late, [0, 0, 0, 0.2])):
            if seen == at:
                expected = expected * (1 - sum(newcomer)) + newcomer
        expected *= [chance(p, tosses[: seen + 1]) / chance(p, tosses[:seen]) for p in ps]
        expected /= expected.sum()
    assert belief.probabilities[::-1] == pytest.approx(expected)
    assert [h.weight for h in belief.model.hypotheses] == pytest.approx([0.2, 0.32, 0.36, 0.12])
    assert belief.judging.outcomes["y"].tolist() == tosses[late:]


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ((0.2, 0.3), (0.5, 0.2, 0.3)),
        ((0.5, 0.5), (0.5, 0.25, 0.25)),
        ((0.8, 0.4), (0.2, 8 / 15, 4 / 15)),
    ],
)
def test_with_no_later_runs_the_probabilities_are_as_stated(stated, expected, monkeypatch):
    fits, fit = [], fit_posterior
    monkeypatch.setattr(
        model_averaging, "fit_posterior", lambda *given: fits.append(1) or fit(*given)
    )
    new, other = coin("uniform(0, 1)", 9, stated[0]), coin(0.1, {"data frame": 9}, stated[1])
    belief = believe([1] * 9, old=coin(0.5), new=new, other=other)
    assert belief.probabilities == pytest.approx(expected, abs=1e-14)
    assert (len(fits), len(belief.judging)) == (3, 0)  # each hypothesis is fitted just once
    assert (belief.log_evidences[1], belief.errors[1]) == (0, 0)


def test_refuted_hypotheses_leave_their_share_to_the_others():
    belief = believe(
        [1, 0, 1], old=coin(1), a=coin(0.5, 2, 0.1), b=coin(0.25, 2, 0.1), c=coin(0, 2)
    )
    assert belief.probabilities == pytest.approx([0, 2 / 3, 1 / 3, 0])
    assert belief.log_evidences == pytest.approx([-np.inf, np.log(0.5), np.log(0.25), -np.inf])
    assert diagnose(belief)[-1].startswith("c is refuted: it forbids the result in data frame, l")
    assert believe([1, 0], old=coin(1), new=coin(0, 2)).is_refuted
    heirs = believe([1, 0], old=coin(0), a=coin(0.5, 1, 0.1), b=coin(0.9, 2, 0.3))
    assert heirs.probabilities == pytest.approx([0, 0.7, 0.3])


def test_a_hypothesis_that_was_far_behind_at_the_entry_can_recover():
    data = {"y": [1, 0], "replicates": [1000, 1000]}
    belief = believe(data, a=coin(0.9), b=coin(0.1), new=coin(0.99, 1000))
    assert belief.probabilities == pytest.approx([0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("after", "judging"),
    [
        (2, {"a": 1, "b": 2, "c": 1, "d": 1}),
        (6, {"d": 1}),
        ({"round10.csv": 1, "data/round2.csv": 4}, {"b": 1, "d": 1}),
        ({"round10.csv": 2}, {"a": 3, "b": 2}),
    ],
)
def test_runs_are_counted_by_file_and_rows_of_replicates_are_split(rounds, after, judging):
    belief = believe(rounds, old=coin(0.5), new=coin(0.8, after))
    runs = belief.judging
    assert list(zip(runs.ids, runs.counts, strict=True)) == list(judging.items())
    assert belief.log_evidences[1] == pytest.approx(
        np.log(chance(0.8, runs.one_by_one().outcomes["y"]))
    )
    assert counts_by_file(belief.runs) == {"data/round2.csv": 5, "data/round10.csv": 2}


def test_replicates_side_by_side_are_counted_line_by_line():
    data = {"first": [1, 0], "second": [1, 0]}
    belief = believe(data, {"y": ["first", "second"]}, old=coin(0.5), new=coin(0.8, 2))
    assert belief.judging.outcomes["y"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (8, "after 8 runs, but the data have 7. Runs that are excluded"),
        ({"round2.csv": 6}, "'data/round2.csv' has 5"),
        ({"round3.csv": 1}, "no run comes from 'round3.csv'. Did you mean"),
        ({"round2.csv": 1, "data/round2.csv": 1}, "named twice"),
        ({"round10.csv": 2}, "new does not enter after all the runs that other does"),
        ({"round10.csv": 1}, "new does not enter after all the runs that other does"),
    ],
)
def test_runs_that_are_not_there_or_not_nested_are_refused(rounds, after, words):
    with pytest.raises(InputError, match=f"hypotheses.new.enters.after: .*{words}"):
        believe(rounds, old=coin(0.5), other=coin(0.3, 1), new=coin(0.8, after))


def test_a_name_that_two_files_share_needs_its_folder(rounds, tmp_path):
    (tmp_path / "data/more").mkdir()
    (tmp_path / "data/more/round2.csv").write_text("y\n1\n")
    with pytest.raises(InputError, match="with its folder"):
        believe("data/**/*.csv", old=coin(0.5), new=coin(0.8, {"round2.csv": 1}))


TOSSES = [1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 0, 1, 0, 0, 1, 0]


def judged_tosses(data, after=10, **more):
    bent = {"parameters": {"p": "uniform(0, 1)"}, "enters": {"after": after, **more}}
    return believe(data, fair=coin(0.5), bent=bent).judging


@pytest.mark.parametrize("after", [10, {"data frame": 10}])
def test_runs_with_ids_are_counted_in_their_natural_order(after):
    rows = [{"run": f"r{n}", "y": y} for n, y in enumerate(TOSSES, 1)]
    rows.sort(key=lambda row: row["run"], reverse=True)
    judging = judged_tosses({name: [row[name] for row in rows] for name in rows[0]}, after)
    assert set(judging.ids) == {f"r{n}" for n in range(11, 17)}


@pytest.mark.parametrize("heading", ["run", "Run ID"])
def test_ids_keep_their_order_despite_spacing_a_blank_or_their_heading(heading):
    ids = [f"run{' -'[n % 2] * (n < 6)}{n}" for n in range(1, 16)] + [""]
    judging = judged_tosses({heading: ids[::-1], "y": TOSSES[::-1]}, 10)
    assert set(judging.ids) == set(ids[10:])


def fingerprints(data):
    found = Study(parameters={"p": 0.5}, predict={"y": "bernoulli(p)"}, data=data).data
    return fingerprints_by_file(found.runs, found.pending)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.permutations(TOSSES))
def test_fingerprints_find_runs_without_ids_in_any_order(tosses):
    judging = judged_tosses(tosses, fingerprints=fingerprints({"y": TOSSES[:10]}))
    assert sorted(judging.outcomes["y"]) == sorted(TOSSES[10:])


def test_a_run_that_was_pending_at_the_entry_judges():
    ids = ["r1", "r2", "r3"]
    assert fingerprints({"run": ids, "y": [1, 0, 1]}) == {}
    early = fingerprints({"run": ids, "y": [1, None, 1]})
    judging = judged_tosses({"run": ids, "y": [1, 0, 1]}, 2, fingerprints=early)
    assert judging.ids.tolist() == ["r2"]


def test_runs_that_were_changed_since_their_fingerprints_are_refused():
    early = fingerprints({"y": [1, 1, 1]})
    with pytest.raises(InputError, match="only 2 of the 3 runs"):
        judged_tosses([1, 0, 0, 1], 3, fingerprints=early)
    assert judged_tosses([1, 0, 0, 1], 2, fingerprints=early).outcomes["y"].tolist() == [0, 0]
    with pytest.raises(InputError, match="is not a run's code"):
        judged_tosses([1, 0], 1, fingerprints={"data frame": "what?"})


def test_the_codes_never_change_and_a_long_table_gets_a_checksum():
    runs = Runs(np.array([2]), {"dose": np.array([1 / 3])}, {"y": np.array([5.0])})
    digest = hashlib.sha256(b"dose=0.333333;y=5;").digest()
    assert fingerprint(runs) == base64.b32encode(digest).decode().lower()[:5] + "*2"
    long = Runs(np.ones(400, dtype=int), {}, {"y": np.arange(400.0)})
    text = fingerprint(long[:300][::-1])
    assert len(text) < 20
    assert recognise(text, long, 300).tolist() == [1] * 300 + [0] * 100
    with pytest.raises(InputError, match="no longer those that suggested"):
        recognise(text, long[::-1], 300)
