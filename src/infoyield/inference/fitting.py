"""Fit a proposal to a posterior, and take the evidence and the draws from it by importance.

1. Temper particles from the prior, on the rows or, if they are many, on a share of them. In many
   dimensions, start from Laplace's approximation instead, if all climbs reach one mode.
2. Climb from particles met on the way, and scan lines, to find the modes that tempering lost.
3. Add the other rows in blocks that grow fourfold, following the modes as they narrow.
4. Draw from the fitted mixture, refitting it while too few draws count.
5. If there are several modes, or few draws count, temper again, independently and thoroughly.
   While such a run finds mass that the draws do not reach, add it and go back to 4.

Only the last importance sample gives numbers. What it still missed is part of its error.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from infoyield.arrays import Array, effective_size, log_sum, power_of_two
from infoyield.inference import importance_sampling
from infoyield.inference.densities import ImportanceDensity, PriorDensity
from infoyield.inference.importance_sampling import (
    COMPONENTS,
    DRAWS,
    PARTICLES,
    RELIABLE,
    affordable,
)
from infoyield.inference.mixtures import FEW, StudentMixture, around_prior
from infoyield.inference.modes import Modes, searched
from infoyield.inference.posterior import Posterior, Sample
from infoyield.inference.smc import SMCRun, run_smc, supported
from infoyield.streams import Key, stream

FIRST_ROWS = 256
CLIMBS = 48
DOUBTFUL = 0.3
"""An efficiency below which a sample is checked by independent runs."""
TOLERATED, MOST_MISSED = 0.004, 0.05
"""Shares of the mass that a sample may miss: without further work, and while still reliable."""
UNKNOWN = float(np.expm1(1))
"""Stands for the missed mass where the search ran out of work: an error of 1 nat."""
CONTENDING, FAR_BEHIND = 0.1, 1e-7
"""Probabilities: of a posterior that needs full accuracy, and of one that could sway no answer."""
RIVAL_MODE = 10.0
"""A mode this far below the best, in log density, calls for no check."""
MOST_RUNS = 5
RUN_WORK = 2.0**21
"""Rows times particles in one move of an independent run, at most."""
ENOUGH = 1000
"""Effective draws that make a sample reliable, however many it took."""


def fit_posterior(
    posterior: Posterior, seed: int, rough: bool = False
) -> tuple[ImportanceDensity, Sample]:
    """A proposal that follows the posterior, and a weighted sample from it. The sample has no
    weight at all if no values that allow the data were found. A `rough` fit takes a quarter of
    the particles and draws."""
    final = first_fit(posterior, seed, rough).checked(1.0)
    assert final.proposal, "listed values are summed, not fitted"
    return final.proposal, final.sample


@dataclass(frozen=True)
class FirstFit:
    """A fit before any `check` by independent runs. Those are dear, so their number depends on the
    probability that the posterior turns out to have among its rivals."""

    proposal: ImportanceDensity | None
    sample: Sample
    check: Callable[[float], "FirstFit"] | None = None
    is_multimodal: bool = False

    def checked(self, probability: float) -> "FirstFit":
        if not self.check or probability < FAR_BEHIND:
            return self
        doubtful = self.sample.efficiency < DOUBTFUL and probability > CONTENDING
        if self.is_multimodal or doubtful or not is_reliable(self.sample, probability):
            return self.check(probability)
        return self


def first_fit(posterior: Posterior, seed: int, rough: bool = False) -> FirstFit:
    effort = 1 / 4 if rough else 1
    particles = PARTICLES // (4 if rough or posterior.hypothesis.predictive.is_slow else 1)
    if not len(posterior.runs):
        return FirstFit(PriorDensity(), posterior.sample(PriorDensity(), DRAWS, (seed, "prior")))
    first, *later = _stages(posterior, seed)
    laplace, draws = _laplace(first, seed), int(DRAWS * effort)
    if (start := laplace or _tempered(first, particles, seed)) is None:
        return FirstFit(
            PriorDensity(), posterior.sample(PriorDensity(), PARTICLES, (seed, "prior"))
        )
    modes = searched(first, start[1], (seed, "modes"), effort)
    mixture = importance_sampling.adapted(first, start[0], modes.mixture(), draws, (seed, "adapt"))
    several = modes.best > start[1].best + 1 or modes.are_several(first, within=RIVAL_MODE)
    origin: ImportanceDensity | None = None if laplace and not several else PriorDensity()
    if later and several:
        found = _Fit.of(first, mixture, modes, draws // 4, (seed, "first")).checked(origin, seed)
        mixture, modes = found.mixture, found.modes
    for index, stage in enumerate(later):
        origin = mixture.guarded()
        modes = modes.followed(stage) if len(modes.peaks) else Modes.above(stage, mixture.means)
        if several and modes.are_contested():
            modes = searched(stage, modes, (seed, "modes", index), effort)
        mixture = importance_sampling.adapted(
            stage, mixture, modes.mixture(), draws, (seed, "adapt", index)
        )
    found = _Fit.of(posterior, mixture, modes, draws, (seed, "final"))
    if not found.sample.efficiency:
        return found.result()
    return replace(
        found.result(),
        check=lambda probability: found.checked(origin, seed, probability).result(),
        is_multimodal=several and not later,
    )


def is_reliable(sample: Sample, probability: float) -> bool:
    """The less probable a posterior, the fewer effective draws it needs. But a search for modes
    that ran out does not even show that it is improbable."""
    wanted = (
        ENOUGH * np.clip(np.sqrt(probability / CONTENDING), 0.1, 1) * (probability >= FAR_BEHIND)
    )
    return bool(
        sample.efficiency >= min(RELIABLE, wanted / len(sample)) and sample.missed < MOST_MISSED
    )


def refreshed(
    posterior: Posterior, proposal: ImportanceDensity, thin: Sample, size: int, key: Key
) -> tuple[ImportanceDensity, Sample]:
    """A new proposal and sample, fitted to the `thin` sample, in which too few draws still count.

    A mode that was too light to hold draws may have come back, so lines are scanned for such. If
    two refits fail, fit from the start.
    """
    mixture = (
        proposal if isinstance(proposal, StudentMixture) else around_prior(posterior.dimensions)
    )
    if isinstance(proposal, StudentMixture):  # leave out the wide copies that `guarded` added
        mixture = mixture[: len(mixture.weights) // 2]
    if effective_size(thin.weights) >= 30:
        best = thin.points[:, thin.weights.argmax()]
        modes = Modes.none(len(best), mixture.symmetries)
        modes = searched(posterior, modes, (*key, "modes"), 1 / 32, best)
        for attempt, wanted in enumerate((0.45, DOUBTFUL)):
            mixture = importance_sampling.refitted(mixture, thin, COMPONENTS // 2)
            mixture = _Fit(posterior, mixture, modes, thin, size).with_lost_modes()
            thin = posterior.sample(mixture.guarded(), size, (*key, attempt))
            if thin.efficiency >= wanted:
                return mixture.guarded(), thin
    return fit_posterior(posterior, int(key[0]), rough=True)


def _stages(posterior: Posterior, seed: int) -> list[Posterior]:
    """Posteriors on ever more of the rows. The first is cheap, and a fair share of the prior
    allows it: a bounded noise may leave a region too small to hit at random."""
    predictive, runs = posterior.hypothesis.predictive, posterior.runs
    shuffled, ends = predictive.shuffled(runs, stream(seed, "rows"))
    stages, rows = [posterior], max(FIRST_ROWS, 12 * posterior.dimensions)
    while len(ends) > 1 and (
        predictive.work(stages[0].runs) > rows * (2 if len(stages) == 1 else 1)
        or np.isfinite(stages[0].sample(PriorDensity(), 512, (seed, "prior")).log_weights).sum()
        < 16
    ):
        ends = ends[: (len(ends) + 3) // 4]
        stages.insert(0, posterior.given(shuffled[: ends[-1]].merged()))
    return stages


def _laplace(posterior: Posterior, seed: int) -> tuple[StudentMixture, Modes] | None:
    """In many dimensions, where tempering is slow: the one mode that all climbs reach, if any."""
    if (size := posterior.dimensions) <= FEW:
        return None
    starts = stream(seed, "starts").standard_normal((4, size)) * [[0], [1], [1], [1]]
    modes = Modes.above(posterior, starts)
    mixture = modes.mixture()
    return (mixture, modes) if mixture and not modes.are_several(posterior) else None


def _tempered(
    posterior: Posterior, particles: int, seed: int
) -> tuple[StudentMixture, Modes] | None:
    size = affordable(posterior, particles, 512)
    if (run := run_smc(posterior, PriorDensity(), size, (seed, "temper"))) is None:
        return None
    mixture = run.mixture.split_to(supported(COMPONENTS, size, posterior.dimensions))
    mixture = mixture.refitted(run.points, np.full(size, 1 / size), 5)
    return mixture, Modes.above(posterior, _starts(run.trail))


def _starts(points: Array) -> Array:
    """Some of the points, as [start, coordinate]. Climbs are dear in many dimensions."""
    count = min(int(np.clip(CLIMBS * (12 / len(points)) ** 2, 4, CLIMBS)), points.shape[1])
    return points[:, np.linspace(0, points.shape[1] - 1, count).astype(int)].T


@dataclass(frozen=True)
class _Fit:
    """A `sample` from the guarded `mixture`, of as many `draws` as could be afforded."""

    posterior: Posterior
    mixture: StudentMixture
    modes: Modes
    sample: Sample
    draws: int

    @staticmethod
    def of(
        posterior: Posterior, mixture: StudentMixture, modes: Modes, draws: int, key: Key
    ) -> "_Fit":
        mixture, sample = importance_sampling.sampled(posterior, mixture, draws, key)
        return _Fit(posterior, mixture, modes, sample, draws)

    def result(self) -> FirstFit:
        missed = max(self.sample.missed, 0 if self.modes.complete else UNKNOWN)
        return FirstFit(self.mixture.guarded(), replace(self.sample, missed=missed))

    def checked(
        self, origin: ImportanceDensity | None, seed: int, probability: float = 1.0
    ) -> "_Fit":
        """The fit once an independent run finds nothing new. Runs start from the `origin`, or else
        from the fit itself."""
        fit, posterior = self, self.posterior
        tolerated = TOLERATED * np.clip(CONTENDING / probability, 1, 10)
        for index in range(MOST_RUNS):
            most = max((PARTICLES << (index + 1) // 2) * self.draws // DRAWS, 256)
            run = run_smc(
                posterior,
                origin or fit.mixture.guarded(),
                power_of_two(RUN_WORK / posterior.cost, 256, most),
                (seed, "check", index),
                thorough=True,
                symmetries=fit.modes.symmetries,
            )
            if run is None:
                continue
            astray = fit._unreached(run.points)
            starts = np.vstack([_starts(run.trail), _starts(run.points[:, astray])])
            fit = replace(fit, modes=fit.modes.climbed(posterior, starts))
            missed = max(fit._share(run.log_evidence) * astray.mean(), fit._lost()[1])
            fit = replace(fit, sample=replace(fit.sample, missed=float(missed)))
            if (
                missed < tolerated and is_reliable(fit.sample, probability)
            ) or index == MOST_RUNS - 1:
                break
            fit = fit._widened(run, (seed, "widened", index))
        return fit

    def with_lost_modes(self) -> StudentMixture:
        """The mixture, with the modes that it does not reach in proportion to their mass."""
        lost, mass = self._lost()
        if lost is None:
            return self.mixture
        shares = [1 / (1 + mass), mass / (1 + mass)]
        return importance_sampling.pruned(StudentMixture.blend(shares, [self.mixture, lost]))

    def _widened(self, run: SMCRun, key: Key) -> "_Fit":
        """With the lost modes and the run's own mixture, and with more draws if few count."""
        own = 1 / (1 + self._share(run.log_evidence) / (2 + 2 * self._lost()[1]))
        mixture = StudentMixture.blend([own, 1 - own], [self.with_lost_modes(), run.mixture])
        mixture = importance_sampling.pruned(replace(mixture, symmetries=self.modes.symmetries))
        draws = self.draws * (2 if self.sample.efficiency < RELIABLE else 1)
        return _Fit.of(self.posterior, mixture, self.modes, draws, key)

    def _unreached(self, points: Array) -> Array:
        """Where one draw would hold a hundredth of the sample's weight."""
        proposal, sample = self.mixture.guarded(), self.sample
        log_weights = self.posterior.log_density(points) - proposal.log_density(points)
        return log_weights - sample.log_evidence > np.log(len(sample) / 100)

    def _lost(self) -> tuple[StudentMixture | None, float]:
        """The modes that the sample does not reach, and their mass as a share of its own."""
        peaks = self.modes.peaks
        if not len(peaks) or not len(lost := peaks[self._unreached(peaks.tops.T)]):
            return None, 0.0
        mass = self._share(log_sum(lost.log_masses) + np.log(len(self.modes.symmetries)))
        return replace(self.modes, peaks=lost).mixture(), mass

    def _share(self, log_mass: Array | float) -> float:
        return float(np.exp(np.clip(log_mass - self.sample.log_evidence, -30, 30)))
