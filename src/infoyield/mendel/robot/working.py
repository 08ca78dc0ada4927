"""The robot's loop: choose, sow, check, revise, until it is sure."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from infoyield.mendel.genetics import Looks, Parent, VisibleGarden
from infoyield.mendel.robot import ideas
from infoyield.mendel.robot.choosing import (
    Sowing,
    at_random,
    by_yield,
    exploring,
    misfits,
    progeny_tests,
)
from infoyield.mendel.robot.maps import MOST_LOCI
from infoyield.mendel.robot.records import Progeny, Records
from infoyield.mendel.robot.theories import Beliefs, Trait
from infoyield.streams import stream

MOST_PLANTS = 6000
Strategy = Literal["planned", "random"]


@dataclass(frozen=True)
class Season:
    """What was sown and what grew; the traits on which the best theory then failed; and the
    beliefs after revising. Season 0 only looks at the founders."""

    results: list[tuple[Sowing, list[Looks]]]
    misfits: list[int]
    beliefs: Beliefs


class Robot:
    def __init__(self, plot: VisibleGarden, strategy: Strategy, seed: int) -> None:
        self._plot, self._strategy, self._rng = plot, strategy, stream(seed, "robot")
        self._records, self._held = Records(plot.founders), list(plot.founders)
        self._progeny = Progeny(self._records)
        self._traits = [Trait(index, self._records) for index in range(len(plot.traits))]
        self.beliefs, self.plants = self._believe(), 0
        self._doubted = -1  # the number of plants when it last thought up rivals

    @property
    def _is_confident(self) -> bool:
        """The doubt that it allows starts at 2%, and grows with the plants used: to 10% after
        2,000."""
        return self.beliefs.confidence >= 0.98 - 0.04 * self.plants / 1000

    @property
    def _has_hybrids(self) -> bool:
        return any(parent.is_hybrid for parent in self._held)

    @property
    def is_sure(self) -> bool:
        """Whether it is confident, and has thought up rivals since the last plants were sown."""
        return self._is_confident and self._doubted == self.plants

    def seasons(self) -> Iterator[Season]:
        """Until it is sure, no cross is worth sowing, or the plants run out."""
        yield Season([], [], self.beliefs)
        while not self.is_sure and self.plants < MOST_PLANTS and (sowings := self._choose()):
            results = [(sowing, self._sow(sowing)) for sowing in sowings]
            failed = misfits(self.beliefs, self._records, self._rng)
            for trait in self._traits:
                trait.reweigh()
            self._revise([self._traits[index] for index in failed])
            if self._is_confident and self._has_hybrids:
                self._doubt()
            yield Season(results, failed, self.beliefs)

    def _revise(self, traits: list[Trait]) -> None:
        for trait in traits:
            others = sum(ideas.size(t.ranked[0]) > 0 for t in self._traits if t is not trait)
            trait.widen(MOST_LOCI - others)
        self.beliefs = self._believe()

    def _believe(self) -> Beliefs:
        return Beliefs(self._traits, self._records, self._progeny)

    def _doubt(self) -> None:
        """A theory that has no rivals is not thereby right: think of some before stopping."""
        if self._doubted < self.plants:
            self._doubted = self.plants
            self._revise(self._traits)

    def _choose(self) -> list[Sowing]:
        tests = progeny_tests(self._progeny.untested)
        if self._strategy == "random":
            return at_random(self._held, tests, self._rng)
        if not self._has_hybrids:
            return exploring(self._records)
        if not (sowings := by_yield(self.beliefs, self._held, tests, self._records, self._rng)):
            self._doubt()
            sowings = by_yield(self.beliefs, self._held, tests, self._records, self._rng)
        return sowings

    def _sow(self, sowing: Sowing) -> list[Looks]:
        cross = sowing.cross
        children = self._plot.sow(cross, sowing.seeds)
        self.plants += sowing.seeds
        if cross.mother.origin:
            self._progeny.add(cross.mother, children)
            return children
        self._records.add(cross, children)
        if cross.mother.is_hybrid or cross.father.is_hybrid:
            self._progeny.untested.update(Parent((), looks, cross) for looks in children)
        elif children:
            first, second = sorted((cross.mother.lines[0], cross.father.lines[0]))
            if all(parent.lines != (first, second) for parent in self._held):
                self._held.append(Parent((first, second), children[0]))
        return children
