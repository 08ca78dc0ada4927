import tomllib

import numpy as np
import pytest

from infoyield import Study
from infoyield.errors import InputError

SOUND = """
factors = { time = [0, 1, 5], dose = [1, 2], strain = ["wild", "mutant"] }
parameters = { k = "uniform(0.1, 1)", p = "dirichlet(1, 1)" }
ode = { along = "time", start.x = "dose", rates.x = "-k*x" }
predict.y = "normal(x, 1)"
"""
MISTAKES = """
ode.rates.x = "-k*xx" | ode.rates.x | Did you mean 'x'
ode.rates.x = "-k*" | ode.rates.x | is not a formula
ode.rates.x = "strain" | ode.rates.x | is text
ode.rates.x = true | ode.rates.x | a formula in quotes
ode.rates.x = "normal(0, 1)" | ode.rates.x | where a number is needed
ode.rates.z = "k*x" | ode.rates.z | no entry under start
ode.rates.z = "k*x"; ode.rates.x = "-z" | ode.rates.z | no entry under start
ode.rates.X = "k*x" | ode.rates.X | no entry under start. Give every state
ode.start.z = 0 | ode.start.z | no entry under rates
ode.start.z = 0; ode.rates.z = "nothing" | ode.rates.z | 'nothing' is not
ode.rate.z = 0 | ode.rate | Did you mean 'rates'
ode = 3; predict.y = "normal(k, 1)" | ode | a table
ode.start.k = 0; ode.rates.k = 0 | ode.rates.k | both a state and a parameter
ode.start.strain = 0; ode.rates.strain = 0 | ode.rates.strain | both a state and a factor
ode.start.y = 0; ode.rates.y = 0 | ode.rates.y | both a state and an outcome
ode.start."a b" = 0; ode.rates."a b" = 0 | ode.rates.'a b' | cannot be used in a formula
ode.along = "tim" | ode.along | Did you mean 'time'
ode.along = "k" | ode.along | not a factor
ode.along = "strain" | ode.along | a factor of labels
ode.along = 1 | ode.along | text in quotes
factors.time = [-1, 2] | ode.along | goes down to -1
ode.start.x = "2*x" | ode.start.x | the state x
ode.start.x = "late"; let.late = "2*time" | ode.start.x | depends on time
cost.run = "1 + x" | cost.run | the state x
allow = "half > 0"; let.half = "x/2" | allow | the state x
parameters.k = "normal(x, 1)" | parameters.k | the state x
nuisance.n = { prior = "normal(x, 1)", per = "run" } | nuisance.n | the state x
outcomes.y.relevance = "x" | outcomes.y.relevance | the state x
goal = "x" | goal | the state x
ode.rates.x = "a"; let = { a = "b*x", b = "a" } | let.a | in terms of itself
ode.rates.x = "k*(time == 2)" | ode.rates | one instant
ode.rates.x = "k*(sin(time) > 0.9999)" | ode.rates | a curved function of time
ode.rates.x = "p[time > 1]" | ode.rates | all the shares of p
hypotheses.h.ode.rates.xx = "-x" | hypotheses.h.ode.rates.xx | Did you mean 'x'
hypotheses.h.ode.along = "never" | hypotheses.h.ode.along | not a factor
hypotheses.h.ode = { start.z = 1, rates.z = "oops" } | hypotheses.h.ode.rates.z | 'oops' is not
"""


def merged(under, over):
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {name: merged(under.get(name), value) for name, value in over.items()}


def study(lines="", **keys):
    written = merged(tomllib.loads(SOUND), tomllib.loads(lines.replace("; ", "\n")))
    return Study(**{"data": []} | written | keys)


@pytest.mark.parametrize("case", MISTAKES.strip().splitlines())
def test_one_mistake_gives_one_message(case):
    lines, place, words = case.split(" | ")
    with pytest.raises(InputError) as caught:
        study(lines)
    (found,) = caught.value.mistakes
    assert found.place == place
    assert words in str(found)


def test_equations_need_a_factor_to_run_along():
    with pytest.raises(InputError, match="ode: 'along' is missing"):
        study(ode={"start": {"x": 1}, "rates": {"x": "-k*x"}})


def test_a_run_before_the_start_is_refused():
    with pytest.raises(InputError, match="time is -2 in a run"):
        study(data=[{"time": -2, "dose": 1, "strain": "wild", "y": 1}]).status()


def test_a_claim_cannot_be_about_a_state():
    with pytest.raises(InputError, match="depends on time"):
        study().test("x == 1")


def test_hypotheses_override_by_name_and_may_have_other_states():
    rivals = study(
        """parameters.k = 0.5
        hypotheses.shared = {}
        hypotheses.rate.ode.rates.x = "-k*x^2"
        hypotheses.start.ode.start.x = 7
        hypotheses.other_time.ode.along = "dose"
        hypotheses.other_time.ode.start.x = 1
        hypotheses.formula.let.x = "dose + time"
        hypotheses.fed.ode = { start.z = 1, rates = { z = "-z", x = "z" } }
        hypotheses.state_for_parameter.ode = { start.k = 0, rates.k = 1 }"""
    )
    found = rivals.predict(time=1.5, dose=2, strain="wild").hypotheses
    assert {name: own["y"].median for name, own in found.items()} == pytest.approx(
        {
            "shared": 2 * np.exp(-0.75),
            "rate": 2 / 2.5,
            "start": 7 * np.exp(-0.75),
            "other_time": np.exp(-1),
            "formula": 3.5,
            "fed": 3 - np.exp(-1.5),
            "state_for_parameter": 2 * np.exp(-(1.5**2) / 2),
        },
        abs=0.002,
    )


def test_a_hypothesis_has_only_the_parameters_of_the_states_that_it_reads():
    unread = study('parameters.q = "normal(0, 1)"; ode.start.z = 0; ode.rates.z = "q*x"')
    assert list(unread.status().hypotheses["model"].parameters) == ["k"]
