"""Belief in, information out: the yield of experiments and of plans.

Start with `question`, which says what is to be learned (its named `quantities` and `relevance`
included). `worth` gives a plan's yield, through `information`, which chooses among the
`estimators`. `search` and `ranking` find the best single experiments, and `rounds` the best
rounds. `capacity` is the limit of endless replicates, from the density of the draws'
`fingerprints` (`pushforward`, by `coarea`). `separability` proves that no runs would help.

`live_table` scores a live trial by one product with its `live_weights`. `likelihoods` works on the
caller's own arrays.
"""

from infoyield.planning.likelihoods import (
    YieldCurve,
    control_information,
    expected_information,
    yield_curve,
)

__all__ = ["YieldCurve", "control_information", "expected_information", "yield_curve"]
