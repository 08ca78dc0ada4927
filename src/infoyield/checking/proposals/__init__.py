"""New hypotheses, as small edits of the leading ones.

`trees` builds, rewrites and prints formulas, and `links` moves the centre of any family. A `draft`
is a hypothesis being edited; its `base` knows the fit and the scales of the data. `noise`, `terms`
and `numbers` are the library of edits. `climbing` screens them all, `held_out` scores the best few,
and `search` ranks those.
"""

from infoyield.checking.proposals.draft import Changes, Edit
from infoyield.checking.proposals.search import FEWEST_RUNS, EditRanking, RankedEdit, search_edits

__all__ = ["FEWEST_RUNS", "Changes", "Edit", "EditRanking", "RankedEdit", "search_edits"]
