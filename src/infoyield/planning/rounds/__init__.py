"""Choosing the runs of a round together."""

from infoyield.planning.rounds.batch_search import Batch, best_batch, sufficient_prefix
from infoyield.planning.rounds.exchange import BatchLimits

__all__ = ["Batch", "BatchLimits", "best_batch", "sufficient_prefix"]
