"""The paper's empirical measures.

Figure 1 has one white flower, a white plant, a better model, and what that leaves unexplained. Then
come the two claims of convergence, which the paper argues and does not illustrate.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import special, stats

from infoyield.arrays import Array
from infoyield.display.blocks import Paragraph
from infoyield.measures import (
    divergence,
    empirical_information,
    mutual_information,
    potential_information,
)
from infoyield.papers.parts import Drawing, Part, Section, Value, logarithmic
from infoyield.planning import expected_information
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

SIZES = np.array([30, 100, 300, 1000, 3000, 10_000, 30_000])
CASES = np.array([1, 3, 10, *SIZES])
HISTORIES = 20
FREQUENCIES = np.array([0.7, 0.2, 0.1])
LIKELIHOOD = np.array([[1, 0], [0.5, 0.5], [0, 1]])
"""Of a purple and a white child, from a white plant crossed with a purple, a hybrid or a white."""


def white_flowers() -> Iterator[Section]:
    rng = stream(0, "white flowers")
    field = PURPLE.rvs(FIELD, rng)
    with_one = np.append(field, WHITE.rvs(1, rng))
    white_plant = WHITE.rvs(FLOWERS, rng)
    plant = np.repeat(np.arange(1, PLANTS + 1), FLOWERS)
    fresh = np.where(plant <= WHITE_PLANTS, *(c.rvs(len(plant), rng) for c in (WHITE, PURPLE)))

    calm, alerted, sure = (potential_information(s, PURPLE) for s in (field, with_one, white_plant))
    gained = empirical_information(fresh, _mixture, PURPLE).by(plant)[1]
    left = potential_information(fresh, _mixture).by(plant)
    at_first, at_last = _limit(WHITE.logpdf, PURPLE.logpdf), _limit(WHITE.logpdf, _mixture)

    def draw(figure: Any) -> None:
        a, b, c, d = figure.subplots(2, 2).flat
        a.plot(with_one[-300:], alerted.terms[-300:], ".")
        a.set(title="A. One white flower", xlabel="colour", ylabel="Ip of each flower, bits")
        _fit(b, "B. Its plant, and the purple model", white_plant, PURPLE.logpdf)
        _fit(c, "C. New flowers, and the mixture", fresh, _mixture)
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


def limits() -> Iterator[Section]:
    yield _growing_sample()
    yield _learnt_weights()


def _mixture(colour: Array) -> Array:
    """The natural-log density of the model that allows white flowers."""
    return np.logaddexp(
        np.log1p(-WHITE_SHARE) + PURPLE.logpdf(colour), np.log(WHITE_SHARE) + WHITE.logpdf(colour)
    )


def _limit(truth: Callable[[Array], Array], model: Callable[[Array], Array]) -> float:
    """What Ip tends to: the divergence of two log densities, on a fine grid of colours."""
    colours = np.linspace(-10, 20, 601)
    return divergence(special.softmax(truth(colours)), special.softmax(model(colours)))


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


def _growing_sample() -> Section:
    rng = stream(0, "growing sample")
    white = rng.random(SIZES[-1]) < WHITE_SHARE
    field = np.where(white, WHITE.rvs(len(white), rng), PURPLE.rvs(len(white), rng))
    gain = _limit(_mixture, PURPLE.logpdf)
    curves = {
        "Ie of the mixture": (
            [empirical_information(field[:n], _mixture, PURPLE) for n in SIZES],
            gain,
        ),
        "Ip of the purple model": ([potential_information(field[:n], PURPLE) for n in SIZES], gain),
        "Ip of the mixture": ([potential_information(field[:n], _mixture) for n in SIZES], 0.0),
    }

    def draw(figure: Any) -> None:
        for axes, (name, (found, exact)) in zip(figure.subplots(1, 3), curves.items(), strict=True):
            axes.errorbar(SIZES, [e.value for e in found], [e.error for e in found], fmt="o-")
            axes.axhline(exact, color="C1", linestyle="--")
            axes.set(title=name, xlabel="flowers", ylabel="bits")
            logarithmic(axes.xaxis)

    parts: tuple[Part, ...] = (
        Paragraph(
            "Ie and Ip are means over a sample, so they should settle as it grows. In this field"
            " one flower in ten is white. The mixture is then the truth: it gains all that the"
            " purple model left, and leaves nothing."
        ),
        Drawing("One simulated field, with standard errors. The limits are dashed.", draw, 2.8),
        *(
            Value(f"{name}, {SIZES[-1]:,} flowers", None, found[-1].value, error=found[-1].error)
            for name, (found, _) in curves.items()
        ),
        Value("exact limit of the first two", None, gain),
    )
    return Section("Sections 2.1 and 2.3.1", "Ie and Ip approach their limits", parts)


def _learnt_weights() -> Section:
    steps = np.diff(CASES, prepend=0)
    seen = stream(0, "weights").multinomial(steps, FREQUENCIES, (HISTORIES, len(steps))).cumsum(1)
    weights = (seen + 1) / (CASES[:, None] + len(FREQUENCIES))
    yields = np.array([[expected_information(w, LIKELIHOOD) for w in own] for own in weights])
    exact = mutual_information(FREQUENCIES[:, None] * LIKELIHOOD)

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        axes.plot(CASES, yields.T, color="C0", alpha=0.4, linewidth=1)[0].set_label("E(Ip)")
        axes.axhline(exact, color="C1", linestyle="--", label="true mutual information")
        axes.set(xlabel="plants from which the weights were learnt", ylabel="bits")
        axes.legend()
        logarithmic(axes.xaxis)

    error = float(yields[:, -1].std(ddof=1) / np.sqrt(HISTORIES))
    parts: tuple[Part, ...] = (
        Paragraph(
            "The expected yield of an experiment, E(Ip), rests on the planner's own weights. As"
            " they approach the true frequencies, it should approach the true mutual information."
            " In our example 70% of plants are pure purple, 20% hybrid and 10% white, and the"
            " experiment grows one child of a cross with a white plant. The weights are the counts"
            " of each kind so far, plus one."
        ),
        Drawing(f"{HISTORIES} simulated histories.", draw),
        Value(f"mean E(Ip) after {CASES[-1]:,} plants", None, yields[:, -1].mean(), error=error),
        Value("true mutual information", None, exact),
    )
    return Section("Section 2.3.5", "E(Ip) approaches the mutual information", parts)
