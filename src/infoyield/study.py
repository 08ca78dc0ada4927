"""`Study`: the one door to the product, with a method for each command."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from infoyield.errors import Mistakes
from infoyield.files.journal import Journal
from infoyield.files.options import read_run, read_settings
from infoyield.files.sheets import check_sheet, would_find, write_sheet
from infoyield.files.study_file import StudyFile, build_study, read_claim, read_goal, read_study
from infoyield.files.tables import Data, Layout, find_data, read_data, read_plans
from infoyield.files.told import Teller
from infoyield.inference import Belief, weigh
from infoyield.loop.campaigns import (
    CAMPAIGNS,
    MOST_CAMPAIGNS,
    MOST_RUNS,
    RUNS,
    simulate,
    with_chance,
)
from infoyield.loop.claim import judge
from infoyield.loop.curve import curve
from infoyield.loop.live import Live
from infoyield.loop.plan import plan
from infoyield.loop.predict import predict
from infoyield.loop.propose import propose
from infoyield.loop.score import score
from infoyield.loop.state import State
from infoyield.loop.status import status
from infoyield.model.claim import Reference
from infoyield.model.formulas import Function
from infoyield.model.model import Goal, Model
from infoyield.model.runs import NEW_LEVEL, Runs, Setting
from infoyield.results import (
    ClaimTest,
    Curve,
    Plan,
    Predictions,
    Proposals,
    Scores,
    Simulation,
    Status,
)

Settings = Mapping[str, Setting]
JOURNAL = "journal.csv"


class Study:
    """Rival hypotheses and the runs so far. It takes the keys of a study file as keywords.

    `data` may be a data frame as well as paths, which are relative to the working folder.
    `functions` are the caller's own, for use in formulas. Mistakes raise `InputError`.
    """

    def __init__(self, *, functions: Mapping[str, Function] | None = None, **keys: Any) -> None:
        data = keys.pop("data", [])
        self._open(build_study(keys, functions or {}), data)

    def _open(self, file: StudyFile, data: Any, *journals: Path) -> None:
        self.model: Model = file.model
        self._file, self._folder = file, file.folder
        self._layout = Layout(
            self.model.design,
            self.model.outcomes,
            file.columns,
            self.model.groups,
            self.model.examined,
        )
        items = data if isinstance(data, list | tuple) else [data]
        if data is None or all(isinstance(item, str | PathLike) for item in items):
            self._patterns = None if data is None else [str(item) for item in items]
            sources: list[Any] = find_data(self._patterns, file.folder)
        else:
            self._patterns, sources = [], [data]
        self._sources, self._journals = sources, journals
        self.data: Data = self._read()

    def _read(self, *journals: Path) -> Data:
        """The data and then the journals, each file once."""
        found = {source.resolve() for source in self._sources if isinstance(source, Path)}
        paths = {path.resolve(): path for path in (*self._journals, *journals)}
        more = [
            p for at, p in paths.items() if at not in found and p.is_file() and p.stat().st_size
        ]
        return read_data([*self._sources, *more], self._layout, folder=self._folder)

    @cached_property
    def belief(self) -> Belief:
        return weigh(self.model, self.data.runs)

    def status(self, *, sensitivity: bool = False) -> Status:
        """What to believe, whether any hypothesis fits and, if asked, what the priors decide."""
        return status(self._state(), sensitivity)

    def plan(
        self,
        *,
        top: int = 10,
        goal: str | None = None,
        runs: int | None = None,
        budget: float | None = None,
        fix: Settings | None = None,
        sheet: str | PathLike[str] | None = None,
        wells: int | None = None,
        chance: bool = False,
    ) -> Plan:
        """Whether to go on, and the `top` best experiments, with the factors in `fix` held.

        With `runs`, a `budget` or both, it chooses a whole round too. `sheet` names a new file to
        write that round in, and `wells` (96 or 384) gives each run a place on a plate. `chance`
        adds to the forecast the chance of settling at all, from simulated campaigns.
        """
        _check_round(top, runs, budget, sheet, wells)
        if sheet is not None:
            check_sheet(Path(sheet), runs or 1, wells)
        aim, design = self._goal(goal), self.model.design
        if fix:
            design = design.fixed(read_settings(fix, design))
        state = self._state()
        chosen = plan(state, aim, design, top=top, runs=runs, budget=budget)
        if chance:
            chosen = with_chance(chosen, state, aim, design)
        return chosen if sheet is None else self._with_sheet(chosen, Path(sheet), wells)

    def score(self, plans: Any, *, goal: str | None = None) -> Scores:
        """What your own plans are worth. `plans` is a table's path, a data frame or rows."""
        aim = self._goal(goal)
        source = Path(plans) if isinstance(plans, str | PathLike) else plans
        runs, notes = read_plans(source, self._layout, self.data)
        return score(self._state(*notes), aim, runs)

    def curve(
        self,
        settings: Settings | None = None,
        /,
        *,
        goal: str | None = None,
        replicates: int = 10,
        **named: Setting,
    ) -> Curve:
        """How one experiment's yield grows with replicates, with and without its controls."""
        mistakes = Mistakes()
        _check_count("replicates", replicates, mistakes)
        mistakes.raise_any()
        aim = self._goal(goal)
        run = read_run({**(settings or {}), **named}, self._layout, self.data)
        return curve(self._state(*self._level_notes(run)), aim, run, replicates)

    def predict(self, settings: Settings | None = None, /, **named: Setting) -> Predictions:
        """What each hypothesis, and their mixture, expects one run at these settings to show."""
        run = read_run({**(settings or {}), **named}, self._layout, self.data)
        return predict(self._state(*self._level_notes(run)), run)

    def test(
        self, claim: str, hypothesis: str | None = None, reference: Reference = "flat"
    ) -> ClaimTest:
        """Whether a sharp claim, such as "rK == 1", survives within a hypothesis."""
        read = read_claim(claim, self.model, hypothesis)
        return judge(self._state(), read, reference)

    def propose(self, *, top: int = 3) -> Proposals:
        """Up to `top` new hypotheses that explain the results better, as text to append."""
        mistakes = Mistakes()
        _check_count("top", top, mistakes)
        mistakes.raise_any()
        return propose(self._state(), self._file, top)

    def live(self, journal: str | PathLike[str] | None = JOURNAL) -> Live:
        """Run trial by trial, with `ask` and `tell`, going on from any runs in the `journal`.

        Its path starts at the study's folder. With None, no result is kept.
        """
        if journal is None:
            return Live(self.model, self._layout, self._read, None)
        path = self._folder / journal
        kept = Journal(path, self._layout, self.data.ids)
        return Live(self.model, self._layout, lambda: self._read(path), kept)

    def record(self, values: Mapping[str, object] | None = None, /, **named: object) -> str:
        """Append one run's settings and outcomes to journal.csv, and return the run's id."""
        path, teller = self._folder / JOURNAL, Teller(self._layout)
        journal = Journal(path, self._layout, self.data.ids)
        cells = teller.cells({**(values or {}), **named}, None)
        teller.runs([cells], self._read(path).runs)  # refuses what could not be read back
        run = journal.append(cells)
        self._journals = (path,)
        self.data = self._read()
        vars(self).pop("belief", None)
        return run

    def simulate(
        self,
        *,
        campaigns: int = CAMPAIGNS,
        max_runs: int = RUNS,
        goal: str | None = None,
        truth: str | None = None,
        true: Settings | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> Simulation:
        """How many runs the goal takes, and how often they mislead, in simulated campaigns.

        Truths are drawn from the current beliefs, but for a hypothesis named as the `truth` and
        the parameters in `true`. It uses `jobs` cores, or the Dask cluster at `scheduler`.
        """
        _check_campaigns(campaigns, max_runs, jobs, scheduler)
        return simulate(
            self._state(),
            self._goal(goal),
            self.model.design,
            campaigns=campaigns,
            max_runs=max_runs,
            jobs=jobs,
            scheduler=scheduler,
            truth=truth,
            true=true,
        )

    def _level_notes(self, run: Runs) -> Iterator[str]:
        """Whether the run's plate, subject or the like has results: that changes the answer."""
        for group in self.model.groups:
            level = str(run.groups[group][0]) if group in run.groups else NEW_LEVEL
            if level != NEW_LEVEL and level in list(self.data.runs.groups.get(group, ())):
                yield f"This is for {group} {level}, in the light of its own results."
            else:
                yield f"This is for a new {group}, one that has no results yet."

    def _state(self, *notes: str) -> State:
        return State(self.belief, self.data.pending, (*self.data.notes, *notes))

    def _goal(self, text: str | None) -> Goal:
        return self.model.goal if text is None else read_goal(text, self.model)

    def _with_sheet(self, chosen: Plan, path: Path, wells: int | None) -> Plan:
        if chosen.round is None or not chosen.round.runs:
            return replace(chosen, notes=(*chosen.notes, "With no round, no sheet was written."))
        notes = write_sheet(
            path,
            [run.settings for run in chosen.round.runs],
            self.model.measured(chosen.round.controls),
            self._layout,
            self.data,
            seed=self.model.seed,
            wells=wells,
        )
        if not would_find(path, self._patterns, self._folder):
            remedy = "Add it to the study's 'data'"
            if self._patterns is None:
                remedy = f"Move it into {self._folder / 'data'}"
            notes += (
                f"The study will not read {path} where it is. {remedy}, so that plans allow for"
                " its runs and use its results.",
            )
        written = replace(chosen.round, sheet=str(path))
        return replace(chosen, round=written, notes=(*chosen.notes, *notes))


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
    study._open(file, file.data if data is None else data, file.folder / JOURNAL)
    return study


def _check_round(top: object, runs: object, budget: object, sheet: object, wells: object) -> None:
    mistakes = Mistakes()
    _check_count("top", top, mistakes)
    if runs is not None:
        _check_count("runs", runs, mistakes)
    if budget is not None and not (isinstance(budget, Real) and 0 < float(budget) < math.inf):
        mistakes.add(
            f"{budget!r} is not an amount to spend",
            "Give a number above 0, in the units of the study's costs.",
            "budget",
        )
    if sheet is not None and runs is None and budget is None:
        mistakes.add(
            "a run sheet needs a round", "Give its size too, with --runs or --budget.", "sheet"
        )
    if wells is not None and sheet is None:
        mistakes.add("wells are written in a run sheet", "Name one with --sheet.", "wells")
    mistakes.raise_any()


def _check_campaigns(campaigns: object, runs: object, jobs: object, scheduler: object) -> None:
    mistakes = Mistakes()
    limited = {"campaigns": (campaigns, MOST_CAMPAIGNS), "max_runs": (runs, MOST_RUNS)}
    for name, (value, most) in limited.items():
        _check_count(name, value, mistakes)
        if isinstance(value, Integral) and int(value) > most:
            mistakes.add(f"{value} is too many", f"Give at most {most:,}.", name)
    if jobs is not None:
        _check_count("jobs", jobs, mistakes)
        if scheduler is not None:
            mistakes.add("a cluster has its own workers", "Leave out --jobs.", "jobs")
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
        remedy = "Write it as in tcp://HOST:8786."
        mistakes.add(f"{scheduler!r} is not an address", remedy, "scheduler")
    mistakes.raise_any()


def _check_count(name: str, value: object, mistakes: Mistakes) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        mistakes.add(f"{value!r} is not a count", "Give a whole number, 1 or more.", name)
