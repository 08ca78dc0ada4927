"""The robot's notebook: what happened in a garden, and that told for a reader.

`entries` holds the facts. `summary` tells them briefly, for a terminal, and `book` in full, with
`pictures`. Both draw on `events` (what changed in a season) and `ending`; `counts` tabulates beds,
beside the `ratios` that a theory expects.
"""
