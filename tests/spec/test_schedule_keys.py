"""Mistakes in doses, events and pre-equilibration, and the size that equations may have."""

import re
import tomllib

import pytest

from infoyield import Study
from infoyield.errors import InputError
from infoyield.report.methods import definitions

STUDY = """
factors = { time = [1, 2], u = [1, 2], strain = ["wild", "mutant"] }
parameters = { k = 0.5 }
predict = { y = "normal(x, 0.001)" }

[ode]
along = "time"
start = { x = "u", spare = 0 }
rates = { x = "-k*x*(strain == 'wild')", spare = "x" }
"""


def study(lines, text=STUDY):
    return Study(**tomllib.loads(text + lines))


def median(study, hypothesis="model", **settings):
    return study.predict(**settings).hypotheses[hypothesis]["y"].median


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ('doses = [{ to = "xx", amount = 1 }]', "ode.doses.1.to: 'xx' is not a state. Did you"),
        ('doses = [{ to = "x", amount = 1 }, { to = "x" }]', "ode.doses.2: 'amount' is missing"),
        ('doses = [{ to = "x", amount = 1, evry = 2 }]', "doses.1.evry: there is no key 'evry'"),
        ('doses = { to = "x", amount = 1 }', "no key 'amount' for doses that come from tables"),
        ("doses = [5]", "ode.doses.1: 5 cannot stand here. Write them as doses = [{"),
        ('doses = [{ to = "x", amount = "w" }]', "doses.1.amount: 'w' is not a factor"),
        ('doses = [{ to = "x", amount = "x" }]', "doses.1.amount: 'x' depends on the state x"),
        ('doses = [{ to = "x", amount = 1, at = "time" }]', "doses.1.at: 'time' depends on time"),
        ('doses = [{ to = "x", amount = 1, over = -2 }]', "doses.1.over: -2 cannot stand here"),
        ('doses = [{ to = "x", amount = 1, times = 3 }]', "repeated, but with no time in between"),
        ('doses = [{ to = "x", amount = 1, every = 1, times = 2.5 }]', "Write a whole number"),
        ("events = [{ set = { x = 1 } }]", "ode.events.1: an event needs either 'at' or 'when'"),
        ("events = [{ at = 1 }]", "ode.events.1: 'set' is missing"),
        ("events = { at = 1 }", "Write them as events = [{"),
        ("events = [{ at = 1, set = { k = 1 } }]", "events.1.set.k: 'k' is not a state. Only a"),
        ('events = [{ when = "x > 1", every = 2, set = { x = 1 } }]', "has no repeats"),
        ('events = [{ when = "time == 1", set = { x = 1 } }]', "tests time with =="),
        ("equilibrate = { with = { x = 1 } }", "ode.equilibrate.with.x: x is a state"),
        ("equilibrate = { with = { kk = 1 } }", "'kk' is not a factor, a parameter or a let"),
        ("equilibrate = { with = { strain = 1 } }", "is not of the same kind as strain"),
        ("equilibrate = { with = { strain = \"'wilt'\" } }", "strain is never 'wilt'"),
        ("equilibrate = { width = { k = 1 } }", "Did you mean 'with'?"),
    ],
)
def test_a_mistake_is_named_with_its_place(lines, words):
    with pytest.raises(InputError, match=re.escape(words)):
        study(lines)


@pytest.mark.parametrize("levels", ["time = [1, -inf], u = [1]", "time = [1], u = [1, inf]"])
def test_only_the_time_may_be_inf(levels):
    with pytest.raises(InputError, match="inf cannot stand here"):
        study("", STUDY.replace("time = [1, 2], u = [1, 2]", levels))


def test_a_label_may_be_another_before_the_start():
    own = study("equilibrate = { with = { strain = \"'wild'\" } }")
    assert median(own, time=1, u=2, strain="mutant") == pytest.approx(0, abs=1e-6)


def test_a_hypothesis_replaces_the_shared_doses_and_unused_states_need_none():
    own = study(
        """doses = [{ to = "x", amount = 3 }, { to = "spare", amount = 1 }]
        [hypotheses]
        shared = {}
        other = { ode = { doses = [{ to = "x", amount = 7 }] } }
        none = { ode = { doses = [] } }"""
    )
    found = [median(own, n, time=1, u=1, strain="mutant") for n in ("shared", "other", "none")]
    assert found == pytest.approx([4, 8, 1], abs=1e-6)


def test_the_report_lists_the_schedule_among_the_formulas():
    lines = 'doses = [{ to = "x", amount = "u" }]\nevents = [{ at = 1, set = { x = "x/2" } }]'
    listed = {one.name: one.text for one in definitions(tomllib.loads(STUDY + lines))}
    assert listed["dose 1"] == "to = x; amount = u"
    assert listed["event 1"] == "at = 1; set (x = x/2)"


def test_a_study_may_have_200_states_and_1000_reactions():
    flows = {f"v{n}": f"k{n}*s{n % 200}" for n in range(1000)}
    out = [" + ".join(f"v{n}" for n in range(state, 1000, 200)) for state in range(200)]
    rates = {f"s{n}": f"{out[n - 1]} - ({out[n]})" for n in range(200)}
    own = Study(
        factors={"time": [1, 2]},
        parameters={f"k{n}": 0.2 for n in range(1000)},
        let=flows,
        ode={"along": "time", "start": dict.fromkeys(rates, 1) | {"s0": 2}, "rates": rates},
        predict={"y": "normal(s2, 0.01)"},
    )
    lets = own.model.hypotheses[0].prior.lets
    assert lets.keys() == {*flows, *rates}
    assert {f"k{n}" for n in range(1000)} < set(lets["s2"].names)
