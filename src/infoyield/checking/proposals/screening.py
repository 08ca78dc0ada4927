"""Make every edit of the leading hypotheses, and put them in order by a quick fit."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from infoyield.checking.proposals.base import Base
from infoyield.checking.proposals.climbing import Summit, ascend, explore
from infoyield.checking.proposals.draft import Edit
from infoyield.checking.proposals.labels import labels
from infoyield.checking.proposals.noise import noises
from infoyield.checking.proposals.numbers import numbers
from infoyield.checking.proposals.terms import terms
from infoyield.errors import InputError
from infoyield.model.runs import Runs
from infoyield.progress import steps
from infoyield.streams import stream

ROWS = 400
"""A longer table is screened on so many of its rows, and the best edits on all."""
SURPRISES = 4
CLIMBS = 4
WORK = 6000
"""Rows times parameters squared, over all the climbs of one edit: a costly edit gets fewer."""
FIRST_STEPS = 5
KEPT = 32
"""Every edit is climbed for the first steps, and so many of them to the top."""
POLISHED = 12


@dataclass(frozen=True, eq=False)
class Screened:
    """`naming` is the cost, in nats, of saying which edit it is: its base, its kind, and which of
    that kind. `place` breaks ties: for the likelier base, then for the later entry of the library,
    which is the more specific.
    """

    edit: Edit
    naming: float
    place: tuple[int, int]
    summit: Summit

    @property
    def promise(self) -> float:
        """The evidence, with half of what it charges for wide priors given back: held-out runs
        charge for a parameter too, but less."""
        peaks = self.summit.peaks
        charge = -float(np.log(peaks.widths[0]).sum())
        return self.summit.log_mass + charge / 2 - self.naming


def edits_of(base: Base) -> Iterator[Edit]:
    for library in (noises, terms, numbers, labels):
        yield from (edit for edit in library(base) if edit.draft.is_sound)


def screen(bases: list[Base], seed: int) -> tuple[list[Screened], int]:
    """The edits that allow the data, the most promising first, and the number tried."""
    jobs = []
    for base in bases:
        edits, rows = list(edits_of(base)), _some_rows(base, seed)
        kinds = Counter(edit.kind for edit in edits)
        jobs += [(base, rows, e, math.log(len(bases) * len(kinds) * kinds[e.kind])) for e in edits]
    found: list[Screened] = []
    for base, rows, edit, naming in steps("Trying edits", jobs):
        try:
            summit = _climbed(base, edit, rows, seed)
        except InputError:  # more nuisances, or more crossed ones, than can be summed out
            continue
        found.append(Screened(edit, naming, (bases.index(base), -len(found)), summit))
    found, runs = _in_order(found), bases[0].runs
    found = _in_order([_further(one) for one in steps("Climbing further", found[:KEPT])])
    if len(runs) > ROWS:
        found = [_polished(one, runs) for one in steps("Fitting every row", _rough(found, runs))]
    return _in_order(found), len(jobs)


def _climbed(base: Base, edit: Edit, rows: Runs, seed: int) -> Summit:
    start, before, hypothesis = base.summit.start, base.draft.parameters, edit.hypothesis
    kept = {n: s for n, s in start.scores.items() if edit.draft.parameters[n] is before[n]}
    work = hypothesis.predictive.work(rows) * len(hypothesis.prior.coordinates) ** 2
    climbs = int(np.clip(WORK // work, 1 + (edit.kind == "population"), CLIMBS))
    key = (seed, "edit", edit.label)
    return explore(hypothesis, replace(start, scores=kept), rows, climbs, FIRST_STEPS, key)


def _further(one: Screened) -> Screened:
    return replace(one, summit=ascend(one.summit.posterior, one.summit.peaks.tops[:2]))


def _in_order(found: list[Screened]) -> list[Screened]:
    return sorted((one for one in found if one.promise > -math.inf), key=lambda one: -one.promise)


def _some_rows(base: Base, seed: int) -> Runs:
    """At random; but the few most surprising are among them, lest a rare kind of run be missed."""
    runs = base.runs
    if len(runs) <= ROWS:
        return runs
    chances = stream(seed, "screening").random(len(runs))
    terms = np.nan_to_num(base.summit.row_terms() / runs.counts, nan=-np.inf)
    chances[np.argsort(terms)[:SURPRISES]] = 0
    return runs[np.sort(np.argsort(chances)[:ROWS])]


def _rough(found: list[Screened], runs: Runs) -> list[Screened]:
    """The best on the rows screened, and the best on all the rows at the values found there."""

    def height(one: Screened) -> float:
        return float(one.summit.posterior.given(runs).log_density(one.summit.top[:, None])[0])

    best = sorted(found, key=height, reverse=True)[: POLISHED // 2]
    return list(dict.fromkeys([*best, *found]))[:POLISHED]


def _polished(one: Screened, runs: Runs) -> Screened:
    return replace(one, summit=ascend(one.summit.posterior.given(runs), one.summit.top[None], 10))
