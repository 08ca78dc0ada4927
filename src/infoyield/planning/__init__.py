"""Belief in, information out: the yield of experiments and of plans."""

from infoyield.planning.likelihoods import (
    YieldCurve,
    control_information,
    expected_information,
    yield_curve,
)

__all__ = ["YieldCurve", "control_information", "expected_information", "yield_curve"]
