"""Nuisances, summed or integrated out level by level, inside a `Predictive`.

`layout` finds which rows share which value, and orders the sums. `cells` holds rows against
draws. `sums` works through the layers, with `quadrature` and `pieces` for continuous nuisances;
`roughness` and `scouting` say which of the two is needed, and search the `graphs` of the formulas
for narrow peaks. `joined` adds earlier data, `linear` and `grid` speed up planning's inner loop,
and `marginal` is the `Predictive`.
"""

from infoyield.model.random_effects.effects import RUN, RandomEffect
from infoyield.model.random_effects.mixed_model import with_random_effects

__all__ = ["RUN", "RandomEffect", "with_random_effects"]
