"""Are the stated errors honest? Scores of random plans, against values known in closed form.

The truth should lie within three stated errors at least 95% of the time, and the median stated
error should be at most three times the root mean square error. An interrupted run resumes.
"""

import argparse
import sys
from functools import partial

import numpy as np
from resume import Progress
from scipy import special, stats

from infoyield import Study

LN2 = np.log(2)


def polynomial(rng, terms, noise, **keys):
    """y = a0 + a1 x + ..., where the coefficients are standard normal but written indirectly."""
    spelt = {"a": "normal(0, 1)", "log(a)": "lognormal(0, 1)", "(a - 5)/3": "normal(5, 3)"}
    forms = rng.choice(list(spelt), terms)
    mean = " + ".join(f"{form.replace('a', f'a{k}')}*x^{k}" for k, form in enumerate(forms))
    parameters = {f"a{k}": spelt[form] for k, form in enumerate(forms)}
    law = f"normal({mean}{' + offset' * ('nuisance' in keys)}, {noise})"
    return partial(Study, factors={"x": [0]}, parameters=parameters, predict={"y": law}, **keys)


def shrinkage(before, after):
    logs = [np.linalg.slogdet(np.atleast_2d(matrix))[1] for matrix in (before, after)]
    return (logs[0] - logs[1]) / 2 / LN2


def linear(rng, named=False):
    terms, noise = rng.integers(2, 5), 10 ** rng.uniform(-1.3, 1.3)
    seen, xs = rng.uniform(-2, 2, rng.integers(3)), rng.uniform(-2, 2, rng.integers(1, 9))
    data = [{"x": x, "y": rng.normal()} for x in seen]
    old, new = (np.vander(own, terms, increasing=True) / noise for own in (seen, xs))
    before = np.linalg.inv(np.eye(terms) + old.T @ old)
    after = np.linalg.inv(np.eye(terms) + old.T @ old + new.T @ new)
    kept = list(range(1, min(terms, rng.integers(2, 4)))) if named else list(range(terms))
    goal = ", ".join(f"a{k}" for k in kept) if named else "everything"
    truth = shrinkage(before[np.ix_(kept, kept)], after[np.ix_(kept, kept)])
    return polynomial(rng, terms, noise, data=data), [{"x": x} for x in xs], goal, truth


def named(rng):
    return linear(rng, named=True)


def plates(rng):
    noise, xs = 10 ** rng.uniform(-1, 0.3), rng.integers(-1, 2, rng.integers(2, 9))
    on = rng.integers(2, size=len(xs))
    study = polynomial(
        rng, 2, noise, nuisance={"offset": {"prior": "normal(0, 1)", "per": "plate"}}
    )
    scatter, rows = noise**2 * np.eye(len(xs)) + (on[:, None] == on), np.vander(xs, 2)
    truth = shrinkage(scatter + rows @ rows.T, scatter)
    plan = [{"x": int(x), "plate": f"p{plate}"} for x, plate in zip(xs, on, strict=True)]
    return study, plan, "everything", truth


def unknown_noise(rng):
    """A normal-gamma prior, under which the results follow a multivariate t."""
    count, shape, width = (
        int(rng.integers(1, 30)),
        rng.uniform(1.5, 6),
        10 ** rng.uniform(-0.5, 1.5),
    )
    parameters = {"t": f"gamma({shape}, {shape})", "m": f"normal(0, {width}/sqrt(t))"}
    study = partial(Study, parameters=parameters, predict={"y": "normal(m, 1/sqrt(t))"})
    mixed = stats.multivariate_t(shape=np.eye(count) + width**2, df=2 * shape).entropy()
    own = count / 2 * (np.log(2 * np.pi * np.e) - special.digamma(shape) + np.log(shape))
    return study, [{"replicates": count}], "everything", (mixed - own) / LN2


def rivals(rng):
    """A slope or none. Only the slope's estimate tells them apart, and that is normal in both."""
    noise, xs = 10 ** rng.uniform(-1.5, 0.7), rng.uniform(0, 2, rng.integers(1, 7))
    xs = np.hstack([xs, -xs])
    laws = {"flat": f"normal(a, {noise})", "sloped": f"normal(a + b*x, {noise})"}
    study = partial(
        Study,
        factors={"x": [0]},
        parameters=dict.fromkeys("ab", "normal(0, 1)"),
        hypotheses={name: {"predict": {"y": law}} for name, law in laws.items()},
    )
    sds = np.array([1, np.sqrt(1 + xs @ xs / noise**2)])
    scores = stats.norm.ppf((np.arange(200_000) + 0.5) / 200_000)
    logs = stats.norm.logpdf(scores * sds[:, None], scale=sds[:, None, None])
    after = (logs - special.logsumexp(logs, axis=0))[[0, 1], [0, 1]]
    return study, [{"x": x} for x in xs], "hypotheses", 1 + after.mean() / LN2


def counts(rng):
    """Poisson counts at several exposures, of which only the total matters."""
    shape, exposures = rng.uniform(1, 8), 10 ** rng.uniform(-1, 2, rng.integers(2, 7))
    study = partial(
        Study,
        factors={"x": [1]},
        parameters={"m": f"gamma({shape}, 1)"},
        predict={"k": "poisson(m*x)"},
    )
    totals, rate = np.arange(60_000), 1 + exposures.sum()
    chances = stats.nbinom(shape, 1 / rate).pmf(totals)
    after = shape + totals
    left = chances @ (after + special.gammaln(after) + (1 - after) * special.digamma(after))
    left -= np.log(rate)
    return (
        study,
        [{"x": x} for x in exposures],
        "everything",
        (stats.gamma(shape).entropy() - left) / LN2,
    )


KINDS = [linear, named, plates, unknown_noise, rivals, counts]


def measure(kind, index):
    study, plan, goal, truth = kind(np.random.default_rng([KINDS.index(kind), index]))
    found = study(seed=index).score(plan, goal=goal).plans[0]
    return [float(truth), found.bits, found.error]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="3 plans of each kind, not 40")
    count = 3 if parser.parse_args().quick else 40
    progress = Progress(f"errors-{count}")
    rows = {
        kind.__name__: [
            progress.get(f"{kind.__name__} {i}", measure, kind, i) for i in range(count)
        ]
        for kind in KINDS
    }
    progress.finish()
    rows["all"] = [row for own in rows.values() for row in own]
    print(
        "| kind | plans | true bits | within 3 errors | RMSE | median error |\n" + "|---" * 6 + "|"
    )
    for name, own in rows.items():
        truth, bits, error = np.array(own).T
        covered = (np.abs(bits - truth) <= 3 * error + 1e-6).mean()
        rmse, median = np.sqrt(np.mean((bits - truth) ** 2)), np.median(error)
        print(
            f"| {name.replace('_', ' ')} | {len(own)} | {truth.min():.2g} to {truth.max():.3g} "
            f"| {covered:.1%} | {rmse:.4f} | {median:.4f} |"
        )
    sys.exit(0 if covered >= 0.95 and median <= 3 * rmse else 1)


if __name__ == "__main__":
    main()
