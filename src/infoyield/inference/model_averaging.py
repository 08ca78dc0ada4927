"""From a model and its runs to a belief."""

from dataclasses import replace

from infoyield.inference.belief import Belief, Entry, Stratum
from infoyield.inference.fitting import FirstFit, first_fit
from infoyield.inference.late_entry import Split, splits
from infoyield.inference.posterior import Posterior
from infoyield.inference.undefined import refuse_if_never_defined
from infoyield.inference.unsolved import refuse_unsolved_belief, refuse_unsolved_prior
from infoyield.model.model import Hypothesis, Model
from infoyield.model.runs import Runs
from infoyield.progress import steps


def fit_belief(model: Model, runs: Runs, rough: bool = False) -> Belief:
    """Fit every hypothesis to the runs, from the start. A `rough` belief has fewer draws."""
    points = splits(model, runs)
    belief = _fitted(model, runs, rough)
    refuse_if_never_defined(belief)
    refuse_unsolved_belief(belief)
    return replace(belief, entries=tuple(Entry(point, _at(point, belief)) for point in points))


def _at(point: Split, whole: Belief) -> Belief:
    """The hypotheses that are present at a point of entry, fitted to the runs before it."""
    if not len(point.later):
        return whole
    present = tuple(whole.model.hypotheses[index] for index in point.present)
    return _fitted(replace(whole.model, hypotheses=present), point.first)


def _fitted(model: Model, runs: Runs, rough: bool = False) -> Belief:
    merged = model.merged(runs)
    posteriors = [p for hypothesis in model.hypotheses for p in _posteriors(hypothesis, merged)]

    def belief(fits: list[FirstFit]) -> Belief:
        pairs = zip(posteriors, fits, strict=True)
        return Belief(model, runs, tuple(Stratum(p, fit.proposal, fit.sample) for p, fit in pairs))

    fits = [_first_fit(p, model.seed, rough) for p in steps("Weighing hypotheses", posteriors)]
    pairs = list(zip(fits, belief(fits).stakes, strict=True))
    # Twice the probability leaves room for what the checks themselves change.
    return belief([fit.checked(2 * stake) for fit, stake in steps("Checking hypotheses", pairs)])


def _posteriors(hypothesis: Hypothesis, runs: Runs) -> list[Posterior]:
    """One for each stratum of the hypothesis."""
    combinations = hypothesis.prior.combinations()
    if not hypothesis.prior.coordinates:
        return [Posterior(hypothesis, combinations, runs)]
    return [Posterior(hypothesis, positions, runs) for positions in combinations.T]


def _first_fit(posterior: Posterior, seed: int, rough: bool) -> FirstFit:
    refuse_unsolved_prior(posterior)
    if not posterior.dimensions:
        return FirstFit(None, posterior.enumerate())
    return first_fit(posterior, seed, rough)
