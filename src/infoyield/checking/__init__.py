"""Checks on a belief: does any hypothesis fit, where not, and what would fit better?

Start with `verdict.check`, the fit check. `residuals` turns each reading of the `rows` into a
normal score, and the `bettors` place `wagers` against those scores. `evidence` adds draws until
their mean payout, after `truncation`, is clear. `findings` and `surprises` say where a misfit is.

The rest stand alone. `potential` measures what is left to explain, `sensitivity` tries other
priors, `claims` tests a sharp claim, and `proposals` searches for a better hypothesis.
"""
