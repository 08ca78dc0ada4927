"""Section 3.2: how fast the error of an integral falls, and where even points stop helping."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from infoyield.arrays import Array
from infoyield.display.blocks import Paragraph
from infoyield.papers.parts import Drawing, Part, Section, Value, logarithmic
from infoyield.randomness import hammersley
from infoyield.streams import stream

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
