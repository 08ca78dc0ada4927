"""`Study`: the one door to the product, with a method for each command."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from infoyield.files.study_file import StudyFile, build_study, read_goal, read_study
from infoyield.files.tables import Data, Layout, find_data, read_data, read_plans
from infoyield.inference import Belief, weigh
from infoyield.loop.plan import plan
from infoyield.loop.score import score
from infoyield.loop.status import status
from infoyield.model.formulas import Function
from infoyield.model.model import Model
from infoyield.results import Plan, Scores, Status


class Study:
    """Rival hypotheses and the runs so far. It takes the keys of a study file as keywords.

    `data` may be a data frame as well as paths, which are relative to the working folder.
    `functions` are the caller's own, for use in formulas. Mistakes raise `InputError`.
    """

    def __init__(self, *, functions: Mapping[str, Function] | None = None, **keys: Any) -> None:
        data = keys.pop("data", [])
        self._open(build_study(keys, functions or {}), data)

    def _open(self, file: StudyFile, data: Any) -> None:
        self.model: Model = file.model
        self._layout = Layout(file.model.design, file.model.outcomes, file.columns)
        items = data if isinstance(data, list | tuple) else [data]
        if data is None:
            sources: list[Any] = find_data(None, file.folder)
        elif all(isinstance(item, str | PathLike) for item in items):
            sources = find_data([str(item) for item in items], file.folder)
        else:
            sources = [data]
        self.data: Data = read_data(sources, self._layout, folder=file.folder)

    @cached_property
    def belief(self) -> Belief:
        return weigh(self.model, self.data.runs)

    def status(self) -> Status:
        """What to believe now."""
        return status(self.belief, self.data.notes)

    def plan(self, *, top: int = 10, goal: str | None = None) -> Plan:
        """The `top` best experiments to run next."""
        chosen = self.model.goal if goal is None else read_goal(goal, self.model)
        return plan(self.belief, chosen, top, self.data.notes)

    def score(self, plans: Any, *, goal: str | None = None) -> Scores:
        """What your own plans are worth. `plans` is a table's path, a data frame or rows."""
        chosen = self.model.goal if goal is None else read_goal(goal, self.model)
        source = Path(plans) if isinstance(plans, str | PathLike) else plans
        runs = read_plans(source, self._layout)
        return score(self.belief, chosen, runs, self.data.notes)


def load(
    path: str | PathLike[str],
    *,
    functions: Mapping[str, Function] | None = None,
    seed: int | None = None,
    data: Any = None,
) -> Study:
    """Open a study's folder or file. `seed` and `data` override the file's own."""
    file = read_study(Path(path), functions or {})
    if seed is not None:
        file = replace(file, model=replace(file.model, seed=seed))
    study = Study.__new__(Study)
    study._open(file, file.data if data is None else data)
    return study
