"""Stern's paper on entropy and randomness."""

from infoyield.papers.parts import Paper
from infoyield.papers.stern.inference import bregman, posteriors
from infoyield.papers.stern.misprints import misprints
from infoyield.papers.stern.randomness import (
    integration,
    lattice,
    perceived_randomness,
    point_sets,
    van_der_corput,
)

STERN = Paper(
    "Stern's testimony of entropy, recomputed",
    "Julio Michael Stern, “Spencer-Brown vs. Probability and Statistics: Entropy's Testimony on"
    " Subjective and Objective Randomness”, Information 2 (2011), 277–301,"
    " doi:10.3390/info2020277.",
    (
        lattice,
        van_der_corput,
        point_sets,
        integration,
        perceived_randomness,
        bregman,
        posteriors,
        misprints,
    ),
)
