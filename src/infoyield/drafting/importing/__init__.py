"""A study made from PEtab problems or SBML models. Start with `study`.

`sbml` reads a model, with `mathml` for its formulas. `petab` reads a problem's `files`, with
`petab_math` and `priors`. Both give the plain records in `problem`. `dynamics` turns those into
equations and `readings` into predictions, both adding to one `translation`, and `text` writes the
study file.

Only `sbml` and `mathml` need python-libsbml, and only `files` needs PyYAML.
"""
