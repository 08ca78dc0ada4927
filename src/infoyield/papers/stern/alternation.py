"""Figure 2: entropy against alternation, beside what people take for random."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from infoyield.arrays import Array
from infoyield.display.blocks import Paragraph
from infoyield.papers.parts import Drawing, Section, Value
from infoyield.randomness import difficulty, sequence_entropy
from infoyield.streams import stream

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
