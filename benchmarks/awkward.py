"""Families of studies whose posteriors are hard to sample. Each draws a truth from its own priors.

Exact evidences share no code with the product. Parameters that enter linearly are integrated in
closed form, and the rest by a dense grid.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np
from scipy import special, stats

from infoyield import Study


@dataclass
class Case:
    """`evidence` gives the exact log evidence, if there is one."""

    parameters: dict
    law: str
    data: dict
    truth: dict
    evidence: object = None
    lets: dict = field(default_factory=dict)

    def study(self, seed):
        return Study(
            factors={name: [0] for name in self.data if name != "y"},
            parameters=self.parameters,
            let=self.lets,
            predict={"y": self.law},
            data={name: np.asarray(column).tolist() for name, column in self.data.items()},
            seed=seed,
        )


def linear_evidence(gram, moments, y, noise):
    """log p(y) for y = X b + noise, with standard normal b, from X'X and X'y on the last axes."""
    precision = np.eye(gram.shape[-1]) + gram / np.asarray(noise)[..., None, None] ** 2
    pulls = moments / np.asarray(noise)[..., None] ** 2
    explained = (pulls * np.linalg.solve(precision, pulls[..., None])[..., 0]).sum(axis=-1)
    spread = np.linalg.slogdet(precision)[1] + len(y) * np.log(2 * np.pi * noise**2)
    return (explained - y @ y / noise**2 - spread) / 2


def of_columns(columns, y, noise):
    """The same, from the columns of X: [..., column, row]."""
    return linear_evidence(columns @ columns.swapaxes(-1, -2), columns @ y, y, noise)


def averaged(log_likelihood, count):
    """The log of a likelihood's mean over the quantiles of one prior, by the midpoint rule."""
    parts = np.array_split((np.arange(count) + 0.5) / count, 1 + count // 4000)
    return special.logsumexp(np.concatenate([log_likelihood(u) for u in parts])) - np.log(count)


def normals(rng, names):
    return dict.fromkeys(names, "normal(0, 1)"), {name: rng.normal() for name in names}


def period(rng):
    """A rhythm of unknown period, sampled at random over up to 1,000 cycles."""
    priors, truth = normals(rng, "ab")
    t, truth["P"] = rng.uniform(0, 1000, 40), 100 ** rng.random()

    def waves(length):
        angles = 2 * np.pi * t / np.asarray(length)[..., None]
        return np.stack([np.sin(angles), np.cos(angles)], axis=-2)

    y = [truth["a"], truth["b"]] @ waves(truth["P"]) + 0.7 * rng.normal(size=len(t))
    return Case(
        priors | {"P": "loguniform(1, 100)"},
        "normal(a*sin(2*pi*t/P) + b*cos(2*pi*t/P), 0.7)",
        {"t": t, "y": y},
        truth,
        lambda: averaged(lambda u: of_columns(waves(100**u), y, 0.7), 600_000),
    )


def aliases(rng):
    """Yes or no from a precessing spin, after waits that grow geometrically."""
    w, t = rng.random(), np.geomspace(1, 5000, 30) * rng.uniform(0.8, 1.2, 30)
    y = (rng.random(len(t)) < np.sin(w * t / 2) ** 2).astype(int)

    def log_likelihood(u):
        return stats.bernoulli.logpmf(y, np.sin(u[:, None] * t / 2) ** 2).sum(axis=1)

    return Case(
        {"w": "uniform(0, 1)"},
        "bernoulli(sin(w*t/2)^2)",
        {"t": t, "y": y},
        {"w": w},
        lambda: averaged(log_likelihood, 200_000),
    )


def exponentials(rng):
    """Three exchangeable decays, so six copies of every curved ridge."""
    priors, truth = normals(rng, ["a0", "a1", "a2"])
    t, rates = np.geomspace(0.02, 100, 30), 0.03 * 1000 ** rng.random(3)
    y = list(truth.values()) @ np.exp(-np.outer(rates, t)) + 0.03 * rng.normal(size=len(t))

    def evidence(count=160):
        curves = np.exp(-np.outer(0.03 * 1000 ** ((np.arange(count) + 0.5) / count), t))
        gram, moments = curves @ curves.T, curves @ y
        triples = np.array(list(itertools.combinations_with_replacement(range(count), 3)))
        orders = np.array([1, 3, 6])[(np.diff(triples) > 0).sum(axis=1)]
        terms = linear_evidence(
            gram[triples[:, :, None], triples[:, None]], moments[triples], y, 0.03
        )
        return special.logsumexp(terms, b=orders / count**3)

    return Case(
        priors | {f"k{i}": "loguniform(0.03, 30)" for i in range(3)},
        "normal(a0*exp(-k0*t) + a1*exp(-k1*t) + a2*exp(-k2*t), 0.03)",
        {"t": t, "y": y},
        truth | {f"k{i}": rate for i, rate in enumerate(rates)},
        evidence,
    )


def sources(rng, count=3):
    """Exchangeable sources in a plane, located by their summed signal."""
    priors, truth = normals(rng, [f"{axis}{i}" for i in range(count) for axis in "uv"])
    places, probes = np.reshape(list(truth.values()), (count, 1, 2)), rng.uniform(-2, 2, (30, 2))
    signal = 0.1 + (1 / (1e-4 + ((probes - places) ** 2).sum(axis=2))).sum(axis=0)
    terms = [f"1/(0.0001 + (p - u{i})^2 + (q - v{i})^2)" for i in range(count)]
    return Case(
        priors,
        f"lognormal(log(0.1 + {' + '.join(terms)}), 0.2)",
        {"p": probes[:, 0], "q": probes[:, 1], "y": signal * rng.lognormal(0, 0.2, 30)},
        truth,
    )


def clusters(rng, count=4, size=12):
    """Four exchangeable groups, so 24 copies of every peak. The evidence sums over every way to
    share the readings among the groups."""
    priors, truth = normals(rng, [f"m{i}" for i in range(count)])
    y = rng.choice(list(truth.values()), size) + 0.05 * rng.normal(size=size)

    def evidence():
        subsets = np.arange(2**size)
        inside = subsets[:, None] >> np.arange(size) & 1
        n, total = inside.sum(axis=1), inside @ y
        squares = (inside @ y**2 - total**2 / (n + 0.05**2)) / 0.05**2
        one = -(squares + n * np.log(2 * np.pi * 0.05**2) + np.log1p(n / 0.05**2)) / 2
        several = one
        for _ in range(count - 1):
            parts = [(whole, subsets[subsets & whole == subsets]) for whole in subsets]
            several = np.array([np.logaddexp.reduce(several[w - p] + one[p]) for w, p in parts])
        return several[-1] - size * np.log(count)

    parts = ", ".join(f"1/{count}, normal(m{i}, 0.05)" for i in range(count))
    return Case(priors, f"mixture({parts})", {"y": y}, truth, evidence)


def ridge(rng):
    """Precise readings that fix only a product of three parameters, plus a fourth."""
    priors, truth = normals(rng, "c")
    truth |= {name: rng.lognormal(0, 0.6) for name in "abk"}
    y = truth["a"] * truth["b"] / truth["k"] + truth["c"] + 0.02 * rng.normal(size=4)

    def log_likelihood(u):
        ratio = np.exp(0.6 * np.sqrt(3) * special.ndtri(u))
        return stats.multivariate_normal(cov=1 + 0.02**2 * np.eye(4)).logpdf(y - ratio[:, None])

    return Case(
        priors | dict.fromkeys("abk", "lognormal(0, 0.6)"),
        "normal(a*b/k + c, 0.02)",
        {"y": y},
        truth,
        lambda: averaged(log_likelihood, 100_000),
    )


def cosines(rng, count, rows):
    """The priors, truth, settings, columns and formula of a series of cosines."""
    priors, truth = normals(rng, [f"b{k}" for k in range(count)])
    x = rng.uniform(0, np.pi, rows)
    mean = " + ".join(f"b{k}*cos({k}*x)" for k in range(count))
    return priors, truth, x, np.cos(np.outer(np.arange(count), x)), mean


def fifty(rng):
    """Fifty parameters, with an exactly normal posterior."""
    priors, truth, x, columns, mean = cosines(rng, 50, 80)
    y = list(truth.values()) @ columns + 0.3 * rng.normal(size=len(x))
    data = {"x": x, "y": y}
    return Case(priors, f"normal({mean}, 0.3)", data, truth, lambda: of_columns(columns, y, 0.3))


def fifty_with_noise(rng):
    """Fifty parameters, of which one is the noise. The posterior is a funnel."""
    priors, truth, x, columns, mean = cosines(rng, 49, 80)
    noise = 0.03 * 100 ** rng.random()
    y = list(truth.values()) @ columns + noise * rng.normal(size=len(x))
    return Case(
        priors | {"noise": "loguniform(0.03, 3)"},
        f"normal({mean}, noise)",
        {"x": x, "y": y},
        truth | {"noise": noise},
        lambda: averaged(lambda u: of_columns(columns, y, 0.03 * 100**u), 500),
    )


def logistic(rng):
    """Thirty parameters, from yes or no. The posterior is skewed."""
    priors, truth, x, columns, mean = cosines(rng, 30, 150)
    y = rng.random(len(x)) < special.expit(list(truth.values()) @ columns / 2)
    return Case(priors, f"bernoulli(1/(1 + exp(-({mean})/2)))", {"x": x, "y": y * 1}, truth)


def hierarchy(rng):
    """Twenty coefficients whose prior has an unknown spread."""
    priors, truth, x, columns, mean = cosines(rng, 20, 40)
    spread = 0.1 * 30 ** rng.random()
    truth = {name: spread * value for name, value in truth.items()}
    y = list(truth.values()) @ columns + rng.normal(size=len(x))
    return Case(
        {"spread": "loguniform(0.1, 3)"} | dict.fromkeys(priors, "normal(0, spread)"),
        f"normal({mean}, 1)",
        {"x": x, "y": y},
        truth | {"spread": spread},
        lambda: averaged(lambda u: of_columns(columns * (0.1 * 30**u)[:, None, None], y, 1), 500),
    )


def spectral_line(rng):
    """A line a thousandth as wide as the spectrum, of unknown place and height."""
    priors, truth = normals(rng, "ab")
    x, truth["place"] = np.linspace(0, 1000, 600), rng.uniform(0, 1000)

    def shapes(place):
        line = np.exp(-((x - np.asarray(place)[..., None]) ** 2) / 2)
        return np.stack([line, np.ones_like(line)], axis=-2)

    y = [truth["a"], truth["b"]] @ shapes(truth["place"]) + 0.1 * rng.normal(size=len(x))
    return Case(
        priors | {"place": "uniform(0, 1000)"},
        "normal(a*exp(-(x - place)^2/2) + b, 0.1)",
        {"x": x, "y": y},
        truth,
        lambda: averaged(lambda u: of_columns(shapes(1000 * u), y, 0.1), 50_000),
    )


def needle(rng):
    """Precise readings among gross errors. No slope leads to the peak."""
    m = rng.uniform(-100, 100)
    y = np.where(rng.random(5) < 0.7, m + 0.002 * rng.normal(size=5), 60 * rng.normal(size=5))

    def log_likelihood(u):
        right = stats.norm.pdf(y, 200 * u[:, None] - 100, 0.002)
        return np.log(0.7 * right + 0.3 * stats.norm.pdf(y, 0, 60)).sum(axis=1)

    return Case(
        {"m": "uniform(-100, 100)"},
        "mixture(0.7, normal(m, 0.002), 0.3, normal(0, 60))",
        {"y": y},
        {"m": m},
        lambda: averaged(log_likelihood, 400_000),
    )


FAMILIES = [
    period,
    aliases,
    exponentials,
    sources,
    clusters,
    ridge,
    fifty,
    fifty_with_noise,
    logistic,
    hierarchy,
    spectral_line,
    needle,
]
