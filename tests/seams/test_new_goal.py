"""A goal that the package does not know is one small class, and every command can use it."""

import json

import numpy as np
import pytest
from scipy import special, stats
from studies import assert_close, line, rows, score

from infoyield.model.goals import DrawFunction, Estimand, Goal, Verdict

XS = np.array([-2, -1, 0, 1, 3])


def best_x(hypothesis, draws):
    return XS[(draws["a"][..., None] + draws["b"][..., None] * XS).argmax(axis=-1)]


class BestSetting(Goal):
    """Which x gives the highest mean? No formula of a study can ask that."""

    text = "the best x"
    estimand = Estimand(quantities=(DrawFunction(text, best_x),))

    def verdict(self, belief):
        chance = belief.mode_probability(self.estimand.quantities[0])
        return Verdict(chance >= 0.9, f"One x is the best with a chance of {chance:.1f}.")


def bits_about_the_sign_of_b(x):
    """Given that sign, a reading is skew-normal."""
    sd, z = np.sqrt(1 + x**2 + 0.5**2), np.linspace(-8, 8, 4001)
    rising = stats.norm.cdf(z * x / np.sqrt(sd**2 - x**2))
    entropy = (special.entr(rising) + special.entr(1 - rising)) / np.log(2)
    return 1 - np.trapezoid(stats.norm.pdf(z) * entropy, z)


@pytest.mark.parametrize("x", [0, 1, 3])
def test_it_scores(x):
    assert_close(score(line(), BestSetting(), x=[x]), bits_about_the_sign_of_b(x), 0.02)


def test_it_plans_in_its_own_words():
    plan = line().plan(goal=BestSetting())
    assert plan.experiments[0].settings == {"x": 3}
    assert plan.open_bits == pytest.approx(1, abs=0.01)
    assert (plan.advice, plan.reason) == ("continue", "One x is the best with a chance of 0.5.")
    assert "bits about the best x" in " ".join(str(plan).split())
    written = json.loads(plan.to_json())
    assert written["goal"] == "the best x"
    assert "goal_words" not in written


def test_it_plans_a_round():
    """The ends of the range fix a slope best."""
    chosen = line().plan(goal=BestSetting(), runs=2).round
    assert sorted(run.settings["x"] for run in chosen.runs) == [-2, 3]


def test_it_settles():
    plan = line(data=rows(x=[-2, 3], y=[-2.1, 3.2])).plan(goal=BestSetting())
    assert plan.advice == "settled"
    assert plan.reason.startswith("One x is the best with a chance of 1.0.")


def test_it_ends_simulated_campaigns():
    found = line().simulate(goal=BestSetting(), campaigns=4, max_runs=8, jobs=1)
    assert found.goal == "the best x"
    assert found.strategies["planned"].settled_share >= 0.5
