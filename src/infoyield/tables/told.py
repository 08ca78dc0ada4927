"""One run with its result, from `record` or `tell`: checked, and made the cells of a row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from infoyield.errors import InputError, Mistakes, refuse, suggest
from infoyield.model.design_space.factors import EXPERIMENT
from infoyield.model.runs import Runs, Setting
from infoyield.tables import Data, Layout, read_data
from infoyield.tables.fields import MISSING
from infoyield.tables.grid import Cell, show
from infoyield.tables.names import Names, fold
from infoyield.tables.options import read_run

Cells = dict[str, Cell]
LONGEST_LEVEL = 200


class Teller:
    """Checks a run that the user tells of. Its values are read by the rules of a table's cells,
    except that none may be missing."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout = replace(layout, columns={})
        self._groups = (*layout.own_groups, *layout.optional_groups)
        self._known = [*layout.setting_fields, *self._groups, *layout.outcomes]
        self._names = Names(self._known)

    def cells(self, given: Mapping[str, object], asked: Mapping[str, Setting] | None) -> Cells:
        """The whole row. Settings that are not `given` are those `asked` for, if any were."""
        layout, mistakes = self._layout, Mistakes()
        cells: Cells = {}
        settings: dict[str, Setting] = {}
        for word, value in given.items():
            text, found = str(value).strip(), self._names.matches(str(word))
            if len(found) != 1:
                problem = f"{show(str(word))} is not a factor, an outcome or a grouping"
                mistakes.add(problem, suggest(str(word), self._known))
            elif (name := found[0]) in cells or name in settings:
                mistakes.add(f"{name} is given twice", "Give it one value.")
            elif name in layout.setting_fields:
                settings[name] = text
            else:
                with mistakes.at(name):
                    cells[name] = self._outcome(name, text) if name in layout.outcomes else text
        if not mistakes:
            self._check_complete(cells, mistakes)
        if settings or asked is None:
            with mistakes.at():
                asked = self._settings(settings, asked or {})
        mistakes.raise_any()
        return {n: v if isinstance(v, str) else float(v) for n, v in (asked or {}).items()} | cells

    def runs(self, rows: Sequence[Cells], known: Runs) -> Runs:
        """The rows as a table would give them. Levels keep the spelling that they have so far."""
        blank = dict.fromkeys(self._groups, "")
        try:
            table = [blank | row for row in rows]
            return read_data([table], self._layout, folder=Path(), known=known).runs
        except InputError as error:
            raise InputError(*(replace(mistake, place="") for mistake in error.mistakes)) from None

    def _outcome(self, name: str, text: str) -> Cell:
        field = self._layout.outcome_fields[name]
        if math.isnan(value := field.read_alone(text)):
            raise refuse(
                f"{show(text)} is not a result",
                "Give the value, or leave out an outcome that was not measured.",
            )
        if side := field.side(text):
            return f"{'<=' if side < 0 else '>='}{value!r}"
        return field.labels[int(value)] if field.labels else value

    def _check_complete(self, cells: Cells, mistakes: Mistakes) -> None:
        if cells.keys().isdisjoint(outcomes := self._layout.outcomes):
            mistakes.add("the run has no result", f"Give a value of {' or '.join(outcomes)}.")
        for name in self._groups:
            level = str(cells.get(name, ""))
            if name in self._layout.groups and fold(level) in MISSING:
                mistakes.add(f"the run has no {name}", f"Name it, as in {name}=A.")
            elif len(level) > LONGEST_LEVEL or not level.isprintable():
                remedy = f"Use one line of up to {LONGEST_LEVEL} printable characters."
                mistakes.add(f"{show(level)} cannot name a {name}", remedy)

    def _settings(
        self, given: Mapping[str, Setting], asked: Mapping[str, Setting]
    ) -> dict[str, Setting]:
        """Those `given`, and the rest as `asked`. A new experiment's name sets its own columns."""
        factors, nothing = self._layout.design.factors, Runs.join([])
        kept = {n: v for n, v in asked.items() if n in factors or EXPERIMENT not in given}
        return read_run(kept | dict(given), self._layout, Data(nothing, nothing)).setting(0)
