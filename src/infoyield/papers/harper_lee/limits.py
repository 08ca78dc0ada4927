"""The paper's two claims of convergence, which it argues and does not illustrate."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from infoyield.display.blocks import Paragraph
from infoyield.measures import empirical_information, mutual_information, potential_information
from infoyield.papers.harper_lee.flowers import PURPLE, WHITE, WHITE_SHARE, limit, mixture
from infoyield.papers.parts import Drawing, Part, Section, Value, logarithmic
from infoyield.planning import expected_information
from infoyield.streams import stream

SIZES = np.array([30, 100, 300, 1000, 3000, 10_000, 30_000])
CASES = np.array([1, 3, 10, *SIZES])
HISTORIES = 20
FREQUENCIES = np.array([0.7, 0.2, 0.1])
LIKELIHOOD = np.array([[1, 0], [0.5, 0.5], [0, 1]])
"""Of a purple and a white child, from a white plant crossed with a purple, a hybrid or a white."""


def limits() -> Iterator[Section]:
    yield _growing_sample()
    yield _learnt_weights()


def _growing_sample() -> Section:
    rng = stream(0, "growing sample")
    white = rng.random(SIZES[-1]) < WHITE_SHARE
    field = np.where(white, WHITE.rvs(len(white), rng), PURPLE.rvs(len(white), rng))
    gain = limit(mixture, PURPLE.logpdf)
    curves = {
        "Ie of the mixture": (
            [empirical_information(field[:n], mixture, PURPLE) for n in SIZES],
            gain,
        ),
        "Ip of the purple model": ([potential_information(field[:n], PURPLE) for n in SIZES], gain),
        "Ip of the mixture": ([potential_information(field[:n], mixture) for n in SIZES], 0.0),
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
