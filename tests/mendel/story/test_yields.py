"""The paper's tables and figures against closed forms and independent calculations."""

import numpy as np
import pytest
from scipy import integrate, stats

from infoyield import Study, load
from infoyield.drafting.new_study import create_study
from infoyield.mendel import story
from infoyield.mendel.story.studies import CLAIMS, START, read, weighted

COUNTS = np.arange(1, 11)
RUINED = 0.3**COUNTS


def h(p):
    return stats.bernoulli(p).entropy() / np.log(2)


def blind(share, weight=0.5):
    """The yield when a true claim shows nothing this often."""
    return h(weight * (1 - share)) - weight * h(share)


def exactly(value):
    return pytest.approx(value, abs=1e-8)


@pytest.fixture(scope="module")
def tables():
    return {table.name: table for table in story.tables()}


@pytest.mark.parametrize(
    ("table", "cross", "bits", "agrees"),
    [
        ("Table 1", "Mouse x Lion", h(0.999), True),
        ("Table 1", "Wh x Wh", 0.5, True),
        ("Table 1", "Wh x Pu", 0.5, False),
        ("Table 1", "Wh x Pu swap", 0, False),
        ("Table 2", "Wh x Pu", 0.999, False),
        *((f"Table {n}", "Wh x Wh", -0.999 * np.log2(0.999), True) for n in range(2, 6)),
        *((f"Table {n}", "Pu x Pu swap", 0, False) for n in range(2, 6)),
        ("Table 3", "Wh x Pu swap", 1, True),
        ("Table 3", "Wh x Pu", 0.999 * h(0.999), False),
        ("Table 4", "Hy x Wh", 0.99998978, True),
        ("Table 4", "Hy x Hy", 0.98454711, True),
        ("Table 4", "Hy x Pu", 0, True),
        ("Table 4", "Wh x Pu swap", h(0.001), False),
        ("Table 5", "Hy x Wh", blind(0.5**20, 0.999), False),
        ("Table 5", "Hy x Hy", blind(0.75**20, 0.999), False),
        ("Section 3.3.1", "Hy x Wh", 1, True),
        ("Section 3.3.2", "Hy x Hy", 1, True),
    ],
)
def test_the_tables(tables, table, cross, bits, agrees):
    (row,) = (row for row in tables[table].rows if row.cross == cross)
    assert (row.computed, row.agrees) == (exactly(bits), agrees)


def test_every_difference_has_a_reason(tables):
    rows = [row for table in tables.values() for row in table.rows]
    assert [row for row in rows if row.agrees == bool(row.reason)] == []


def test_the_weather_restores_the_papers_order(tables):
    for name, relevance in (("Table 1", 0.5), ("Table 2", 0.999)):
        assert tables[name].with_weather == {"Wh x Pu": exactly(relevance * blind(0.3))}


@pytest.mark.parametrize(
    ("claim", "cross", "outcome", "bits"),
    [
        ("heritable", "Wh x Wh", "white", 0.011396),
        ("one_parent", "Wh x Pu swap", "broods_differ", 0.999),
    ],
)
def test_the_papers_other_rule_scales_the_whole_yield(claim, cross, outcome, bits):
    keys = weighted(claim, {**START, "heritable": 0.999, "one_parent": 0.5})
    for hypothesis in keys["hypotheses"].values():
        hypothesis.pop("relevance", None)
    study = Study(**keys, outcomes={outcome: {"relevance": 0.999}})
    assert study.score([{"experiment": cross}]).plans[0].bits == pytest.approx(bits, abs=1e-6)


def test_hybrid_crosses_by_the_number_of_children():
    study, children = Study(**read("transmission")), np.arange(1, 31)
    assert study.curve(experiment="Hy x Wh", replicates=30).bits == exactly(blind(0.5**children))
    bits = study.curve(experiment="Hy x Hy", replicates=30).bits
    assert bits == exactly(blind(0.75**children))
    assert children[np.round(bits, 2) == 0.98].tolist() == [19, 20]


