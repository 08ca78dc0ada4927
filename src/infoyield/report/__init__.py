"""Results for people and for programs.

`status`, `plan` (with `round`), `scores`, `curve` and `predictions` each turn one kind of result
into `blocks`: sentences and tables. `render` lays those out for a terminal or a notebook, and
writes JSON. `wording` formats numbers, and `yields` holds what reports of bits share.
"""
