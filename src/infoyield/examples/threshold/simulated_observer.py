"""Sixty adaptive trials of a simulated observer, whose true threshold is 3% contrast.

For a real experiment, let `present` show the pattern, and give the journal another name.
"""

import math
import random
from pathlib import Path

import infoyield


def present(contrast: float, chance: random.Random) -> bool:
    seen = 1 - math.exp(-((contrast / 3) ** 3.5))
    return chance.random() < 0.5 + 0.48 * seen


live = infoyield.load(Path(__file__).parent).live(journal="data/simulated_trials.csv")
while (trial := live.ask()).number <= 60:  # If it is stopped, it goes on where it was.
    correct = present(float(trial.settings["contrast"]), random.Random(trial.number))
    live.tell(trial, correct=correct)
print(live.status())