def test_figure_2():
    curves = story.figure2()
    assert curves.without_control == exactly(blind(RUINED))
    assert curves.with_control == exactly(1 - RUINED)


def test_figure_3():
    curves, failures = story.figure3(), np.linspace(0, 1, 11)
    assert curves.without_control == exactly(blind(failures))
    assert curves.with_control == exactly(1 - failures)
    assert curves.control_information == exactly(1 - failures - blind(failures))
    before, peak, after = story.figure3((0.333, 1 / 3, 0.334)).control_information
    assert before < peak > after
    assert peak == exactly(0.20751875)


def test_figure_4():
    curves = story.figure4()
    assert curves.without_control == exactly(np.log2(2 / (1 + RUINED)) / 2)
    assert curves.with_control == exactly([0.5] * 10)


@pytest.mark.parametrize("soil_under_both", [False, True])
@pytest.mark.parametrize(("rival", "outcome"), [(0, 1), (1, 0.5), (1, 1)])
def test_other_readings_of_figure_4(rival, outcome, soil_under_both):
    """The rival's term is dropped, or the whole yield is halved, or all of it counts."""
    keys = read("figure4")
    keys["hypotheses"]["soil"]["relevance"] = rival
    keys["outcomes"]["white"] = {"relevance": outcome}
    if soil_under_both:
        keys["hypotheses"]["heritable"]["predict"]["control_white"] = "bernoulli(bad_soil)"
    curve, share = Study(**keys).curve(), outcome if rival else 0.5
    assert curve.bits == exactly(share * (1 - RUINED * soil_under_both))
    if rival:
        assert curve.without_controls.bits == exactly(share * blind(RUINED))


def test_the_new_trait_is_a_divergence():
    trait = story.new_trait()
    assert trait.divergence == exactly(np.log2(40) - np.log2(2 * np.pi * np.e) / 2)
    assert trait.divergence * np.log(2) == exactly(2.26994092)
    assert (trait.by_paper_rule, trait.no_trait_divergence) == exactly((1.63741625, 0.66432374))
    assert (trait.divergence + trait.no_trait_divergence) / 2 == exactly(1.96957812)


def test_the_planners_yield_for_a_new_trait(tables):
    def term(x):
        density = (stats.norm.cdf(x) - stats.norm.cdf(x - 20)) / 40 + stats.norm.pdf(x, 10) / 2
        return -density * np.log2(density)

    entropy, _ = integrate.quad(term, -7, 27, points=[0, 10, 20])
    expected = entropy - stats.norm.entropy() / np.log(2)
    trait = story.new_trait()
    assert abs(trait.bits - expected) < 3 * trait.error < 0.01
    assert tables["Table 5"].rows[0].computed == exactly(trait.bits)
    rows = [{"experiment": "Pu x Pu self-cross"}]
    (plan,) = Study(**read("more_traits")).score(rows, goal="hypotheses").plans
    assert abs(plan.bits - 0.56659897) < 3 * plan.error < 0.01


def test_ten_generations_of_dilution():
    series = story.dilution()
    assert (series.factors[-1], series.bits) == (30**10, exactly(1))


@pytest.mark.parametrize("carriers", [0.01, 0.05, 1])
def test_how_many_plants_to_self(carriers):
    search = story.plants_to_self(carriers)
    missed = (1 - carriers * (1 - 0.75**20)) ** np.arange(1, 101)
    assert search.found == exactly(1 - missed)
    assert search.bits == exactly(blind(missed))
    assert search.found[0] == exactly(carriers * 0.99682879)


def test_a_users_copy_plans_and_scores_as_it_stands(tmp_path):
    files = create_study(tmp_path, "robomendel")
    studies = [file.parent for file in files if file.name == "study.toml"]
    scored = [folder for folder in studies if (folder / "plans.csv").exists()]
    assert len(scored) == len(CLAIMS)
    for folder in studies:
        assert load(folder).plan().experiments[0].bits > 0
    for folder in scored:
        assert max(plan.bits for plan in load(folder).score(folder / "plans.csv").plans) > 0.01
