"""Harper and Lee's RoboMendel story, with every yield computed from the example's studies.

Start with `telling.tell`. At each step it scores the crosses with the `studies`, grows the best in
`sowing`, and sets the yields beside those `printed` in the paper. `studies` has the paper's curves
too.
"""

from infoyield.mendel.story.printed import Printed, YieldTable, tables
from infoyield.mendel.story.studies import (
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
from infoyield.mendel.story.telling import Step, Story, tell

__all__ = [
    "ControlCurves",
    "Dilution",
    "NewTrait",
    "Printed",
    "Selfing",
    "Step",
    "Story",
    "YieldTable",
    "dilution",
    "figure2",
    "figure3",
    "figure4",
    "new_trait",
    "plants_to_self",
    "tables",
    "tell",
]
