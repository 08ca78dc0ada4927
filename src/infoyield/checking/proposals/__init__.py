"""New hypotheses: a search over small edits of the leading ones, ranked by cross-validation.

Start with `search.search_edits`. It takes each leading hypothesis at its best fit (`base`), and
applies the `curve_edits`, `parameter_edits` and `noise_edits` to a `draft` of it, by `rewriting`
its formulas. All get a quick `fitting`, and the best few `inference.cross_validation`.
"""

from infoyield.checking.proposals.draft import Changes, Edit
from infoyield.checking.proposals.search import FEWEST_RUNS, EditRanking, RankedEdit, search_edits

__all__ = ["FEWEST_RUNS", "Changes", "Edit", "EditRanking", "RankedEdit", "search_edits"]
