"""Writing a plan's round as a run sheet, and saying so in the plan."""

from dataclasses import replace
from pathlib import Path

from infoyield.results import Plan
from infoyield.spec import StudyFile
from infoyield.tables import Data, Layout, would_find
from infoyield.tables.sheets import write_sheet


def with_sheet(
    chosen: Plan,
    path: Path,
    wells: int | None,
    file: StudyFile,
    layout: Layout,
    data: Data,
    patterns: list[str] | None,
) -> Plan:
    """`patterns` are those by which the study finds its data, if it names any."""
    if chosen.round is None or not chosen.round.runs:
        return replace(chosen, notes=(*chosen.notes, "With no round, no sheet was written."))
    notes = write_sheet(
        path,
        [run.settings for run in chosen.round.runs],
        file.model.measured(chosen.round.controls),
        layout,
        data,
        seed=file.model.seed,
        wells=wells,
    )
    if not would_find(path, patterns, file.folder):
        remedy = "Add it to the study's 'data'"
        if patterns is None:
            remedy = f"Move it into {file.folder / 'data'}"
        notes += (
            f"The study will not read {path} where it is. {remedy}, so that plans allow for"
            " its runs and use its results.",
        )
    written = replace(chosen.round, sheet=str(path))
    return replace(chosen, round=written, notes=(*chosen.notes, *notes))
