"""Belief in, information out: the yield of experiments and of plans."""

from infoyield.planning.likelihoods import expected_information

__all__ = ["expected_information"]
