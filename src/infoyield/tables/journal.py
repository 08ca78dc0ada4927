"""The journal: a CSV file that is only ever appended to, one locked and synced row at a time."""

import codecs
import csv
import io
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from infoyield.boundary import check_stays_inside, real
from infoyield.errors import Mistakes, refuse
from infoyield.tables import Layout
from infoyield.tables.disk import locked, sync, sync_folder
from infoyield.tables.grid import MOST_BYTES, Cell, show
from infoyield.tables.journals import LAST_HEADING, MARKER, is_torn_header, journal_headings
from infoyield.tables.layout import RUN
from infoyield.tables.names import id_prefix
from infoyield.tables.text import read_bytes
from infoyield.tables.writing import check_free, is_converted, spelt
from infoyield.words import first_few


class Journal:
    """Run ids are the file's name and a number, which goes on from those in it and in `ids`.

    Opening a journal checks that it can be appended to. The first row creates the file.
    `study` is the study's folder, if it has one.
    """

    def __init__(
        self, path: Path, layout: Layout, ids: Collection[str], study: Path | None
    ) -> None:
        if path.suffix.lower() != ".csv":
            raise refuse("a journal is a .csv file", "End its name with .csv.", str(path))
        check_stays_inside(path, path.parent if study is None else study)
        self.path, self._layout = real(path), layout
        self._headings = journal_headings(layout)
        self._stem = id_prefix(path) or "journal"
        self._last = self._highest("\n".join(ids))
        self._order, self._size = list(self._headings), -1
        if os.path.lexists(self.path):
            self._catch_up()
        else:
            mistakes = Mistakes()
            check_free(self.path, mistakes)
            mistakes.raise_any()

    def append(self, cells: Mapping[str, Cell]) -> str:
        """Return the new run's id, once its row is on the disk."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with locked(self.path):
                if not self.path.exists():
                    self._create()
                lead = b"" if self.path.stat().st_size == self._size else self._catch_up()
                run = f"{self._stem}_r{self._last + 1}"
                row = {**cells, self._layout.extra(RUN): run, LAST_HEADING: MARKER}
                with self.path.open("ab") as file:
                    file.write(lead + _line(row.get(name, "") for name in self._order))
                    sync(file)
                    self._size, self._last = file.tell(), self._last + 1
        except OSError as error:
            raise refuse(
                f"the run could not be written ({error.strerror})",
                "Free some space, or close any program that has the file open. Then give the "
                "result again, unless the last row holds it whole.",
                str(self.path),
            ) from None
        return run

    def _create(self) -> None:
        """The file appears with its header whole. The byte order mark is for Excel."""
        draft = self.path.with_name(f".{self.path.name}.new")
        draft.unlink(missing_ok=True)  # It may be left from a crash, or be a link.
        with draft.open("xb") as file:
            file.write(codecs.BOM_UTF8 + _line(self._headings.values()))
            sync(file)
        draft.rename(self.path)
        self._size = -1
        sync_folder(self.path.parent)

    def _catch_up(self) -> bytes:
        """Take in what others have written, and return what must come before the next row."""
        data = read_bytes(self.path, MOST_BYTES)
        lead = b"\r\n" if data and not data.endswith(b"\n") else b""
        text = data.decode("utf-8-sig", "replace")
        self._last = max(self._last, self._highest(text))
        if LAST_HEADING not in text and (not data or is_torn_header(data, self._layout)):
            self._order = list(self._headings)
            return (lead if data else codecs.BOM_UTF8) + _line(self._headings.values())
        lines = text.splitlines() or [""]
        header = next((line for line in lines if LAST_HEADING in line), lines[0])
        found = [cell.removeprefix("'") for cell in next(csv.reader([header[:100_000]]), [])]
        names = {heading: name for name, heading in self._headings.items()}
        if sorted(found) != sorted(names) or found[-1] != LAST_HEADING:
            raise refuse(
                f"its headings are {first_few([*map(show, found)], 20)}, but this study's journal "
                f"needs {first_few([*map(show, names)], 20)}, with commas between",
                "It is never rewritten. Give it another name, under the study's data if its runs "
                "should still count, and a new journal will be started.",
                str(self.path),
            )
        self._order = [names[heading] for heading in found]
        return lead

    def _highest(self, text: str) -> int:
        numbers = re.findall(rf"(?:^|,){re.escape(self._stem)}_r(\d{{1,18}})", text, re.MULTILINE)
        return max(map(int, numbers), default=0)


def _line(cells: Iterable[Cell]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(" ".join(spelt(cell, is_converted).splitlines()) for cell in cells)
    return text.getvalue().encode()
