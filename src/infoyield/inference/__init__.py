"""From a model and its runs to a `Belief`: a probability for each hypothesis, and parameter draws.

Start with `belief`, then `weighing.weigh`, which builds one. For each stratum it calls `fitting`,
which shapes a `proposal` to the `posterior` by `tempering` and a search for its `modes`, and draws
from it by `importance`. The search uses `line_scans` and `symmetry`.
`updating` takes in further runs, `entering` handles hypotheses that were added late, and
`other_priors` asks what another prior would have given. `summaries`, `diagnostics` and `undefined`
put a belief into numbers and notes.
"""

from infoyield.inference.belief import Belief, Stratum
from infoyield.inference.model_averaging import fit_belief

__all__ = ["Belief", "Stratum", "fit_belief"]
