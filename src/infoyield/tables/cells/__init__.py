"""Cells and their meaning. Start with `grid`, which holds the raw cells of any source.

`fields` reads a column of them as values, by the rules for `numbers` and for matching `names`.
"""
