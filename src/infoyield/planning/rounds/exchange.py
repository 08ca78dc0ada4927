"""MERGED

A guide is a quick stand-in for the yield of a round, good enough to compare small changes.

Build a round on a guide's word, by greedy selection and Fedorov's (1972) exchanges.

Adding the best run each time never finds runs that are worth something only together. Backward
elimination does: it starts from every candidate, and drops the one that is least missed.
"""

import heapq
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from infoyield.arrays import Array
from infoyield.model.runs import Runs
from infoyield.planning.question import Question
from infoyield.planning.utility import utility


class Surrogate(Protocol):
    """It is made for some candidates, and holds the runs of a round among them."""

    def change(self, candidate: int, by: int) -> None:
        """Add a run (1), or take one away (-1)."""

    def value(self) -> float: ...

    def values(self) -> Array:
        """The value with one more run of each candidate."""


class SurrogateSum:
    """Of guides to separate parts of the goal."""

    def __init__(self, parts: Sequence[Surrogate]) -> None:
        self._parts = parts

    def change(self, candidate: int, by: int) -> None:
        for guide in self._parts:
            guide.change(candidate, by)

    def value(self) -> float:
        return sum(guide.value() for guide in self._parts)

    def values(self) -> Array:
        return np.sum([guide.values() for guide in self._parts], axis=0)


class ExactSurrogate:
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


SLACK = 1 + 1e-9
MOST_EXCHANGES = 48


@dataclass(frozen=True)
class BatchLimits:
    """At most so many runs, within a budget; either may be infinite."""

    runs: float
    budget: float


class FedorovExchange:
    """`chosen` lists candidates in the order in which they were added."""

    def __init__(self, guide: Surrogate, setups: Array, prices: Array, limits: BatchLimits) -> None:
        self._guide, self._setups, self._prices, self._limits = guide, setups, prices, limits
        self._counts = np.zeros(len(prices), dtype=int)
        self.chosen: list[int] = []

    def _add(self, candidate: int) -> None:
        self._guide.change(candidate, 1)
        self._counts[candidate] += 1
        self.chosen.append(candidate)

    def _remove(self, candidate: int) -> None:
        self._guide.change(candidate, -1)
        self._counts[candidate] -= 1
        del self.chosen[len(self.chosen) - 1 - self.chosen[::-1].index(candidate)]

    def _left(self) -> float:
        spent = self._counts @ self._prices + (self._counts > 0) @ self._setups
        return self._limits.budget * SLACK - spent

    def start(self, sharers: Sequence[float], cores: Sequence[list[int]]) -> None:
        """Fill the round from nothing, once for each guess at the runs that will share a setup,
        and from each of the `cores`. Keep the best; of equals, the first."""
        best: tuple[float, list[int]] = (-np.inf, [])
        for guess, core in [*((guess, []) for guess in sharers), *((1, core) for core in cores)]:
            self.become(list(core))
            self._fill(guess)
            if (value := self._guide.value()) > best[0] + 1e-6:
                best = value, list(self.chosen)
        self.become(best[1])

    def eliminate(self) -> list[list[int]]:
        """The candidates that are left when they fit the limits, and when they fit half of them.

        Only the loss of the next to go is brought up to date (Minoux 1978)."""
        costs, budget = self._prices + self._setups, self._limits.budget * SLACK
        self.become(np.flatnonzero(costs <= budget).tolist())
        by_cost = costs.mean() * self._limits.runs > budget

        def loss(candidate: int, before: float) -> float:
            self._guide.change(candidate, -1)
            lost = before - self._guide.value()
            self._guide.change(candidate, 1)
            return lost / (costs[candidate] + 1e-300) if by_cost else lost

        value, cores = self._guide.value(), []
        queue = sorted((loss(candidate, value), candidate, 0) for candidate in self.chosen)
        whole = len(queue)
        for share in (1, 0.5):
            while (
                len(queue) > share * self._limits.runs or costs[self.chosen].sum() > share * budget
            ):
                _, candidate, dropped = heapq.heappop(queue)
                if dropped == whole - len(queue) - 1:
                    self._remove(candidate)
                    value = self._guide.value()
                else:
                    heapq.heappush(
                        queue, (loss(candidate, value), candidate, whole - len(queue) - 1)
                    )
            cores.append([candidate for _, candidate, _ in sorted(queue, reverse=True)])
        return cores

    def _fill(self, sharers: float = 1, barred: int | None = None) -> None:
        while len(self.chosen) < self._limits.runs:
            new, left = self._counts == 0, self._left()
            extras = self._prices + new * self._setups
            usable = (extras <= left) & (np.arange(len(new)) != barred)
            if not usable.any():
                return
            gains = self._guide.values() - self._guide.value()
            if gains[usable].max() < 1e-7 and self.chosen:  # nothing is left, so repeat evenly
                if self._limits.runs == np.inf:
                    return
                gains = np.where(new, 0, 1 / np.maximum(self._counts, 1))
            elif (
                left / extras[usable].max() < self._limits.runs - len(self.chosen)
                and left >= 2 * extras[usable].min()
            ):
                gains = gains / (self._prices + new * self._setups / sharers + 1e-300)
            self._add(
                int(np.argmax(np.where(usable, gains - 1e-9 * extras / extras.max(), -np.inf)))
            )

    def exchange(self) -> None:
        """Take out one run of an experiment, or all, and refill; keep what does better."""
        tries = 0
        for _ in range(8):
            start = self._guide.value()
            for candidate in dict.fromkeys(self.chosen):
                while tries < MOST_EXCHANGES and self._counts[candidate]:
                    tries += 1
                    if not self._try(candidate, 1, 1e-6):
                        break
                if self._setups[candidate] and 1 < self._counts[candidate] <= 16:
                    self._try(candidate, self._counts[candidate], 1e-6)
            if self._guide.value() <= start + 1e-4:
                return

    def tidy(self, loss: float) -> None:
        """Move the runs of one experiment to another in the round, if that loses next to nothing:
        replicates are less work, and show the noise."""
        for candidate in sorted(set(self.chosen), key=lambda own: self._counts[own]):
            before, order, count = self._guide.value(), list(self.chosen), self._counts[candidate]
            if not count or count == len(order):
                continue
            self._remove(candidate)
            others = (self._counts > 0) & (np.arange(len(self._counts)) != candidate)
            target = int(np.argmax(np.where(others, self._guide.values(), -np.inf)))
            self.become([target if own == candidate else own for own in order])
            if self._guide.value() < before - loss or self._left() < 0:
                self.become(order)

    def _try(self, candidate: int, count: int, margin: float) -> bool:
        before, order = self._guide.value(), list(self.chosen)
        for _ in range(count):
            self._remove(candidate)
        self._fill(barred=candidate)
        short = len(self.chosen) < len(order) and self._limits.budget == np.inf
        if self._guide.value() > before + margin and not short:
            return True
        self.become(order)
        return False

    def become(self, order: list[int]) -> None:
        wanted = np.bincount(order, minlength=len(self._counts))
        for candidate in np.flatnonzero(wanted != self._counts):
            change = int(wanted[candidate] - self._counts[candidate])
            for _ in range(abs(change)):
                self._guide.change(int(candidate), 1 if change > 0 else -1)
        self._counts, self.chosen = wanted, order
