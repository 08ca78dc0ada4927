"""The check that a relevance is a chance: from 0 to 1, wherever the priors and factors reach."""

from collections.abc import Mapping

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.model.expressions import Formula
from infoyield.model.priors.prior import Prior
from infoyield.spec.parameters import probe, tried_at
from infoyield.spec.wording import show


def check_relevance(formula: Formula, earlier: Prior, settings: Mapping[str, Array]) -> None:
    """`earlier` and `settings` hold the parameters, lets and factors that the formula uses."""
    scope, allowed = probe(earlier, settings)
    with np.errstate(all="ignore"):
        values = np.broadcast_to(scope.evaluate(formula.tree), allowed.shape)
    if len(wrong := np.flatnonzero(allowed & ~((values >= 0) & (values <= 1)))):
        where = tried_at(scope, earlier, settings, wrong[0])
        raise refuse(
            f"{show(formula.text)} is {values[wrong[0]]:g}{where}"
            if formula.names
            else f"it is {values[0]:g}",
            "A relevance is a chance: keep it from 0 to 1.",
        )
