"""Model criticism: does any hypothesis fit, where not, and what would fit better?

Start with `verdict.check`, the fit check. It takes the `residuals` (randomised quantile residuals
at posterior draws) and tests them with an `e_process`, a mixture of Bayes factors for the
`alternatives`. `findings` says where a misfit lies.

The rest stand alone:

- `potential`: Harper and Lee's potential information, which is what is left to explain;
- `sensitivity`: prior sensitivity analysis;
- `claims`: the Full Bayesian Significance Test of a sharp claim;
- `proposals`: a search over edits of the hypotheses, ranked by cross-validation.

`results` has what all of these hand to users.
"""
