"""`Claim`: equalities among a hypothesis's parameters, joined by `and` and `or`."""

from dataclasses import dataclass
from typing import Literal

from infoyield.model.expressions import Formula

Reference = Literal["flat", "prior", "jeffreys"]
"""The density against which the posterior's is measured."""


@dataclass(frozen=True, eq=False)
class Claim:
    """It holds where all the formulas of any one branch are 0. `hypotheses` names those that have
    everything that it mentions."""

    text: str
    branches: tuple[tuple[Formula, ...], ...]
    hypotheses: tuple[str, ...]
