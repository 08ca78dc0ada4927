"""A study as validated, frozen objects: what may be done, and what each hypothesis predicts.

Start with `model` (the whole) and `runs` (the one table). A hypothesis is a prior (`priors`) and a
model of outcomes (`outcomes`), which the rest of the package reaches through `predictive`. The
built-in models are `formula_model` and, around it, `random_effects`. They are written in
`expressions` and `distributions`, and may hold differential equations (`ode`). `design_space` has
the experiments that may be proposed, and `goals` what they are for.
"""
