"""Information measures as pure functions: arrays in, numbers out. They know nothing of studies.

Start with `information`, the entropies and divergences of tables of probabilities. The others:

- `empirical`: the same from samples, by the `entropy_estimators`, each as an `estimate`;
- `maximum_entropy`: the distribution with the most entropy, given some means;
- `fisher`: Fisher information, the Fisher-Rao length and Jeffreys' prior;
- `laplace`: Laplace's approximation of a posterior;
- `significance`: the Full Bayesian Significance Test, which maximises on a claim's `surface`.

`inputs` checks the arguments of them all.
"""

from infoyield.measures.empirical import (
    empirical_entropy,
    empirical_information,
    empirical_log_likelihood,
    model_information,
    potential_information,
)
from infoyield.measures.estimate import Estimate, SampleEstimate
from infoyield.measures.fisher import (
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
from infoyield.measures.laplace import NormalApproximation, normal_approximation
from infoyield.measures.maximum_entropy import MaxEnt, jeffrey_update, maxent, maxent_distribution
from infoyield.measures.significance import Significance, combine_fbst, fbst, standardised_e_value

__all__ = [
    "Estimate",
    "MaxEnt",
    "NormalApproximation",
    "SampleEstimate",
    "Significance",
    "combine_fbst",
    "conditional_entropy",
    "divergence",
    "empirical_entropy",
    "empirical_information",
    "empirical_log_likelihood",
    "entropy",
    "fbst",
    "fisher_information",
    "fisher_length",
    "jeffrey_update",
    "jeffreys_prior",
    "maxent",
    "maxent_distribution",
    "model_information",
    "mutual_information",
    "normal_approximation",
    "potential_information",
    "standardised_e_value",
    "zellner_gain",
]
