"""Tables as people save them, read into `Runs`.

`delimited`, `workbook` and `frames` each turn a source into a `Grid` of raw cells. `header` finds
the row that holds the study's names, and `table` takes the rows below it. `fields` and `numbers`
give a cell its meaning. `data`, `plans` and `experiments` assemble the three kinds of table.

Each table of data is a `Record`. `copies` settles which of the rows with one run id counts.
`plates` finds a plate reader's grids, `pairing` their run sheets, and `wells` joins the two.
`torn` leaves out the rows of a journal that were cut short.
"""

from infoyield.files.tables.data import Data, read_data
from infoyield.files.tables.experiments import read_experiments
from infoyield.files.tables.layout import Layout
from infoyield.files.tables.paths import find_data, would_find
from infoyield.files.tables.plans import read_plans
from infoyield.files.tables.settings import read_setting

__all__ = [
    "Data",
    "Layout",
    "find_data",
    "read_data",
    "read_experiments",
    "read_plans",
    "read_setting",
    "would_find",
]
