"""Batch design: choosing the runs of a round together.

Start with `batch_search`. It runs Fedorov's `exchange` on the surrogates `d_optimal`,
`discrimination` and `particle_surrogate`, and holds their batches against `space_filling` ones.
"""

from infoyield.planning.rounds.batch_search import Batch, best_batch, sufficient_prefix
from infoyield.planning.rounds.exchange import BatchLimits

__all__ = ["Batch", "BatchLimits", "best_batch", "sufficient_prefix"]
