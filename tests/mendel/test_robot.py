import pytest

from infoyield import InputError
from infoyield.mendel.discovery import discover
from infoyield.mendel.garden import NAMES


@pytest.mark.parametrize("name", NAMES)
def test_each_named_garden_is_solved(name):
    found = discover(name, seed=0)
    assert found.solved
    assert found.theory.traits == found.truth.traits
    assert found.plants == sum(bed.seeds for page in found.pages for bed in page.beds)


def test_it_starts_from_like_begets_like_and_is_surprised():
    pages = discover("dominance", seed=0).pages
    assert not pages[0].theory.genes
    assert any("flower" in page.surprises for page in pages)


def test_it_sows_a_cross_for_the_sake_of_a_later_one():
    pages = (page for seed in range(12) for page in discover("random", seed=seed).pages)
    beds = (bed for page in pages for bed in page.beds)
    assert any(bed.enables for bed in beds)


def test_chance_needs_more_plants():
    planned, by_chance = (
        sum(discover("independent", seed=seed, strategy=strategy).plants for seed in range(3))
        for strategy in ("planned", "random")
    )
    assert planned < by_chance


def test_an_unknown_garden_is_a_mistake():
    with pytest.raises(InputError, match="linkage"):
        discover("linked")
