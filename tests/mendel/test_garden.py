"""The garden against Mendel's ratios, and the robot's likelihoods against the garden."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from infoyield.mendel.garden import agrees, garden
from infoyield.mendel.genetics import SOIL, Cross, Locus, Parent, Pathway
from infoyield.mendel.robot.maps import maps
from infoyield.mendel.robot.records import Records, SelfedSeed


def selfed(plot, lines):
    hybrid = Parent(lines, plot.founders[0].looks)
    return Cross(hybrid, hybrid)


def grown(plot, cross, count):
    while not (children := plot.sow(cross, count)):
        pass
    return children


@pytest.mark.parametrize(
    ("name", "lines", "ratio"),
    [
        ("dominance", (0, 1), {"purple": 3, "white": 1}),
        ("incomplete", (0, 1), {"purple": 1, "half white": 2, "white": 1}),
        ("complementation", (1, 2), {"purple": 9, "white": 7}),
        ("epistasis", (1, 2), {"purple": 9, "red": 3, "white": 4}),
    ],
)
def test_the_classic_ratios(name, lines, ratio):
    plot = garden(name, 0)
    seen = Counter(looks[0] for looks in grown(plot, selfed(plot, lines), 3200))
    assert seen.keys() == ratio.keys()
    expected = 3200 * np.array(list(ratio.values())) / sum(ratio.values())
    assert stats.chisquare([seen[look] for look in ratio], expected).pvalue > 0.001


def test_crossovers_follow_haldanes_map():
    plot = garden("linkage", 0)
    cross = Cross(selfed(plot, (0, 1)).mother, plot.founders[1])
    children = grown(plot, cross, 4000)
    crossed = sum((flower == "white") != (stem == "dwarf") for flower, _, stem, *_ in children)
    assert stats.binomtest(crossed, 4000, (1 - np.exp(-0.7)) / 2).pvalue > 0.001


def test_random_gardens_have_the_stated_chances():
    truths = [garden("random", seed).truth for seed in range(800)]
    loci = np.array([len(truth.loci) for truth in truths])
    links = sum(len(truth.loci) - len(truth.chromosomes) for truth in truths)
    shared = sum(len(truth.loci) - len(truth.pathways) for truth in truths)
    halves = sum(locus.half is not None for truth in truths for _, locus in truth.loci)
    soils = sum(SOIL in truth.others.values() for truth in truths)
    later = int((loci - 1).sum())
    assert stats.chisquare(np.bincount(loci)[1:]).pvalue > 0.001
    for count, tries, chance in (
        (links, later, 0.4),
        (shared, later, 0.3),
        (halves, int(loci.sum()), 0.25),
        (soils, 800, 0.25),
    ):
        assert stats.binomtest(count, tries, chance).pvalue > 0.001


def test_the_likelihood_of_a_backcross():
    plot = garden("independent", 0)
    records, cross = Records(plot.founders), Cross(selfed(plot, (0, 1)).mother, plot.founders[1])
    rest = plot.founders[0].looks[2:]
    records.add(cross, [("purple", "round", *rest)] * 5)
    pathways = dict(enumerate(plot.truth.pathways.values()))
    records.log_likelihoods(pathways)
    records.add(cross, [("purple", "wrinkled", *rest)] * 2)
    crossed = (1 - np.exp(-maps(2).distances[:, 0, 1] / 50)) / 2
    expected = 5 * np.log((1 - crossed) / 2) + 2 * np.log(crossed / 2)
    assert records.log_likelihoods(pathways) == pytest.approx(expected, abs=0.03)


def test_the_judge_forgives_names_but_not_substance():
    truth = garden("linkage", 0).truth
    assert agrees(replace(truth, chromosomes=(((2, 0), (1, 30), (0, 36)),)), truth)
    assert not agrees(replace(truth, chromosomes=(((0, 0), (1, 23), (2, 46)),)), truth)
    assert not agrees(replace(truth, chromosomes=(((0, 0), (1, 12)), ((2, 0),))), truth)
    assert not agrees(replace(truth, others=dict.fromkeys(truth.others, SOIL)), truth)
    truth = garden("incomplete", 0).truth
    mirrored = Pathway("white", (Locus("purple", "half white", (1, 0)),))
    assert agrees(replace(truth, pathways={"flower": mirrored}), truth)
    truth = garden("epistasis", 0).truth
    unmasked = replace(truth.pathways["flower"], loci=truth.pathways["flower"].loci[::-1])
    assert not agrees(replace(truth, pathways={"flower": unmasked}), truth)


def test_selfing_the_purple_children_of_a_hybrid_gives_one_white_in_six():
    plot = garden("dominance", 0)
    purple = Parent((), plot.founders[0].looks, selfed(plot, (0, 1)))
    selfing = SelfedSeed({0: plot.truth.pathways["flower"]}, purple)
    white = np.array([selfing.looks.index(("white",))])
    assert selfing.chances(slice(None), white) == pytest.approx(1 / 6)
    grown(plot, purple.origin, 4000)
    count = sum(looks[0] == "white" for looks in grown(plot, Cross(purple, purple), 2500))
    assert stats.binomtest(count, 2500, 1 / 6).pvalue > 0.001


def test_progeny_tests_of_linked_loci_match_the_garden():
    plot = garden("linkage", 0)
    parent = Parent((), plot.founders[0].looks, selfed(plot, (0, 1)))
    selfing = SelfedSeed(dict(enumerate(plot.truth.pathways.values())), parent)
    nearest = np.abs(maps(3).distances[:, 0] - [0, 12, 36]).sum(axis=1).argmin()
    chances = selfing.chances(nearest[None], np.arange(8))[0].astype(float)
    grown(plot, parent.origin, 5000)
    seen = Counter(looks[:3] for looks in grown(plot, Cross(parent, parent), 2500))
    counts = [seen[looks] for looks in selfing.looks]
    assert stats.chisquare(counts, 2500 * chances / chances.sum()).pvalue > 0.001
