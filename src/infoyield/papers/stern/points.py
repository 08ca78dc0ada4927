"""Sections 3.1 and 3.2: a generator's planes, the van der Corput table, and Figure 1."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from infoyield.display.blocks import Paragraph
from infoyield.papers.parts import Drawing, Part, Section, Value
from infoyield.randomness import LinearCongruential, discrepancy, hammersley, radical_inverse
from infoyield.streams import stream

PRINTED = ("0.5", "0.21", "0.75", "0.125", "0.625", "0.375", "0.875", "0.0625")
POINTS = 128
TRIPLES = 2000


def lattice() -> Iterator[Section]:
    triples = LinearCongruential(65539, 0, 2**31).random((TRIPLES, 3))
    normal = np.array([9, -6, 1])
    heights = triples @ normal
    length = np.linalg.norm(normal)

    def draw(figure: Any) -> None:
        pairs, edge = figure.subplots(1, 2)
        pairs.plot(*triples.T[:2], ".", markersize=2)
        pairs.set(title="Two at a time", xlabel="first number, x", ylabel="second number, y")
        edge.plot(heights, triples[:, 2], ".", markersize=2)
        edge.set(title="Three, seen edge on", xlabel="9x − 6y + z", ylabel="third number, z")

    parts: tuple[Part, ...] = (
        Paragraph(
            "The paper warns that some statistics of a linear congruential generator are far from"
            " random, and gives no example. Ours is RANDU, which multiplies by 65,539 modulo 2³¹."
            " Its pairs look well scattered, yet all its triples lie on a few parallel planes."
        ),
        Drawing(f"RANDU's first {TRIPLES:,} triples from the seed 1.", draw),
        Value("planes that hold the triples", None, len(np.unique(heights))),
        Value("distance between planes", None, np.diff(np.unique(heights)).min() / length),
    )
    yield Section("Section 3.1", "a generator's lattice planes", parts)


def van_der_corput() -> Iterator[Section]:
    slip = "A misprint. The same row gives 0.01 in binary, which is one quarter."
    values = (
        Value(f"r2({i})", printed, float(radical_inverse(i)), slip if i == 2 else "")
        for i, printed in enumerate(PRINTED, start=1)
    )
    text = Paragraph("Write i in binary, and mirror its digits about the point: that is r2(i).")
    yield Section("Table", "the van der Corput set", (text, *values))


def point_sets() -> Iterator[Section]:
    sets = {
        "pseudo-random": stream(0, "point sets").random((POINTS, 2)),
        "quasi-random": hammersley(POINTS, 2),
    }

    def draw(figure: Any) -> None:
        for axes, (name, points) in zip(figure.subplots(1, 2), sets.items(), strict=True):
            axes.plot(*points.T, ".", clip_on=False)
            axes.set(title=name, xlabel="x", ylabel="y", xlim=(0, 1), ylim=(0, 1), aspect=1)

    parts: tuple[Part, ...] = (
        Paragraph(
            "Random points clump and leave holes; Hammersley's do not. The discrepancy D measures"
            " this. Over all boxes, it is the most by which the number of points in a box departs"
            " from the box's fair share. The paper gives neither its points nor their discrepancy."
        ),
        Drawing(f"{POINTS} points from NumPy's generator, and Hammersley's {POINTS}.", draw, 3.5),
        *(
            Value(f"D of the {name} points", None, POINTS * discrepancy(points))
            for name, points in sets.items()
        ),
    )
    yield Section("Figure 1", "pseudo-random and quasi-random points", parts)
