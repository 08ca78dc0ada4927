"""`infoyield report`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from infoyield.cli.answer import answer
from infoyield.cli.options import (
    AsJson,
    Budget,
    Fix,
    Functions,
    Goal,
    RoundRuns,
    Seed,
    StudyPath,
    Wells,
    read_pairs,
)

if TYPE_CHECKING:
    from infoyield.report.document import Report
    from infoyield.study import Study


def report(
    study: StudyPath = Path(),
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The page to write. Default: report.html in the study's folder."
        ),
    ] = None,
    runs: RoundRuns = None,
    budget: Budget = None,
    wells: Wells = None,
    fix: Fix = None,
    goal: Goal = None,
    as_json: AsJson = False,
    seed: Seed = None,
    functions: Functions = None,
) -> None:
    """Write the advice, with plots and methods, as one web page to hand to a colleague."""
    held = read_pairs(fix)

    def written(opened: "Study") -> "Report":
        from infoyield.tables.disk.boundary import check_stays_inside
        from infoyield.tables.disk.files import check_page

        folder = study if study.is_dir() else study.parent
        path = out or folder / "report.html"
        check_stays_inside(path, folder)
        check_page(path)
        found = opened.report(goal=goal, runs=runs, budget=budget, wells=wells, fix=held)
        return replace(found, page=str(found.save(path)))

    answer(written, study, as_json=as_json, seed=seed, functions=functions)
