"""Harper and Lee's paper on planning experiments."""

from infoyield.papers.harper_lee.empirical import limits, white_flowers
from infoyield.papers.harper_lee.yields import new_traits, yield_curves, yield_tables
from infoyield.papers.parts import Paper

HARPER_LEE = Paper(
    "Harper and Lee's RoboMendel, recomputed",
    "Marc Harper and Christopher J. Lee, “Basic Experiment Planning via Information Metrics: the"
    " RoboMendel Problem”, arXiv:1210.4808 (2012).",
    (white_flowers, limits, yield_curves, yield_tables, new_traits),
)
