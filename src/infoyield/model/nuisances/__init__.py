"""Nuisances, summed or integrated out level by level, inside a `Predictive`.

`layout` finds which rows share which value, and orders the sums. `cells` holds rows against
draws. `sums` works through the layers, with `quadrature` and `pieces` for continuous nuisances;
`roughness` and `scouting` say which of the two is needed, and search the `graphs` of the formulas
for narrow peaks. `joined` adds earlier data, `linear` and `grid` speed up planning's inner loop,
and `marginal` is the `Predictive`.
"""

from infoyield.model.nuisances.marginal import with_nuisances
from infoyield.model.nuisances.nuisance import RUN, Nuisance

__all__ = ["RUN", "Nuisance", "with_nuisances"]
