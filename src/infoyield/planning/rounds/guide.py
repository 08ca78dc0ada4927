"""A guide is a quick stand-in for the yield of a round, good enough to compare small changes."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from infoyield.arrays import Array
from infoyield.model.runs import Runs
from infoyield.planning.question import Question
from infoyield.planning.utility import utility


class Guide(Protocol):
    """It is made for some candidates, and holds the runs of a round among them."""

    def change(self, candidate: int, by: int) -> None:
        """Add a run (1), or take one away (-1)."""

    def value(self) -> float: ...

    def values(self) -> Array:
        """The value with one more run of each candidate."""


class Sum:
    """Of guides to separate parts of the goal."""

    def __init__(self, parts: Sequence[Guide]) -> None:
        self._parts = parts

    def change(self, candidate: int, by: int) -> None:
        for guide in self._parts:
            guide.change(candidate, by)

    def value(self) -> float:
        return sum(guide.value() for guide in self._parts)

    def values(self) -> Array:
        return np.sum([guide.values() for guide in self._parts], axis=0)


class Exact:
    """The yield itself, for small problems in which that is an exact sum."""

    def __init__(self, question: Question, candidates: Runs, controls: Collection[str]) -> None:
        self._question, self._candidates, self._controls = question, candidates, controls
        self._counts = np.zeros(len(candidates), dtype=np.int64)
        self._known = {self._counts.tobytes(): 0.0}

    def change(self, candidate: int, by: int) -> None:
        self._counts[candidate] += by

    def _of(self, counts: Array) -> float:
        if (key := counts.tobytes()) not in self._known:
            plan = replace(self._candidates, counts=counts)[counts > 0]
            self._known[key] = utility(self._question, plan, self._controls, 1 / 16).value
        return self._known[key]

    def value(self) -> float:
        return self._of(self._counts)

    def values(self) -> Array:
        return np.array(
            [self._of(self._counts + one) for one in np.eye(len(self._counts), dtype=np.int64)]
        )
