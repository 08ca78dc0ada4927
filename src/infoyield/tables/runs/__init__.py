"""Tables in which each row is a run. Start with `data.read_data`.

It makes a `Record` of each table of results (`records`), and fills in blank results from a plate
reader's grids (`wells`). `plans` reads runs that are not done yet, and `typed` one run from the
command line or from Python. All read the `settings` of a row alike.

`sheets` writes a round as a run sheet, and `journal` keeps the runs of a live experiment.
`recognition` tells a study's tables from the other files in its folder.
"""
