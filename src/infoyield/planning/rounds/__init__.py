"""Choosing the runs of a round together."""

from infoyield.planning.rounds.choosing import Chosen, choose, enough
from infoyield.planning.rounds.exchange import Limits

__all__ = ["Chosen", "Limits", "choose", "enough"]
