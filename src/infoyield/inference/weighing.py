"""From a model and its runs to a belief."""

from infoyield.inference.belief import Belief, Stratum
from infoyield.inference.fitting import fit
from infoyield.inference.posterior import Posterior
from infoyield.inference.undefined import refuse_if_never_defined
from infoyield.model.model import Hypothesis, Model
from infoyield.model.runs import Runs
from infoyield.progress import steps


def weigh(model: Model, runs: Runs) -> Belief:
    merged = model.merged(runs)
    posteriors = [p for hypothesis in model.hypotheses for p in _posteriors(hypothesis, merged)]
    strata = tuple(_stratum(p, model.seed) for p in steps("Weighing hypotheses", posteriors))
    belief = Belief(model, runs, strata)
    refuse_if_never_defined(belief)
    return belief


def _posteriors(hypothesis: Hypothesis, runs: Runs) -> list[Posterior]:
    combinations = hypothesis.prior.combinations()
    if not hypothesis.prior.coordinates:
        return [Posterior(hypothesis, combinations, runs)]
    return [Posterior(hypothesis, positions, runs) for positions in combinations.T]


def _stratum(posterior: Posterior, seed: int) -> Stratum:
    if not posterior.dimensions:
        return Stratum(posterior, None, posterior.enumerate())
    return Stratum(posterior, *fit(posterior, seed))
