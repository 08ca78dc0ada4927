"""Tables of subjects: `reading` opens one, and `allocated` writes and reads back its allocation."""

from infoyield.files.subjects.allocated import Rule, read_allocated, write_allocated
from infoyield.files.subjects.reading import Subjects, read_subjects

__all__ = ["Rule", "Subjects", "read_allocated", "read_subjects", "write_allocated"]
