"""Information measures as pure functions on arrays."""

from infoyield.measures.empirical import (
    empirical_entropy,
    empirical_information,
    empirical_log_likelihood,
    model_information,
    potential_information,
)
from infoyield.measures.estimate import Estimate
from infoyield.measures.terms import SampleEstimate

__all__ = [
    "Estimate",
    "SampleEstimate",
    "empirical_entropy",
    "empirical_information",
    "empirical_log_likelihood",
    "model_information",
    "potential_information",
]
