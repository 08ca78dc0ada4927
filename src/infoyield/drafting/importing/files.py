"""A PEtab problem's YAML file, and the tables and the model that it names.

The problem's folder is guarded as a study's is: hidden files outside it are never read, and a
mistake in another file outside is quoted only if that file is plainly what was expected.
"""

import csv
import io
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from infoyield.drafting.importing.petab_math import IDENTIFIER
from infoyield.drafting.importing.problem import Network
from infoyield.drafting.importing.sbml import read_sbml
from infoyield.drafting.importing.screening import MOST_BYTES
from infoyield.errors import Mistakes, refuse, suggest
from infoyield.spec.wording import LONGEST_TEXT, check_label, show
from infoyield.tables.disk.boundary import is_outside, unquoted
from infoyield.tables.disk.files import read_text

MOST_YAML_BYTES = 100_000

_ADDRESS = re.compile(r"[A-Za-z][\w+.-]+://|[/\\]{2}")


@dataclass(frozen=True)
class TableRow:
    """Its `cells` lack those that are blank or NaN, which PEtab takes alike."""

    place: str
    cells: dict[str, str]

    def text(self, column: str) -> str:
        if column not in self.cells:
            raise refuse(f"{column} is blank", "Fill it in.")
        return self.cells[column]

    def id(self, column: str) -> str:
        if not IDENTIFIER.fullmatch(found := self.text(column)):
            raise refuse(
                f"{show(found)} cannot be a {column}",
                "Use letters, digits and _, and do not start with a digit.",
            )
        return found

    def number(self, column: str) -> float:
        """It may be infinite."""
        if (value := to_number(self.text(column))) is None:
            raise refuse(f"{column} is {show(self.text(column))}", "Write a number, such as 0.5.")
        return value

    def finite(self, column: str) -> float:
        if math.isinf(value := self.number(column)):
            raise refuse(f"{column} is {value}", "Write a finite number.")
        return value

    def items(self, column: str) -> list[str]:
        found = self.cells.get(column)
        return [item.strip() for item in found.split(";")] if found else []

    def one_of(self, column: str, choices: Sequence[str]) -> str:
        """A blank is the first."""
        if (found := self.cells.get(column, choices[0])) not in choices:
            raise refuse(f"{column} cannot be {show(found)}", suggest(found, choices))
        return found


def to_number(text: str) -> float | None:
    try:
        return None if math.isnan(value := float(text)) else value
    except ValueError:
        return None


