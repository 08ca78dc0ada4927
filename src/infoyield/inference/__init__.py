"""Model and runs in, belief out."""

from infoyield.inference.belief import Belief, Stratum
from infoyield.inference.weighing import weigh

__all__ = ["Belief", "Stratum", "weigh"]
