"""Harper and Lee's RoboMendel story, with every yield computed from the example's studies."""

from infoyield.mendel.story.figures import (
    ControlCurves,
    Dilution,
    NewTrait,
    Selfing,
    dilution,
    figure2,
    figure3,
    figure4,
    new_trait,
    plants_to_self,
)
from infoyield.mendel.story.printed import Printed, YieldTable, tables

__all__ = [
    "ControlCurves",
    "Dilution",
    "NewTrait",
    "Printed",
    "Selfing",
    "YieldTable",
    "dilution",
    "figure2",
    "figure3",
    "figure4",
    "new_trait",
    "plants_to_self",
    "tables",
]
