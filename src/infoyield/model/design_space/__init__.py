"""Moving about the space of experiments, for `factors.Design`.

`feasibility` says which experiments are allowed. On the `lattice` of all of them, `spreading` fills
the space and `neighbours` gives the moves of a search.
"""
