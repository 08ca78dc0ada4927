"""Section 4.4: Bregman's algorithm converging on the distribution with the most entropy."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from infoyield.arrays import Array
from infoyield.display.blocks import Paragraph
from infoyield.measures import divergence, maxent
from infoyield.papers.parts import Drawing, Section, Value, logarithmic

FACES = np.arange(1, 7)
TARGETS = (4.5, 22)
ROWS = np.array([FACES, FACES**2])
SWEEPS = 100


def bregman() -> Iterator[Section]:
    newton, cyclic = maxent(ROWS, TARGETS), maxent(ROWS, TARGETS, method="bregman")

    def draw(figure: Any) -> None:
        answer, approach = figure.subplots(1, 2)
        answer.bar(FACES, cyclic.p)
        answer.set(xlabel="face", ylabel="probability", xticks=FACES)
        approach.plot([divergence(newton.p, p) for p in _sweeps()])
        approach.set(xlabel="sweeps", ylabel="divergence from the answer, bits")
        logarithmic(approach.yaxis)

    parts = (
        Paragraph(
            "The algorithm meets one constraint at a time, and sweeps through them until all hold"
            " together. The paper gives no example. Ours is a die whose throws average 4.5, and"
            " whose squared throws average 22. Newton's method solves it too, as a check."
        ),
        Drawing(f"The die with the most entropy, and the first {SWEEPS} sweeps towards it.", draw),
        Value("chance of a six, by Bregman's method", None, cyclic.p[-1]),
        Value("chance of a six, by Newton's method", None, newton.p[-1]),
        Value("Bregman's sweeps", None, cyclic.iterations),
        Value("Newton's steps", None, newton.iterations),
    )
    yield Section("Section 4.4", "Bregman's algorithm", parts)


def _sweeps() -> Iterator[Array]:
    """Each step is itself a MaxEnt problem: one constraint, with the last step as its prior."""
    p = np.full(len(FACES), 1 / len(FACES))
    yield p
    for _ in range(SWEEPS):
        for row, target in zip(ROWS, TARGETS, strict=True):
            p = maxent(row, target, prior=p).p
        yield p
