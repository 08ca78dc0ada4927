"""What a run measures."""

import math
from dataclasses import dataclass

from infoyield.model.distributions import Kind
from infoyield.model.formulas import Formula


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
