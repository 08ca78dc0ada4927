"""How answers are shown, with no knowledge of any command.

Start with `result.Result`. A result describes itself in `blocks`, with its numbers in the `wording`
that all share. `render` sets blocks as text or HTML, and writes JSON. `frames` makes data frames.
"""
