"""The robot's ideas of how one trait comes about, and the small edits that lead to new ones.

An idea is a `Pathway` of hidden factors, or a `Rule` that has none.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import permutations, product

from infoyield.mendel.genetics import (
    BLENDING,
    FACTORS,
    FATHER,
    MOTHER,
    SOIL,
    UNSEEN,
    Locus,
    Pathway,
)

INCOMPLETE = 0.25
"""The prior chance that a locus has incomplete dominance."""


@dataclass(frozen=True)
class NonGeneticRule:
    """Under blending, unlike parents give the look `between`."""

    family: str
    between: str = UNSEEN

    def looks(self, mother: str, father: str) -> tuple[str, str]:
        """A child's look is either of two, with equal chance. The soil has no such rule."""
        if self.family == BLENDING and mother != father:
            return self.between, self.between
        if self.family == MOTHER:
            return mother, mother
        return (father, father) if self.family == FATHER else (mother, father)


Idea = NonGeneticRule | Pathway


def family(idea: Idea) -> str:
    return idea.family if isinstance(idea, NonGeneticRule) else FACTORS


def size(idea: Idea) -> int:
    """The number of its loci."""
    return 0 if isinstance(idea, NonGeneticRule) else len(idea.loci)


def identity(idea: Idea) -> Hashable:
    """Equal for ideas that predict every cross alike."""
    return idea if isinstance(idea, NonGeneticRule) else idea.form


def log_prior(idea: Idea, founders: tuple[str, ...], looks: int) -> float:
    """The log prior of an idea within its family, together with the founders' looks. Each choice
    that the idea makes lowers it. `looks` counts the looks seen so far."""
    if isinstance(idea, NonGeneticRule):
        chosen = (idea.family != SOIL) * (len(founders) - 1) * math.log(len(set(founders)))
        return -chosen - (idea.family == BLENDING) * math.log(looks)
    halves = {locus.half for locus in idea.loci} - {None}
    named = len(halves | {locus.look for locus in idea.loci}) - 1
    incomplete = sum(locus.half is not None for locus in idea.loci)
    choices = len(idea.loci) * (len(founders) - 1) * math.log(2) + named * math.log(2)
    complete = len(idea.loci) - incomplete
    dominance = incomplete * math.log(INCOMPLETE) + complete * math.log(1 - INCOMPLETE)
    return dominance - choices - (len(idea.loci) - 1) * math.log(2)


def edits(
    idea: Idea, founders: tuple[str, ...], seen: tuple[str, ...], most: int
) -> Iterator[Idea]:
    """Ideas one edit away that explain the founders' looks, with at most `most` loci."""
    looks = (*seen, UNSEEN)
    if isinstance(idea, NonGeneticRule):
        yield NonGeneticRule(SOIL)
        if len(set(founders)) > 1:
            yield from (
                NonGeneticRule(MOTHER),
                NonGeneticRule(FATHER),
                *(NonGeneticRule(BLENDING, look) for look in looks),
            )
        drafts = _first_pathways(founders)
    else:
        drafts = _changed(idea, looks, len(founders))
    for draft in drafts:
        if 0 < len(draft.loci) <= most and _explains(draft, founders) and draft.is_lean:
            yield draft


def _explains(pathway: Pathway, founders: tuple[str, ...]) -> bool:
    for line, look in enumerate(founders):
        blocked = (locus.look for locus in pathway.loci if locus.carriers[line])
        if next(blocked, pathway.wild) != look:
            return False
    wholes = {pathway.wild, *(locus.look for locus in pathway.loci)}
    halves = {locus.half for locus in pathway.loci} - {UNSEEN}
    return not wholes & halves and all(locus.look != pathway.wild for locus in pathway.loci)


def _first_pathways(founders: tuple[str, ...]) -> Iterator[Pathway]:
    """Add hidden factors: a locus for each look of the founders, but the usual one.

    Some founder is taken to show the usual look. Without that, two tightly linked loci could mimic
    incomplete dominance in any cross of lines and their hybrids.
    """
    for wild in dict.fromkeys(founders):
        variants = [look for look in dict.fromkeys(founders) if look != wild]
        for order in permutations(variants):
            loci = (
                Locus(look, None, tuple(int(own == look) for own in founders)) for look in order
            )
            yield Pathway(wild, tuple(loci))


def _changed(pathway: Pathway, looks: tuple[str, ...], lines: int) -> Iterator[Pathway]:
    loci, halves = pathway.loci, (None, *looks)
    sets = [carriers for carriers in product((0, 1), repeat=lines) if 0 < sum(carriers) < lines]

    def spliced(start: int, stop: int, *new: Locus) -> Pathway:
        return replace(pathway, loci=(*loci[:start], *new, *loci[stop:]))

    for index in range(len(loci) + 1):  # add a locus, which masks those after it
        for look, carriers in product(looks, sets):
            alike = [locus.half for locus in loci if locus.look == look]
            for half in dict.fromkeys((None, UNSEEN, *alike, *_spare(pathway, looks))):
                yield spliced(index, index, Locus(look, half, carriers))
    for index, locus in enumerate(loci):
        yield spliced(index, index + 1)
        for look, half in product(looks, halves):
            yield spliced(index, index + 1, replace(locus, look=look, half=half))
        for one in sets:
            yield spliced(index, index + 1, replace(locus, carriers=one))
            for other in sets:  # what seemed one locus is two that complement each other
                if tuple(map(max, one, other)) == locus.carriers:
                    for half in {None, locus.half}:
                        pair = replace(locus, carriers=one), Locus(locus.look, half, other)
                        yield spliced(index, index + 1, *pair)
    for order in permutations(loci):
        yield replace(pathway, loci=order)
    for first, second in permutations(range(len(loci)), 2):  # the dominance was the other's
        swapped = list(loci)
        swapped[first] = replace(loci[first], half=loci[second].half)
        swapped[second] = replace(loci[second], half=loci[first].half)
        yield replace(pathway, loci=tuple(swapped))


def _spare(pathway: Pathway, looks: tuple[str, ...]) -> list[str]:
    return [look for look in looks if look not in pathway.table]
