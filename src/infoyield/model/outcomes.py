"""What a run measures."""

import math
from dataclasses import dataclass

from infoyield.arrays import Array
from infoyield.model.distributions import Distribution, Kind
from infoyield.model.expressions import Formula


@dataclass(frozen=True)
class Outcome:
    """One measured column.

    `kind` says which values are possible at all: any finite number, whole numbers from 0, 0 or 1,
    or one of `labels`. `cost` is added to each run that measures it. A `control` is optional.
    `relevance` is the chance that the outcome bears on the question, in terms of factors and
    parameters; None is 1. Readings below `low` or above `high` are censored.
    """

    name: str
    kind: Kind
    labels: tuple[str, ...] = ()
    cost: float = 0.0
    control: bool = False
    relevance: Formula | None = None
    low: float = -math.inf
    high: float = math.inf

    @property
    def is_limited(self) -> bool:
        return self.low > -math.inf or self.high < math.inf


Shape = tuple[int, ...]


@dataclass(frozen=True)
class DrawnEffect:
    """A nuisance's `values`, [row, draw], beside its `prior`. They are NaN except in one row of
    each level, and a listed value is its position."""

    name: str
    per: str
    prior: Distribution
    values: Array
