"""The forms that tables are saved in. Start with `opening`, which gives any source's grids.

It leaves workbooks to `workbook`, and `formatting` finds how those show their cells. `writing`
saves a new table.
"""
