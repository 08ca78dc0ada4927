"""Tables as people save them, read into `Runs`. Start with `data.read_data`.

From a file to values: `paths` finds the files. `delimited`, `workbook`, `frames` and `journals`
each turn a source into a `Grid` of raw cells. `header` finds the row that holds the `names` in the
study's `layout`, and `rows` the body below it; together they make a `Table`. `columns` reads that
by the rules in `fields`, `numbers`, `censoring` and `levels`.

From values to runs: `data`, `plans` and `experiments` assemble the three kinds of table, the first
two through `settings`. Each table of data is a `Record`, and `copies` settles which of the rows
with one run id counts. `plates` finds a plate reader's grids, `pairing` their run sheets, and
`wells` joins the two.

Against misreading: `formatting` finds how a workbook shows its cells, and `shown` reads them so.
`lookalikes` refuses tables whose rows are not runs, and `duplicates` a table that was saved twice.
"""
