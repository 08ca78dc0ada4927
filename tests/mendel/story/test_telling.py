"""The paper's sequence and its wrong turns, on simulated plants."""

import json
from functools import cache

import numpy as np
import pytest

from infoyield.errors import InputError
from infoyield.mendel.garden import garden
from infoyield.mendel.story import sowing, studies, tell

THIRD = {"paper": "Wh x Pu swap", "undilutable": "Hy x Wh", "hybrid": "Hy x Hy"}
told = cache(tell)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("path", THIRD)
def test_every_path_takes_the_papers_crosses_to_transmission(path, seed):
    story = told(path, seed=seed)
    steps = story.steps
    order = ["Wh x Wh", "Wh x Pu", THIRD[path], "Hy x Wh", "Pu x Pu self-cross"]
    assert [step.chosen for step in steps] == order
    assert all(step.yields[step.chosen] == max(step.yields.values()) for step in steps)
    assert [step.ties for step in steps] == [("Wh x Pu",), (), (), (), ()]
    assert [step.alongside for step in steps] == [(), (), (), ("Hy x Hy",), ()]
    assert [step.held for step in steps] == [True, True, False, True, True]
    assert steps[2].yields[THIRD[path]] == pytest.approx(1)
    assert story.beliefs["transmission"] == 0.999


def test_the_story_passes_through_the_papers_tables():
    steps = told("paper", seed=0).steps
    assert [step.paper.name for step in steps] == [f"Table {n}" for n in range(1, 6)]
    assert ["Hy x Hy" in step.yields for step in steps] == [False, False, True, True, True]
    assert steps[4].new_trait.by_paper_rule == pytest.approx(1.63741625)


def test_the_choice_follows_the_study_file(monkeypatch):
    """Once white hardly matters, the question of species comes first."""
    read = studies.read

    def edited(name, **parameters):
        keys = read(name, **parameters)
        if name == "heritable":
            keys["hypotheses"]["heritable"]["relevance"] = 0.5
        return keys

    monkeypatch.setattr(studies, "read", edited)
    first = tell("paper").steps[0]
    assert (first.chosen, first.ties, first.yields["Wh x Wh"]) == ("Wh x Pu", (), 0.25)


def test_the_answers_follow_the_plants(monkeypatch):
    """Where Hy is half white, and reads as white does, Wh x Pu gives white children."""
    monkeypatch.setattr(sowing, "garden", lambda _, seed: garden("incomplete", seed))
    assert sowing.Beds(0).observe("same_species", "Wh x Pu").broods[0].white == 20


def test_the_readings_and_the_weather_are_the_gardens():
    beds = sowing.Beds(0)
    for cross, share in {"Hy x Wh": 1 / 2, "Hy x Hy": 1 / 4}.items():
        broods = [beds.observe("transmission", cross).broods[0] for _ in range(200)]
        readings = np.concatenate([brood.readings for brood in broods])
        white = readings < 5
        assert white.mean() == pytest.approx(share, abs=0.03)
        for own, mean in ((readings[white], 0), (readings[~white], 10)):
            assert (own.mean(), own.std()) == pytest.approx((mean, 1), abs=0.1)
        assert np.mean([brood.ruined > 0 for brood in broods]) == pytest.approx(0.2, abs=0.09)


def test_a_field_without_carriers_refutes_more_traits(monkeypatch):
    monkeypatch.setattr(sowing, "CARRIERS", 0)
    last = tell("paper").steps[-1]
    assert (last.claim, last.held) == ("more_traits", False)
    assert "nothing new" in last.result


def test_the_seed_fixes_the_plants():
    assert tell("hybrid", seed=1) == told("hybrid", seed=1)
    assert told("hybrid", seed=1).steps[2].broods != told("hybrid", seed=2).steps[2].broods


def test_the_story_prints_both_values_and_the_tie():
    story = told("paper", seed=0)
    words = " ".join(str(story).split())
    for phrase in ("Wh x Pu 0.5000 0.09 [1]", "Wh x Wh and Wh x Pu tie", "0.2467", "3.2748"):
        assert phrase in words
    assert json.loads(story.to_json())["steps"][0]["yields"]["Wh x Wh"] == 0.5


def test_a_misspelt_path_gets_a_suggestion():
    with pytest.raises(InputError, match="'hybrid'"):
        tell("hybird")
