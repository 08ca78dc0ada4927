"""bayesdesign's side. Its first call compiles, and is never the one that counts."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from bed.design import ExperimentDesigner
from bed.grid import Grid

from peers.dosing import DOSINGS, MEDIANS, SPREAD, level, level_at, rmse
from peers.grids import (
    ADAPTIVES,
    REPLICATES,
    binomial_chances,
    binomial_table,
    fastest,
    table_error,
    values,
)
from peers.references import belief, true_bits

CHUNK = 2
"""Designs taken at a time. Few are fastest: all at once, its default, takes twice as long."""


def adaptive(name, quick):
    workload, trials = ADAPTIVES[name], 4 if quick else 8

    def likelihood(parameters, features, designs):
        named = {key: getattr(parameters, key) for key in workload.parameters}
        named |= {key: getattr(designs, key) for key in workload.factors}
        yes = workload.chance(jax.nn.sigmoid, **named)
        return jnp.where(features.response == 1, yes, 1 - yes)

    parameters, designs = _single(values(workload.parameters)), _single(values(workload.factors))
    grids = parameters, Grid(response=[0, 1]), designs
    designer = ExperimentDesigner(*grids, likelihood, design_chunk_size=CHUNK)

    def session():
        belief, settings = parameters.normalize(jnp.ones(parameters.shape, np.float32)), {}

        def ask():
            settings.update(designer.calculateEIG(belief))
            return dict(settings)

        def tell(response):
            nonlocal belief
            posterior = designer.get_posterior(response=response, **settings)
            belief = posterior.astype(np.float32).block_until_ready()

        return workload.session(ask, tell, trials)

    seconds, history = min((session() for _ in range(1 if quick else 3)), key=lambda pair: pair[0])
    return {"seconds": seconds, "error": workload.regret(history), "setting": f"{trials} trials"}


def dosing(name, quick):
    workload = DOSINGS[name]
    parameters, prior, mean, outcomes = (_after if workload.results else _before)(workload)

    def likelihood(parameters, features, designs):
        return jnp.exp(
            -0.5 * (features.conc - mean(parameters, designs.time)) ** 2 / workload.floor
        )

    grids = parameters, Grid(conc=outcomes), Grid(time=workload.times[:, 0])
    designer = ExperimentDesigner(*grids, likelihood, design_chunk_size=CHUNK)
    seconds = fastest(9, designer.calculateEIG, prior)[1]
    setting = f"{' x '.join(map(str, prior.shape))} grid, {len(outcomes)} outcomes"
    return {"seconds": seconds, "error": rmse(designer.EIG, true_bits(name)), "setting": setting}


def _before(workload):
    """A grid tuned by hand to this problem: Gauss's nodes for ka and ke, even steps for V."""
    steps = np.linspace(-3.3, 3.3, 15)
    rules = [np.polynomial.hermite_e.hermegauss(size) for size in (4, 6)]
    scores, weights = zip(*rules, (steps, np.exp(-(steps**2) / 2)), strict=True)
    pairs = zip(MEDIANS.items(), scores, strict=True)
    parameters = Grid(**{key: median * np.exp(SPREAD * score) for (key, median), score in pairs})
    prior = parameters.normalize(jnp.einsum("i,j,k->ijk", *weights))

    def mean(parameters, time):
        return level(parameters.ka, parameters.ke, parameters.V, time, jnp.exp)

    return parameters, prior, mean, np.linspace(-1.5, 34, 50)


def _after(workload):
    """Gauss's nodes along the posterior's own axes, weighted by its exact density."""
    draws = belief(workload, np.random.default_rng(2))[0]
    variances, axes = np.linalg.eigh(np.cov(draws.T))
    centre, root = draws.mean(axis=0), axes * np.sqrt(variances)
    nodes, weights = zip(*map(np.polynomial.hermite_e.hermegauss, (3, 4, 5)), strict=True)
    whites = np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1)
    scores = centre + whites @ root.T
    ratios = np.exp(workload.log_fit(scores) + (whites**2 - scores**2).sum(axis=-1) / 2)
    parameters = Grid(**dict(zip("abc", nodes, strict=True)))
    prior = parameters.normalize(jnp.einsum("i,j,k,ijk->ijk", *weights, ratios))

    def mean(parameters, time):
        white = jnp.stack(jnp.broadcast_arrays(parameters.a, parameters.b, parameters.c), axis=-1)
        return level_at(centre + white @ root.T, time[..., None], jnp.exp)[..., 0]

    return parameters, prior, mean, np.linspace(-1.5, 18, 26)


def table(name, quick):
    """The faster of two ways: from the chances, or handed the table already written out."""
    weights, chances = binomial_chances()
    ready = jnp.asarray(binomial_table(chances).transpose(2, 0, 1))
    logs, successes = jnp.log(jnp.array([chances, 1 - chances])), np.arange(REPLICATES + 1)
    orders = jnp.array([math.log(math.comb(REPLICATES, count)) for count in successes])

    def look_up(parameters, features, designs):
        # Without the barrier, compiling with so large a constant takes far longer.
        return jax.lax.optimization_barrier(ready)[:, designs.experiment.ravel()]

    def work_out(parameters, features, designs):
        yes, no = jax.lax.optimization_barrier(logs)[:, designs.experiment.ravel()]
        count = successes[:, None, None]
        return jnp.exp(orders[:, None, None] + count * yes + (REPLICATES - count) * no)

    def timed(setting, likelihood):
        grids = Grid(hypothesis=np.arange(1000)), Grid(successes=successes)
        designs = Grid(experiment=np.arange(1000))
        designer = ExperimentDesigner(*grids, designs, likelihood, design_chunk_size=CHUNK)
        seconds = fastest(2 if quick else 7, designer.calculateEIG, weights)[1]
        error = table_error(designer.EIG, weights, chances)
        return {"seconds": seconds, "error": error, "setting": setting}

    ways = timed("from a ready table", look_up), timed("from the chances", work_out)
    return min(ways, key=lambda way: way["seconds"])


def _single(axes):
    """A grid in single precision, which makes an adaptive trial faster."""
    return Grid(**{name: axis.astype(np.float32) for name, axis in axes.items()})
