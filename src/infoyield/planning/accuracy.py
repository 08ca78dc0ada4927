"""`Accuracy`: how small the error of an expected information gain should be."""

from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array

USUAL = 0.02
"""The relative error of a figure that is reported. Estimators state their sample sizes for it."""


@dataclass(frozen=True)
class Accuracy:
    """A standard error of `relative` times the yield. A yield under 0.025 bit counts as 0.025, and
    one over 0.75 bit as 0.75, so the default asks for between 0.0005 and 0.015 bit.

    It is an aim. Where no estimator reaches it, the best figure stands, with its own error.
    """

    relative: float = USUAL

    def tolerance(self, bits: Array | float) -> Array:
        """The error that is aimed for, in bits, with the shape of `bits`."""
        return self.relative * np.clip(bits, 0.025, 0.75)

    def is_met(self, bits: Array, errors: Array) -> Array:
        """Whether figures need no further work. A loose accuracy only sorts candidates, on shared
        draws whose errors mostly cancel, so there a small yield may have the error of a large."""
        return errors <= self.tolerance(bits if self.looseness <= 1 else np.inf)

    @property
    def looseness(self) -> float:
        """The tolerance, as a multiple of the default's."""
        return self.relative / USUAL

    @property
    def effort(self) -> float:
        """The Monte Carlo work that it takes, as a share of the default's."""
        return self.looseness**-2

    @staticmethod
    def with_effort(effort: float) -> "Accuracy":
        """What that share of the default's work buys."""
        return Accuracy(USUAL / effort**0.5)


REPORTED = Accuracy()
"""For a figure that users act on."""
