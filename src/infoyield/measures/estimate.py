"""`Estimate`: a figure that knows how far to be trusted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """`error` is one standard error, with any known bias added in."""

    value: float
    error: float
    method: str
