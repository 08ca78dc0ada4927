"""Priors. Start with `prior`, the map from normal scores to a hypothesis's parameters.

`maxent` and `jeffreys` work out priors that are not written down, and `perturbations` varies them
for an analysis of sensitivity.
"""
