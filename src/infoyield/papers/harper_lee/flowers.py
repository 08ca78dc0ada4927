"""Figure 1: one white flower, a white plant, a better model, and what that leaves unexplained."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import special, stats

from infoyield.arrays import Array
from infoyield.display.blocks import Paragraph
from infoyield.measures import divergence, empirical_information, potential_information
from infoyield.papers.parts import Drawing, Section, Value
from infoyield.streams import stream

PURPLE, WHITE = stats.norm(10, 1), stats.norm(0, 1)
WHITE_SHARE = 0.1
FIELD = 2000
PLANTS, WHITE_PLANTS, FLOWERS = 20, 2, 100

_NO_SIGNAL = (
    "The true value is 0, so each figure is the noise of one sample. The paper gives no sample"
    " size, and by the tutorial of the authors' program, darwin, its two figures are in nats."
)
_ONE_FLOWER = (
    "This depends on the shade of that one flower, and the mean also on the number of purple"
    " ones. The paper gives neither."
)
_ONE_BOUND = "Each is a lower bound from its own sample. Ours is one-sided, at 95% confidence."


def mixture(colour: Array) -> Array:
    """The natural-log density of the model that allows white flowers."""
    return np.logaddexp(
        np.log1p(-WHITE_SHARE) + PURPLE.logpdf(colour), np.log(WHITE_SHARE) + WHITE.logpdf(colour)
    )


def limit(truth: Callable[[Array], Array], model: Callable[[Array], Array]) -> float:
    """What Ip tends to: the divergence of two log densities, on a fine grid of colours."""
    colours = np.linspace(-10, 20, 601)
    return divergence(special.softmax(truth(colours)), special.softmax(model(colours)))


def white_flowers() -> Iterator[Section]:
    rng = stream(0, "white flowers")
    field = PURPLE.rvs(FIELD, rng)
    with_one = np.append(field, WHITE.rvs(1, rng))
    white_plant = WHITE.rvs(FLOWERS, rng)
    plant = np.repeat(np.arange(1, PLANTS + 1), FLOWERS)
    fresh = np.where(plant <= WHITE_PLANTS, *(c.rvs(len(plant), rng) for c in (WHITE, PURPLE)))

    calm, alerted, sure = (potential_information(s, PURPLE) for s in (field, with_one, white_plant))
    gained = empirical_information(fresh, mixture, PURPLE).by(plant)[1]
    left = potential_information(fresh, mixture).by(plant)
    at_first, at_last = limit(WHITE.logpdf, PURPLE.logpdf), limit(WHITE.logpdf, mixture)

    def draw(figure: Any) -> None:
        a, b, c, d = figure.subplots(2, 2).flat
        a.plot(with_one[-300:], alerted.terms[-300:], ".")
        a.set(title="A. One white flower", xlabel="colour", ylabel="Ip of each flower, bits")
        _fit(b, "B. Its plant, and the purple model", white_plant, PURPLE.logpdf)
        _fit(c, "C. New flowers, and the mixture", fresh, mixture)
        values, errors = zip(*((own.value, own.error) for own in left.values()), strict=True)
        d.bar(list(left), values, yerr=errors)
        d.set(title="D. What the mixture leaves", xlabel="plant", ylabel="Ip, bits")
        d.set_xticks([1, 5, 10, 15, 20])

    parts = (
        Paragraph(
            "Potential information, Ip, is how much a model has left to explain. Empirical"
            " information, Ie, is how much better a new model predicts than the old. Both are in"
            " bits for each flower. Colour reads 10 for purple and 0 for white, with a standard"
            " deviation of 1. The paper's numbers come from one simulation and ours from another,"
            " so they can match only by luck; the exact limits are the firmer comparison."
        ),
        Drawing(
            f"Simulated. A: the last 300 of {FIELD:,} purple flowers and one white. B: {FLOWERS}"
            f" more from that plant. C and D: {FLOWERS} new flowers from each of {PLANTS} plants,"
            f" of which the first {WHITE_PLANTS} are white; the whiskers are one standard error.",
            draw,
            5.4,
        ),
        Value("A, Ip of purple flowers", "-0.003", calm.value, _NO_SIGNAL, calm.error),
        Value("A, its lower bound", "-0.032", calm.lower_bound(), _NO_SIGNAL, calm.error),
        Value("A, Ip with one white flower", "0.036", alerted.value, _ONE_FLOWER, alerted.error),
        Value("A, that flower's own term", "83", alerted.terms[-1], _ONE_FLOWER),
        Value("B, Ip of the white plant", None, sure.value, error=sure.error),
        Value("B, its lower bound", "68", sure.lower_bound(), _ONE_BOUND, sure.error),
        Value("B, exact limit of Ip", None, at_first),
        Value(
            "C, Ie of the mixture on a white plant",
            "64.6",
            gained.value,
            _bound(at_first - at_last),
            gained.error,
        ),
        Value("C, its exact limit", None, at_first - at_last),
        Value("D, Ip left on a white plant", "3.2", left[1].value, _bound(at_last), left[1].error),
        Value("D, its exact limit", None, at_last),
    )
    yield Section("Figure 1", "the white flowers", parts)


def _bound(exact: float) -> str:
    return (
        "By darwin's tutorial the printed figure is a lower bound from one sample, so it should"
        f" lie somewhat below the exact {exact:.2f}, as it does. Ours estimates the value itself."
    )


def _fit(axes: Any, title: str, sample: Array, model: Callable[[Array], Array]) -> None:
    colours = np.linspace(-4, 14, 181)
    axes.hist(sample, colours[::5], density=True, label="flowers")
    axes.plot(colours, np.exp(model(colours)), label="model")
    axes.set(title=title, xlabel="colour", ylabel="density")
    axes.margins(y=0.3)
    axes.legend(loc="upper center", ncols=2, borderaxespad=0)
