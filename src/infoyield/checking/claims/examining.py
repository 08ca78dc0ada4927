"""The e-value of a claim, from as many posterior draws as a small error needs."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from infoyield.arrays import Array, power_of_two
from infoyield.checking.claims.surprise import SurpriseFunction
from infoyield.errors import refuse
from infoyield.inference.belief import Stratum
from infoyield.inference.posterior import Sample
from infoyield.measures.significance import TIE, Significance, Unsatisfiable, fbst, typical_draws
from infoyield.measures.surface import NotSharp, Surface
from infoyield.model.claim import Claim, Reference
from infoyield.model.formulas import Formula
from infoyield.model.model import Hypothesis
from infoyield.model.prior import Draws
from infoyield.streams import SETS, error_of_sum, normal_scores, stream

AIM = 0.001
"""The error of the e-value at which no more draws are taken."""
FIRST_DRAWS, MOST_DRAWS, LEAST_DRAWS = 1 << 16, 1 << 18, 1 << 11
WORK = 1 << 27
"""Rows times draws, beyond which a larger error is accepted."""


@dataclass(frozen=True, eq=False)
class Tested:
    """`closest` has the values at the maximiser, on an axis of one draw. The surprise on the claim
    rises without limit at an edge of each parameter in `spikes`; `unbounded` says that this decides
    the e-value."""

    significance: Significance
    closest: Draws
    spikes: tuple[str, ...]
    unbounded: bool


def check_continuous(hypothesis: Hypothesis) -> None:
    """Refuse a hypothesis whose posterior has no density."""
    free = [p for p in hypothesis.prior.parameters if not p.is_fixed]
    if listed := [
        p.name for p in free if p.law is None or p.law.kind != "real" or p.levels is not None
    ]:
        raise refuse(
            f"{hypothesis.name} has listed or whole-number values for {', '.join(listed)}, and a "
            "sharp claim is tested only among continuous parameters",
            "Give a continuous prior or one fixed value. Or write the claim as a rival "
            "hypothesis: 'infoyield status' then gives its probability.",
            "claim",
        )
    if not free:
        raise refuse(
            f"every parameter of {hypothesis.name} is fixed, so there is nothing to test",
            "Give a prior to those that the claim is about.",
            "claim",
        )


def examine(stratum: Stratum, claim: Claim, reference: Reference, seed: int) -> Tested:
    """Test the claim. One that is impossible, or not sharp, is refused as a user's mistake."""
    name = stratum.hypothesis.name
    try:
        return _examine(stratum, claim, reference, seed)
    except Unsatisfiable:
        problem = f"no value that the priors of {name} allow satisfies {claim.text!r}"
        remedy = "Check that its parts agree with each other and lie within the priors' ranges."
    except NotSharp as error:
        problem = f"{claim.text!r} is always true in {name}"
        remedy = "Claim something that the parameters could fail to do."
        if not error.everywhere:
            problem = f"{claim.text!r} holds over a whole range of values, so it is not sharp"
            remedy = "Claim an equality that only special values satisfy."
    raise refuse(problem, remedy, "claim")


def _examine(stratum: Stratum, claim: Claim, reference: Reference, seed: int) -> Tested:
    posterior, hypothesis = stratum.posterior, stratum.hypothesis
    assert stratum.proposal is not None
    typical = typical_draws(stratum.sample.points, stratum.sample.weights)
    surprise = SurpriseFunction(posterior, reference, typical)
    surprise.check()
    branches = [partial(_differences, surprise, branch) for branch in claim.branches]
    starts = np.hstack(
        [
            surprise.moved(surprise.reach),
            1.5 * normal_scores((seed, "claim starts"), len(typical), 64),
        ]
    )
    work = hypothesis.predictive.work(posterior.runs) + 1
    work *= 16 * len(typical) if reference == "jeffreys" else 1
    most = power_of_two(WORK / work, LEAST_DRAWS, MOST_DRAWS)
    size = min(FIRST_DRAWS, most)
    while True:
        sample = posterior.sample(stratum.proposal, size, (seed, "claim", size))
        found = _test(surprise, sample, branches, starts)
        if found.error <= AIM or size == most:
            break
        size = power_of_two(2 * size * (found.error / AIM) ** 2, 2 * size, most)
    spikes, (low, high) = _spikes(surprise, branches), surprise.reach[..., 0]
    unbounded = bool((spikes & [found.maximiser < low + 0.5, found.maximiser > high - 0.5]).any())
    if unbounded:
        found = replace(found, e_value=1.0, standardised=1.0, error=0.0)
    names = dict.fromkeys(hypothesis.prior.coordinates[index] for index in spikes.nonzero()[1])
    closest = surprise.values(found.maximiser[:, None])
    return Tested(found, closest, tuple(names), unbounded)


def _test(
    surprise: SurpriseFunction, sample: Sample, branches: list[partial[Array]], starts: Array
) -> Significance:
    """The test on one sample, with its error from the disagreement of the independent sets."""
    used = np.flatnonzero(sample.weights > 1e-9 / len(sample))
    found = fbst(
        surprise,
        sample.points[:, used].T,
        branches[0],
        weights=sample.weights[used],
        alternatives=branches[1:],
        starts=starts.T,
        vectorised=True,
    )
    below = found.log_surprises <= found.log_supremum + TIE
    offsets = found.weights * (below - found.e_value)
    error = error_of_sum(offsets, used % SETS, used * 4 // len(sample))
    return replace(found, error=max(error, float(found.weights @ found.weights)))


def _differences(surprise: SurpriseFunction, branch: tuple[Formula, ...], points: Array) -> Array:
    """Left side less right side, [equality, point], for one alternative of the claim."""
    values, hypothesis = surprise.values(points), surprise.posterior.hypothesis
    rows = [hypothesis.evaluate(formula, values) for formula in branch]
    return np.array([np.broadcast_to(row, points.shape[1]) for row in rows], dtype=float)


def _spikes(surprise: SurpriseFunction, branches: list[partial[Array]]) -> Array:
    """The edges, [lower or upper, coordinate], at which the surprise on the claim has no limit.

    A power of the distance to an edge rises almost evenly in the normal score, whereas anything
    bounded levels off, and anything that has a peak further out bends down.
    """
    ends = surprise.reach
    steps = [surprise.moved(ends - np.sign(ends) * back) for back in (1.4, 0.9, 0.4)]
    # Without correlations, the way back to the claim moves only coordinates that it depends on.
    unrelated = stream("spikes").permuted(surprise.typical, axis=1)
    found = np.zeros(ends.size, dtype=bool)
    for branch in branches:
        with np.errstate(all="ignore"):
            probes = Surface(branch, unrelated).nearest(np.hstack(steps))
            reached = np.isfinite(probes).all(axis=0)
            heights = np.where(reached, surprise(np.nan_to_num(probes)), np.nan)
            first, second = np.diff(heights.reshape(3, -1), axis=0)
        own = np.concatenate([np.diag(half) for half in np.hsplit(probes[:, -ends.size :], 2)])
        stayed = np.abs(own - (ends - np.sign(ends) * 0.4).ravel()) < 0.4
        found |= stayed & (first > 0.01) & (second > first) & (second < 1.3 * first)
    return np.asarray(found.reshape(2, -1) & (np.abs(surprise.typical.mean(axis=1)) < 4))
