"""Ways to compute a yield. `planning.information` chooses among them.

Sums over a `cloud` of draws: `tables` for discrete outcomes, and `reading` for one continuous
reading, with `convolution` as its fast path.

Averages over `simulated` data sets: `nested` weighs each by its `evidences`, from a pool of draws
or a `local` sample. `targeted` turns those into yields about named quantities, by `densities`.
`spacings` serves thin curved ridges. `laplace`, on `tangents`, is the fast path for posteriors that
are nearly normal.

Continuous named quantities try `reweighting` first, which rests on `donsker_varadhan`.
"""
