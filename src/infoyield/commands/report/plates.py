"""Which run is in which well: in the study's run sheets, and in a round that is being planned."""

from infoyield.commands.state import State
from infoyield.results import Round
from infoyield.results.report import Plate, Well
from infoyield.spec import StudyFile
from infoyield.tables import Data
from infoyield.tables.layout import WELL
from infoyield.tables.plates import SHAPES, well_names
from infoyield.tables.sheets import check_plate, laid_out, next_sheet


def plates_in_use(state: State, data: Data) -> tuple[Plate, ...]:
    """Plates with pending runs come first, and then the latest."""
    by_line = {(row.file, row.line): (row.file, row.well) for row in data.wells}
    by_id = {row.run: (row.file, row.well) for row in data.wells if row.run}
    plates: dict[tuple[str, tuple[tuple[str, str], ...]], list[dict[str, Well]]] = {}
    groups = [name for name in state.belief.model.groups if name != WELL]
    for runs, done in ((state.belief.runs, True), (state.pending, False)):
        seen = set()
        for row in range(len(runs) * bool(data.wells)):
            source = str(runs.files[row]), int(runs.lines[row]), runs.ids[row]
            if source not in seen and (place := by_line.get(source[:2]) or by_id.get(source[2])):
                seen.add(source)
                levels = tuple((n, str(runs.groups[n][row])) for n in groups if n in runs.groups)
                own = plates.setdefault((place[0], levels), [{}])
                if place[1] in own[-1]:
                    own.append({})  # a table may go on to a further plate without saying so
                own[-1][place[1]] = Well(place[1], runs.setting(row), done)
    found = [
        Plate(sheet, dict(levels), _size(wells), False, tuple(wells.values()))
        for (sheet, levels), own in plates.items()
        for wells in own
        if wells.keys() <= set(well_names(SHAPES[max(SHAPES)]))
    ]
    found.reverse()
    return tuple(sorted(found, key=lambda plate: all(w.done for w in plate.wells)))


def _size(wells: dict[str, Well]) -> int:
    return min(size for size, shape in SHAPES.items() if wells.keys() <= set(well_names(shape)))


def planned_plate(chosen: Round, size: int, data: Data, file: StudyFile) -> Plate:
    """The layout that `plan --sheet` gives this round, in the next sheet that is free."""
    check_plate(len(chosen.runs), size)
    sheet = next_sheet(file.folder, data)
    places = zip(*laid_out(sheet, len(chosen.runs), size, data, file.model.seed), strict=True)
    wells = tuple(Well(name, chosen.runs[at].settings, False) for at, name in places)
    return Plate(sheet.as_posix(), {}, size, True, wells)
