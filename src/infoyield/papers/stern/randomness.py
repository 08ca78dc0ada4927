"""Pseudo-random, quasi-random and seemingly random numbers.

- Sections 3.1 and 3.2: a generator's planes, the van der Corput table, and Figure 1.
- Section 3.2: how fast the error of an integral falls, and where even points stop helping.
- Figure 2: entropy against alternation, beside what people take for random.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from infoyield.arrays import Array
from infoyield.display.blocks import Paragraph
from infoyield.papers.parts import Drawing, Part, Section, Value, logarithmic
from infoyield.randomness import (
    LinearCongruential,
    difficulty,
    discrepancy,
    hammersley,
    radical_inverse,
    sequence_entropy,
)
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


SIZES = 2 ** np.arange(4, 13, 2)
REPEATS = 200
KINDS = ("pseudo-random", "quasi-random")


class Integral(NamedTuple):
    dimensions: int
    function: Callable[[Array], Array]
    exact: float


INTEGRALS = {
    "smooth": Integral(2, lambda x: np.exp(x.sum(axis=1)), (math.e - 1) ** 2),
    "a jump": Integral(2, lambda x: (x**2).sum(axis=1) < 1, math.pi / 4),
    "30 dimensions": Integral(
        30, lambda x: np.cos(2 * x.sum(axis=1)), math.cos(30) * math.sin(1) ** 30
    ),
}


def integration() -> Iterator[Section]:
    squares = {name: _squared_errors(integral) for name, integral in INTEGRALS.items()}

    def draw(figure: Any) -> None:
        panels = figure.subplots(1, 3, sharey=True)
        for axes, (name, found) in zip(panels, squares.items(), strict=True):
            axes.plot(SIZES, np.sqrt(found.mean(axis=-1)).T, "o-", label=KINDS)
            axes.set(title=name, xlabel="points, n")
            logarithmic(axes.xaxis, axes.yaxis)
        panels[0].set_ylabel("root mean square error")
        panels[-1].legend(loc="lower left")

    parts: list[Part] = [
        Paragraph(
            "The paper says that the error of a mean over n random points falls as n to the power"
            " −0.5, and over quasi-random points almost as n to the power −1, unless the function"
            " jumps or has many dimensions. It shows no example. Ours are exp(x + y), the area of a"
            " quarter circle, and the cosine of twice the sum of 30 coordinates."
        ),
        Drawing(
            f"Simulated, {REPEATS} times for each n. Hammersley's points are moved each time by one"
            " random shift, wrapping round at the edges.",
            draw,
        ),
    ]
    for name, found in squares.items():
        for kind, printed, own in zip(KINDS, ("-0.5", None), found, strict=True):
            power, error = _power(own)
            parts.append(Value(f"power of n, {name}, {kind}", printed, power, error=error))
    yield Section("Section 3.2", "the error of integration", parts)


def _squared_errors(integral: Integral) -> Array:
    """[kind of points, size, repeat]"""
    rng = stream(0, "integration")
    means = np.empty((len(KINDS), len(SIZES), REPEATS))
    for place, size in enumerate(SIZES):
        even = hammersley(int(size), integral.dimensions)
        for repeat in range(REPEATS):
            shifted = even + rng.random(integral.dimensions)
            for kind, points in enumerate((rng.random(even.shape), shifted - (shifted >= 1))):
                means[kind, place, repeat] = integral.function(points).mean()
    return (means - integral.exact) ** 2


def _power(squares: Array) -> tuple[float, float]:
    """The least-squares slope of log error on log n, and its standard error."""
    centred = np.log(SIZES) - np.log(SIZES).mean()
    weights = centred / (centred @ centred) / 2
    means = squares.mean(axis=1)
    spreads = squares.std(axis=1, ddof=1) / means / math.sqrt(REPEATS)
    return float(weights @ np.log(means)), float(np.linalg.norm(weights * spreads))


LENGTH = 21
SWITCHES = np.arange(2, LENGTH, 2)
STRINGS = 300
PERCEIVED_PEAK = 0.6
"""From Falk and Konold (1997), the source of the paper's figure."""


def perceived_randomness() -> Iterator[Section]:
    rates = SWITCHES / (LENGTH - 1)
    strings = [_strings(int(switches)) for switches in SWITCHES]
    entropies = np.array([[sequence_entropy(s, 2) for s in own] for own in strings]).mean(axis=1)
    efforts = np.array([[difficulty(s) for s in own] for own in strings]).mean(axis=1)

    def draw(figure: Any) -> None:
        curves = {"entropy H2, bits": entropies, "difficulty": efforts}
        for axes, (name, curve) in zip(figure.subplots(1, 2), curves.items(), strict=True):
            axes.plot(rates, curve, "o-")
            axes.axvline(PERCEIVED_PEAK, color="C1", linestyle="--")
            axes.set(xlabel="alternation", ylabel=name, xlim=(0, 1.05), ylim=(0, None))
            axes.text(0.58, 0.05, "looks most\nrandom", color="C1", ha="right", va="bottom")

    parts = (
        Paragraph(
            "Alternation is how often a symbol differs from the one before. The paper sets entropy"
            " beside people's ratings of randomness, from Falk and Konold (Psychological Review,"
            " 1997). Ratings cannot be recomputed, so the dashed line marks only their published"
            f" peak, near {PERCEIVED_PEAK}. Difficulty is those authors' measure of the effort of"
            " describing a string: 1 for each constant piece and 2 for each alternating one."
        ),
        Drawing(
            f"Means of {STRINGS} simulated strings at each alternation. Each has {LENGTH} symbols,"
            " split as evenly as can be between two kinds.",
            draw,
        ),
        Value("alternation with the most entropy", None, rates[entropies.argmax()]),
        Value("alternation with the most difficulty", None, rates[efforts.argmax()]),
    )
    yield Section("Figure 2", "entropy and apparent randomness", parts)


def _strings(switches: int) -> Array:
    """Evenly split strings with this many switches, all equally likely."""
    gaps = np.tile(np.arange(LENGTH - 1) < switches, (20 * STRINGS, 1))
    shuffled = stream(0, "alternation", switches).permuted(gaps, axis=1)
    strings = np.pad(shuffled.cumsum(axis=1) % 2, ((0, 0), (1, 0)))
    return strings[np.abs(2 * strings.sum(axis=1) - LENGTH) == 1][:STRINGS]
