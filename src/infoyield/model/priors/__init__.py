"""Priors that are worked out and not written down: by `maxent`, by `jeffreys`' rule, or by
`stretching` others.
"""
