"""Random effects, which users call nuisances, summed or integrated out of the likelihood.

Start with `effects` and `mixed_model`, the model of outcomes. Its likelihood comes from variable
elimination (`blocks`, `elimination`), with nested quadrature for continuous effects: adaptive
`gauss_hermite` or, where `smoothness` and `multimodality` find that unsafe, `clenshaw_curtis`.
Those four are reached only through `elimination`, `shared_grid` and the model's checks for narrow
peaks. `linear_gaussian` and `shared_grid` are quick ways to the pairwise likelihood.
"""

from infoyield.model.random_effects.effects import RUN, RandomEffect
from infoyield.model.random_effects.mixed_model import with_random_effects

__all__ = ["RUN", "RandomEffect", "with_random_effects"]
