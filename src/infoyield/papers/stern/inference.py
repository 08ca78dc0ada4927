"""Maximum entropy, and what posteriors tend to.

- Section 4.4: Bregman's algorithm converging on the distribution with the most entropy.
- Sections 4.5 and 4.6: posteriors forget their priors, and settle even under a wrong model.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special, stats

from infoyield.arrays import Array
from infoyield.display.blocks import Paragraph
from infoyield.measures import divergence, maxent
from infoyield.papers.parts import Drawing, Part, Section, Value, logarithmic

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


PRIORS = {"flat": 1.0, "Jeffreys": 0.5, "Haldane": 0.0}
"""Both parameters of a beta distribution."""
COUNTS = ((3, 10), (12, 40), (60, 200))
TRUTH = 0.6
ALLOWED = np.array([0.2, 0.5, 0.8])


def posteriors() -> Iterator[Section]:
    yield _three_priors()
    yield _wrong_model()


def _three_priors() -> Section:
    found = {
        (heads, tosses): {n: stats.beta(heads + a, tosses - heads + a) for n, a in PRIORS.items()}
        for heads, tosses in COUNTS
    }

    def draw(figure: Any) -> None:
        panels, rates = figure.subplots(1, 3), np.linspace(0.001, 0.999, 300)
        for axes, ((heads, tosses), own) in zip(panels, found.items(), strict=True):
            for (name, posterior), style in zip(own.items(), ("-", "--", ":"), strict=True):
                axes.plot(rates, posterior.pdf(rates), style, label=name)
            axes.set(title=f"{heads} heads in {tosses}", xlabel="chance of heads")
        panels[0].set_ylabel("posterior density")
        panels[-1].legend(handlelength=1.2, borderaxespad=0)

    parts: tuple[Part, ...] = (
        Paragraph(
            "Three priors each claim to know nothing about a coin. The paper holds that the choice"
            " rarely matters, and gives no example. In ours it fades as the tosses mount up."
            " Haldane's is the prior that the paper calls maxent."
        ),
        Drawing("Exact posteriors, when three tosses in ten are heads.", draw, 2.8),
        *(
            Value(f"posterior mean, {heads} in {tosses}, {name}", None, posterior.mean())
            for heads, tosses in (COUNTS[0], COUNTS[-1])
            for name, posterior in found[heads, tosses].items()
        ),
    )
    return Section("Section 4.5", "three priors converge", parts)


def _wrong_model() -> Section:
    tosses = np.arange(0, 101, 5)
    logs = stats.binom.logpmf(np.round(TRUTH * tosses), tosses, ALLOWED[:, None])
    beliefs = special.softmax(logs, axis=0)

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        axes.plot(tosses, beliefs.T, "o-", label=[f"chance of heads {rate}" for rate in ALLOWED])
        axes.set(xlabel="tosses", ylabel="posterior probability")
        axes.legend()

    parts: tuple[Part, ...] = (
        Paragraph(
            f"This coin shows heads with chance {TRUTH}, which the model does not allow. As the"
            " paper's theorem says, belief still settles: on the allowed value that diverges least"
            " from the truth. So a confident posterior does not show that a model is right."
        ),
        Drawing("Exact posteriors from equal priors, when six tosses in ten are heads.", draw),
        *(
            Value(f"divergence of {r}, bits", None, divergence([TRUTH, 1 - TRUTH], [r, 1 - r]))
            for r in ALLOWED
        ),
        Value(f"probability of {ALLOWED[1]} after {tosses[-1]} tosses", None, beliefs[1, -1]),
    )
    return Section("Section 4.6", "convergence under a wrong model", parts)
