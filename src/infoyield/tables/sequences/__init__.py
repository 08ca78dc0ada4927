"""Files that hold a sequence of symbols, for `infoyield randomness`.

`reading.read_sequence` finds the cells that hold the sequence, and `symbols` cuts them up.
"""

from infoyield.tables.sequences.reading import read_sequence

__all__ = ["read_sequence"]
