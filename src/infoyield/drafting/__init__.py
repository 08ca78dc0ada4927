"""A study drafted from a user's table and a template. Start with `draft`.

`survey` finds the columns of a table whose headings nobody has named yet. `roles` says what each
is for, searching their `pool` by `clues`, and `reading` reads them as a study would. `scales` takes
their orders of magnitude, and `repeats` finds the plates. `rivals` fills the `template` in with all
that, and `text` writes it as a study file.

This file imports nothing, since `--help` needs `new_study`.
"""
