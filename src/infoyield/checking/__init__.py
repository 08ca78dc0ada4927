"""Belief and runs in; does any hypothesis fit, where not, and what would fit better."""
