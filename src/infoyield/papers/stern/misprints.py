"""Formulas that are misprinted, each worked as printed and as meant on one small case."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import integrate, special, stats

from infoyield.arrays import Array
from infoyield.display.blocks import Paragraph
from infoyield.measures import (
    divergence,
    fisher_information,
    maxent_distribution,
    normal_approximation,
    zellner_gain,
)
from infoyield.papers.parts import Section, Value
from infoyield.randomness import hammersley, radical_inverse, sequence_entropy


def misprints() -> Iterator[Section]:
    text = Paragraph(
        "The paper prints these as formulas, not as numbers. Here “printed” is what the formula"
        " gives, taken as it stands, on a case of our choosing; “computed” is the quantity that it"
        " is meant to give, with derivatives and integrals good to about four digits. Each name"
        " starts with the paper's section."
    )
    values = (*_sequences(), *_distributions(), *_multinomial(), *_asymptotics())
    yield Section("Formulas", "misprints that change a result", (text, *values))


def _case(name: str, as_printed: float, computed: float, reason: str) -> Value:
    return Value(name, f"{as_printed:.4f}", computed, reason)


def _sequences() -> Iterator[Value]:
    yield _case(
        "3.2, points in a Hammersley set of 8",
        len(range(1, 8)),
        len(hammersley(8, 2)),
        "The index is printed as running from 1 to n − 1. It must start at 0.",
    )
    digits = math.floor(math.log(243) / math.log(3)) + 1
    yield _case(
        "3.2, r3(243) by the printed program",
        sum(243 // 3**place % 3 / 3 ** (place + 1) for place in range(digits)),
        float(radical_inverse(243, 3)),
        "The program counts digits by a ratio of logarithms. In floating point that can fall just"
        " short of a whole number, and the leading digit is then lost.",
    )
    shares = np.array([0.25, 0.75])
    yield _case(
        "3.3, H1 of 0111, bits",
        shares @ np.log2(shares),
        sequence_entropy("0111"),
        "H1, H2 and H3 all lack their minus sign.",
    )


def _distributions() -> Iterator[Value]:
    p, q = np.array([0.5, 0.3, 0.2]), np.array([0.2, 0.2, 0.6])
    yield _case(
        "4.3, absolute divergence",
        np.sum(np.abs(p - q) / q),
        divergence(p, q, kind="absolute"),
        "By the paper's own definition, the terms |p − q| are not divided by q. Here"
        " p = (0.5, 0.3, 0.2) and q = (0.2, 0.2, 0.6).",
    )
    n, precision = 4, 1
    yield _case(
        "4.4, precision of the normal",
        precision,
        normal_approximation(lambda x: -n / 2 * precision * x**2, 1.0).precision.item(),
        "R is called the precision, but the printed density has the precision nR. Here n = 4 and"
        " R = 1.",
    )
    freedom, v = 5, np.array([[2, 0.5], [0.5, 1]])
    wishart = stats.wishart(freedom, np.linalg.inv(2 * v))
    mean = wishart.mean()
    yield _case(
        "4.4, Wishart E(S11)",
        v[0, 0],
        mean[0, 0],
        "The printed density has the mean ν/2 times the inverse of V, not V. Here ν = 5, and V has"
        " the rows (2, 0.5) and (0.5, 1).",
    )
    # The log density is linear in S and in log det S, so the entropy gives the latter's mean.
    shortfall = (wishart.entropy() + wishart.logpdf(mean)) / ((freedom - len(v) - 1) / 2)
    yield _case(
        "4.4, Wishart E(log det S)",
        special.digamma((freedom - np.arange(len(v))) / 2).sum(),
        np.linalg.slogdet(mean)[1] - shortfall,
        "The sum of digammas lacks the term − log det V. The case is the one above.",
    )
    theta = np.array([2.0, 3.0, 5.0])
    mean_log = special.digamma(theta) - special.digamma(theta.sum())
    yield _case(
        "4.4, Dirichlet E(x1)",
        theta[0],
        maxent_distribution("dirichlet", mean_log=mean_log).mean()[0],
        "The mean of a share is θ1 divided by the sum of θ, not θ1. Here θ = (2, 3, 5).",
    )


def _multinomial() -> Iterator[Value]:
    counts = np.array([2, 3, 5])
    theta = counts / counts.sum()

    def shares(free: Array) -> Array:
        return np.append(free, 1 - free.sum())

    peak = normal_approximation(lambda free: counts @ np.log(shares(free)), theta[:2])
    yield _case(
        "4.5, first entry of the Hessian",
        -counts[0] / theta[0] ** 2 + counts[2] / theta[2] ** 2,
        -peak.precision[0, 0],
        "Both terms are negative; the second is printed with a plus. Here the counts are (2, 3, 5)"
        " and θ = (0.2, 0.3, 0.5). The printed expectation is right.",
    )
    yield _case(
        "4.5, determinant of J",
        1 / theta.prod(),
        np.linalg.det(fisher_information(shares, theta[:2], n=10)),
        "The factor n to the power m − 1 is missing. The case is the one above, so it is 100."
        " Jeffreys' prior is not affected.",
    )
    yield _case(
        "4.5, posterior mean under the “maxent prior”",
        stats.beta(3, 7).mean(),
        stats.beta(3 + 1, 7 + 1).mean(),
        "The prior that discounts one observation of each kind is Haldane's. With no constraint,"
        " the method of section 4.4 gives the flat prior. Here there are 3 heads in 10.",
    )


def _asymptotics() -> Iterator[Value]:
    edges = np.sin(np.linspace(0, math.pi / 2, 401)) ** 2
    rates = (edges[1:] + edges[:-1]) / 2
    yield _case(
        "4.5, asymptotic gain Ga, nats",
        integrate.quad(lambda rate: math.sqrt(100 / (rate * (1 - rate))), 0, 1)[0],
        zellner_gain(lambda rate: [rate, 1 - rate], rates, np.diff(edges), n=100, base=math.e),
        "The square root needs a logarithm before it, or Jeffreys' prior would not give the most"
        " gain. Here there are 100 tosses and a flat prior, on a grid of 400 points.",
    )
    posterior, grid = stats.beta(5051, 4951), np.linspace(0.45, 0.55, 2001)
    centre, precision = normal_approximation(posterior.logpdf, 0.5)

    def distance(middle: float) -> float:
        normal = stats.norm(middle, precision.item() ** -0.5)
        p, q = (special.softmax(one.logpdf(grid)) for one in (posterior, normal))
        return divergence(p, q, kind="absolute") / 2

    yield _case(
        "4.6, distance from the posterior to its normal",
        distance(0.5),
        distance(centre.item()),
        "The theorem centres the normal on the true value; its proof rightly uses the mode. The"
        " two stay about a standard error apart however many data there are. This is the total"
        " variation distance, after 5,050 heads in 10,000 tosses of a fair coin.",
    )
