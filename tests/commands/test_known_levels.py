"""Planning for a plate or subject that has results already."""

import csv

import numpy as np
import pytest
from studies import assert_close, bits_between, rows

from infoyield import InputError, Study

SEEN = 8


def study(**keys):
    """At x = 0 a reading shows only the subject's offset, which eight of them have pinned down."""
    return Study(
        factors={"x": [0, 1]},
        parameters={"b": "normal(0, 1)"},
        nuisance={"offset": {"prior": "normal(0, 3)", "per": "subject"}},
        predict={"y": "normal(offset + b*x, 0.5)"},
        data=rows(subject=["Ann"] * SEEN, x=[0] * SEEN, y=np.linspace(0.5, 1.5, SEEN)),
        **keys,
    )


def bits(offset_variance):
    return bits_between(1, 1 / (1 + 1 / (0.25 + offset_variance)))


KNOWN, NEW = bits(1 / (1 / 9 + SEEN / 0.25)), bits(9)


@pytest.mark.parametrize(
    ("fix", "truth", "note"),
    [
        (None, NEW, "on a new subject"),
        ({"subject": "Ann"}, KNOWN, "subject Ann, in the light of its own results"),
        ({"Subject": " Ann", "x": 1}, KNOWN, "subject Ann, in the light of its own results"),
        ({"subject": "Bo"}, NEW, "subject Bo, which has no results yet"),
    ],
)
def test_a_plan_is_for_the_level_that_it_names(fix, truth, note):
    plan = study().plan(fix=fix)
    assert_close(plan.experiments[0], truth, 0.03)
    assert note in " ".join(plan.notes)


def test_a_round_stays_on_the_level_and_its_sheet_says_so(tmp_path):
    plan = study().plan(runs=2, fix={"subject": "Ann"}, sheet=tmp_path / "next.csv")
    assert [run.settings for run in plan.round.runs] == [{"x": 1}] * 2
    with (tmp_path / "next.csv").open(encoding="utf-8-sig") as sheet:
        assert [row["subject"] for row in csv.DictReader(sheet)] == ["Ann"] * 2


def test_a_reports_yield_curve_is_for_the_level_too():
    curve = study().report(fix={"subject": "Ann"}).curves[0]
    assert curve.bits[1] > KNOWN


def test_a_live_trial_is_chosen_for_its_subject_and_told_of_it():
    live = study().live(None)
    assert live.ask().bits == pytest.approx(NEW, abs=0.03)
    trial = live.ask(subject="Ann")
    assert trial.bits == pytest.approx(KNOWN, abs=0.1)
    assert live.ask(subject="Ann") is trial
    live.tell(trial, y=3)
    assert live.status().hypotheses["model"].parameters["b"].sd < 0.5
    assert live.ask(x=0).settings == {"x": 0}
    with pytest.raises(InputError, match="does not name a factor"):
        live.ask(subjct="Ann")


def test_a_level_that_only_the_fit_check_examines_is_kept(tmp_path):
    keys = {"factors": {"x": [0, 1]}, "parameters": {"p": [0.2, 0.8]}, "groups": ["room"]}
    examined = Study(predict={"y": "bernoulli(p)"}, **keys)
    examined.plan(runs=2, fix={"room": "A"}, sheet=tmp_path / "next.csv")
    live = examined.live(tmp_path / "told.csv")
    live.tell(live.ask(room="A"), y=1)
    live.tell(live.ask(room="A"), y=1, Room="B")
    for name, rooms in (("next.csv", ["A", "A"]), ("told.csv", ["A", "B"])):
        with (tmp_path / name).open(encoding="utf-8-sig") as table:
            assert [row["room"] for row in csv.DictReader(table)] == rooms
