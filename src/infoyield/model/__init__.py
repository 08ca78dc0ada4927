"""Formulas, distributions, factors and hypotheses, which make a validated, frozen `Model`."""
