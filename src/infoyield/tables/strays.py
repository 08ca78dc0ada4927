"""Tables in a study's folder that the study does not read. They are named, and never counted."""

import os
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from infoyield.boundary import STUDY_FILE, is_outside, real
from infoyield.errors import InputError
from infoyield.tables.layout import Layout
from infoyield.tables.paths import SUFFIXES, UNSEEN
from infoyield.tables.recognition import is_notes, is_plans
from infoyield.words import natural_order

MOST_ENTRIES = 5_000
"""Files and folders looked at, nearest first: a study may sit at the top of a home folder."""
MOST_OPENED = 20
LARGEST_OPENED = 50_000
"""So many files, up to this size, are opened to see whether they are only notes or plans."""
_APART = (STUDY_FILE, "pyvenv.cfg")
"""A folder that holds one of these is another study, or Python's."""


def find_strays(
    folder: Path, listed: Sequence[Path], used: Collection[Path], layout: Layout
) -> list[Path]:
    """The tables in `folder` whose real paths are not `used`, and the folders that lie in those
    `listed` for data but cannot be searched, since they are outside."""
    found: dict[Path, Path] = {}
    for start in (*listed, folder):
        for path in islice(_entries(start, folder), MOST_ENTRIES):
            is_table = path.suffix.lower() in SUFFIXES and os.path.isfile(path)  # noqa: PTH113
            is_shut = start != folder and os.path.isdir(path) and is_outside(path, folder)  # noqa: PTH112
            if (is_table or is_shut) and real(path) not in used:
                found.setdefault(real(path), path)
    paths = sorted(found.values(), key=lambda path: natural_order(path.as_posix()))
    return [
        p for at, p in enumerate(paths) if at >= MOST_OPENED or not _is_other(p, folder, layout)
    ]


def _entries(start: Path, study: Path) -> Iterator[Path]:
    """Breadth first, and through no link. Of a folder outside, only the folders in it."""
    waiting, outside = deque([start]), is_outside(start, study)
    while waiting:
        with suppress(OSError), os.scandir(folder := waiting.popleft()) as listing:
            for entry in listing:
                if entry.name.startswith(UNSEEN) or (outside and not entry.is_dir()):
                    continue
                yield (path := folder / entry.name)
                if entry.is_dir(follow_symlinks=False) and not is_outside(path, study):
                    waiting += [] if any(os.path.lexists(path / n) for n in _APART) else [path]


def _is_other(path: Path, folder: Path, layout: Layout) -> bool:
    if is_outside(path, folder) or path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return False
    with suppress(InputError, OSError):
        size = path.stat().st_size
        return size <= LARGEST_OPENED and (
            not size or is_plans(path, layout) or is_notes(path, layout)
        )
    return False
