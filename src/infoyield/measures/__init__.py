"""Information measures as pure functions on arrays."""

from infoyield.measures.empirical import (
    empirical_entropy,
    empirical_information,
    empirical_log_likelihood,
    model_information,
    potential_information,
)
from infoyield.measures.estimate import Estimate
from infoyield.measures.significance import Significance, combine_fbst, fbst, standardised_e_value
from infoyield.measures.terms import SampleEstimate
from infoyield.measures.approximation import NormalApproximation, normal_approximation
from infoyield.measures.families import maxent_distribution
from infoyield.measures.geometry import (
    fisher_information,
    fisher_length,
    jeffreys_prior,
    zellner_gain,
)
from infoyield.measures.information import (
    conditional_entropy,
    divergence,
    entropy,
    mutual_information,
)
from infoyield.measures.projection import MaxEnt, jeffrey_update, maxent

__all__ = [
    "NormalApproximation",
    "normal_approximation",
    "maxent_distribution",
    "fisher_information",
    "fisher_length",
    "jeffreys_prior",
    "zellner_gain",
    "conditional_entropy",
    "divergence",
    "entropy",
    "mutual_information",
    "MaxEnt",
    "jeffrey_update",
    "maxent",
    "Estimate",
    "SampleEstimate",
    "Significance",
    "combine_fbst",
    "empirical_entropy",
    "empirical_information",
    "empirical_log_likelihood",
    "fbst",
    "model_information",
    "potential_information",
    "standardised_e_value",
]
