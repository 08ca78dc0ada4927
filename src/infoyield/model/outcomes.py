"""What a run measures."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["real", "count", "binary", "label"]


@dataclass(frozen=True)
class Outcome:
    """One measured column.

    `kind` says which values are possible at all: any finite number, whole numbers from 0, 0 or 1,
    or one of `labels`. `cost` is added to each run that measures it.
    """

    name: str
    kind: Kind
    labels: tuple[str, ...] = ()
    cost: float = 0.0
