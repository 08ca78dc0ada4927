"""The robot's notebook: what happened in a garden, and that told for a reader.

Start with `entries`, which holds the facts and tells them briefly. `book` tells them in full, as a
page with `pictures`.
"""
