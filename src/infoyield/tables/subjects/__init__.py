"""Tables of subjects, for `infoyield allocate`.

Start with `reading.read_subjects`, which checks the cells of the table that `opening` finds.
`allocated` writes the table again with its arms, and reads that back for a test.
"""

from infoyield.tables.subjects.allocated import Rule, read_allocated, write_allocated
from infoyield.tables.subjects.reading import Subjects, read_subjects

__all__ = ["Rule", "Subjects", "read_allocated", "read_subjects", "write_allocated"]