class ProblemFiles:
    """`keys` are those of PEtab 2, whichever the `version`. `outside` lists what was read there."""

    def __init__(self, path: Path) -> None:
        self.path, self.keys = path, _document(path)
        self.outside: list[Path] = []
        version = self.keys.get("format_version")
        if not isinstance(version, str) or version.split(".")[0] not in ("1", "2"):
            remedy = "Name the YAML file of a PEtab problem of version 1 or 2."
            raise refuse("its format_version is not 1 or 2", remedy, str(path))
        self.version = int(version[0])
        if self.version == 1:
            problem = self._only(self._entry("problems", list), "problems")
            self.keys |= problem if isinstance(problem, dict) else {}
            self.keys["parameter_files"] = self.keys.get("parameter_file")
        for name, extension in self._entry("extensions", dict).items():
            if not isinstance(extension, dict) or extension.get("required") not in (
                "false",
                "False",
            ):
                problem = f"it requires the extension {show(name)}, which is not built"
                raise refuse(problem, "State the problem in core PEtab.", str(path))

    def network(self) -> Network:
        if self.version == 1:
            name = self._only(self._names("sbml_files"), "sbml_files")
        else:
            model = self._only(list(self._entry("model_files", dict).values()), "model_files")
            language, name = (
                own if isinstance(model, dict) and isinstance(own := model.get(key), str) else ""
                for key in ("language", "location")
            )
            if language.lower() != "sbml":
                problem = f"the model's language is {show(language)}, and only sbml is read"
                raise refuse(problem, "Export the model as SBML.", f"{self.path}, model_files")
        path = self._located(name)
        with unquoted(
            path, self.path.parent, "SBML", lambda: "<sbml" in read_text(path, MOST_BYTES).text
        ):
            return read_sbml(path)

    def rows(self, kind: str, *columns: str, is_needed: bool = True) -> list[TableRow]:
        """Of all the tables of one kind, each of which must have the columns."""
        if not (names := self._names(f"{kind}_files")) and is_needed:
            key = "parameter_file" if (kind, self.version) == ("parameter", 1) else f"{kind}_files"
            raise refuse(f"it names no {kind} table", f"Name one under {key}.", str(self.path))
        rows = []
        for path in map(self._located, names):
            with unquoted(path, self.path.parent, f"PEtab's {kind} table", lambda: False):
                rows += _table(path, columns)
        return rows

    def _entry(self, key: str, form: type) -> Any:
        found = self.keys.get(key)
        if found in (None, "", "null", "~"):
            return form()
        if not isinstance(found, form):
            wanted = "a list" if form is list else "a mapping"
            raise refuse(f"{key} is not {wanted}", "Write it as PEtab does.", str(self.path))
        return found

    def _names(self, key: str) -> list[str]:
        found = self.keys.get(key)
        is_one = isinstance(found, str) and found not in ("", "null", "~")
        names: list[Any] = [found] if is_one else self._entry(key, list)
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise refuse(f"{key} is not a list of files", "Name each file once.", str(self.path))
        return names

    def _only(self, entries: list[Any], key: str) -> Any:
        if len(entries) != 1:
            raise refuse(
                f"it has {len(entries)} entries under {key}, and a study takes one model for all "
                "its measurements",
                "Give one. For rival models, write a problem for each and repeat --from.",
                str(self.path),
            )
        return entries[0]

    def _located(self, name: str) -> Path:
        with place(str(self.path)):
            check_label(name, LONGEST_TEXT)
            if _ADDRESS.match(name):
                remedy = "Save that file beside this one, and name it here."
                raise refuse(f"{show(name)} is an address, and nothing is downloaded", remedy)
        path = self.path.parent / name
        if is_outside(path, self.path.parent):
            self.outside.append(path)
        elif not os.path.isfile(path):  # noqa: PTH113  (Path.is_file may raise)
            remedy = f"Put it there, or correct its name in {self.path.name}."
            raise refuse("there is no such file", remedy, str(path))
        return path


@contextmanager
def place(where: str) -> Iterator[None]:
    """Give this place to the block's mistakes, and raise them at once."""
    mistakes = Mistakes()
    with mistakes.at(where):
        yield
    mistakes.raise_any()


def _document(path: Path) -> dict[str, Any]:
    """The base loader makes only text, lists and mappings, and expands no alias."""
    try:
        document = yaml.load(read_text(path, MOST_YAML_BYTES).text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise refuse(
            "this is not YAML, or nests too deeply",
            "Check its indentation, brackets and quotes.",
            f"{path}, line {mark.line + 1}" if mark else str(path),
        ) from None
    return document if isinstance(document, dict) else {}


def _table(path: Path, columns: Sequence[str]) -> list[TableRow]:
    reader = csv.reader(io.StringIO(read_text(path, MOST_BYTES).text, newline=""), delimiter="\t")
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        remedy = "Save it as text with tabs between its cells."
        raise refuse(f"it is not a table ({error})", remedy, str(path)) from None
    (_, header), *body = [line for line in lines if any(line[1])] or [(0, [])]
    if missing := [column for column in columns if column not in header]:
        remedy = "Add it, and part the columns by tabs."
        raise refuse(f"the table has no column {missing[0]}", remedy, str(path))
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise refuse(f"the column {show(twice[0])} stands twice", "Keep one.", str(path))
    rows = []
    for line, cells in body:
        if any(cells[len(header) :]):
            raise refuse("it has more cells than headings", "Remove some.", f"{path}, line {line}")
        pairs = zip(header, cells, strict=False)
        filled = {name: cell for name, cell in pairs if cell.lower() not in ("", "nan")}
        rows.append(TableRow(f"{path}, line {line}", filled))
    return rows
