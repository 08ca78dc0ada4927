"""`Study`: the one door to the product, with a method for each command.

Each method imports its command's code, so that no command waits for the others to load.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from infoyield.commands import options
from infoyield.commands.state import State
from infoyield.errors import refuse
from infoyield.inference import Belief, fit_belief
from infoyield.model.claim import Reference
from infoyield.model.design_space.factors import Design
from infoyield.model.expressions import Function
from infoyield.model.goals import Goal
from infoyield.model.model import Model
from infoyield.model.runs import Runs, Setting
from infoyield.spec import StudyFile, build_study, read_claim, read_goal, read_study
from infoyield.spec.sources import Sources
from infoyield.tables.disk.boundary import check_stays_inside, real
from infoyield.tables.layout import Layout
from infoyield.tables.runs.data import Data
from infoyield.tables.runs.typed import read_fixed, read_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from infoyield.commands.claim import ClaimTest
    from infoyield.commands.curve import Curve
    from infoyield.commands.live import Live
    from infoyield.commands.plan import Plan
    from infoyield.commands.predict import Predictions
    from infoyield.commands.propose import Proposals
    from infoyield.commands.score import Scores
    from infoyield.commands.simulate import Simulation
    from infoyield.commands.status import Status
    from infoyield.report.document import Report
    from infoyield.report.reporter import Reporter

Settings = Mapping[str, Setting]
JOURNAL = Path("journal.csv")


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
        self._sources, self._journals = Sources(file, self._layout, data), journals
        self.data: Data = self._read()

    def _read(self, *journals: Path) -> Data:
        return self._sources.read(*self._journals, *journals)

    @cached_property
    def belief(self) -> Belief:
        return fit_belief(self.model, self.data.runs)

    def status(self, *, sensitivity: bool = False) -> "Status":
        """What to believe, whether any hypothesis fits and, if asked, what the priors decide."""
        from infoyield.commands.status import status

        return status(self._state(), sensitivity)

    def plan(
        self,
        *,
        top: int = 10,
        goal: str | Goal | None = None,
        runs: int | None = None,
        budget: float | None = None,
        fix: Settings | None = None,
        sheet: str | PathLike[str] | None = None,
        wells: int | None = None,
        chance: bool = False,
    ) -> "Plan":
        """Whether to go on, and the `top` best experiments, with the factors in `fix` held.

        With `runs`, a `budget` or both, it chooses a whole round too. `sheet` names a new file to
        write that round in, and `wells` (96 or 384) gives each run a place on a plate. `chance`
        adds to the forecast the chance of settling at all, from simulated campaigns.
        """
        from infoyield.commands.plan import plan, with_sheet
        from infoyield.tables.runs.sheets import check_sheet

        options.check_plan(top, runs, budget, sheet, wells)
        if sheet is not None:
            check_stays_inside(Path(sheet), self._sources.home)
            check_sheet(Path(sheet), runs or 1, wells)
        aim, design, state = self._goal(goal), self._design(fix), self._state()
        chosen = plan(state, aim, design, top=top, runs=runs, budget=budget)
        if chance:
            from infoyield.commands.simulate import with_chance

            chosen = with_chance(chosen, state, aim, design)
        if sheet is None:
            return chosen
        return with_sheet(
            chosen,
            Path(sheet),
            wells,
            self._file,
            replace(self._layout, design=design),
            self.data,
            self._sources.patterns,
        )

    def score(self, plans: Any, *, goal: str | Goal | None = None) -> "Scores":
        """What your own plans are worth. `plans` is a table's path, a data frame or rows."""
        from infoyield.commands.score import score

        aim = self._goal(goal)
        runs, notes = self._sources.plans(plans, self.data)
        return score(self._state(*notes), aim, runs)

    def curve(
        self,
        settings: Settings | None = None,
        /,
        *,
        goal: str | Goal | None = None,
        replicates: int = 10,
        **named: Setting,
    ) -> "Curve":
        """How one experiment's yield grows with replicates, with and without its controls."""
        from infoyield.commands.curve import curve

        options.check_count("replicates", replicates)
        aim, (state, run) = self._goal(goal), self._at({**(settings or {}), **named})
        return curve(state, aim, run, replicates)

    def predict(self, settings: Settings | None = None, /, **named: Setting) -> "Predictions":
        """What each hypothesis, and their mixture, expects one run at these settings to show."""
        from infoyield.commands.predict import predict

        return predict(*self._at({**(settings or {}), **named}))

    def test(
        self, claim: str, hypothesis: str | None = None, reference: Reference = "flat"
    ) -> "ClaimTest":
        """Whether a sharp claim, such as "rK == 1", survives within a hypothesis."""
        from infoyield.commands.claim import judge

        read = read_claim(claim, self.model, hypothesis)
        return judge(self._state(), read, reference)

    def propose(self, *, top: int = 3) -> "Proposals":
        """Up to `top` new hypotheses that explain the results better, as text to append."""
        from infoyield.commands.propose import propose

        options.check_count("top", top)
        return propose(self._state(), self._file, top)

    def live(self, journal: str | PathLike[str] | None = JOURNAL) -> "Live":
        """Run trial by trial, with `ask` and `tell`, going on from any runs in the `journal`.

        Its path starts at the study's folder. With None, no result is kept.
        """
        from infoyield.commands.live import Live
        from infoyield.tables.runs.journal import Journal

        if journal is None:
            return Live(self.model, self._layout, self._read, None)
        path = self._folder / journal
        if path == self._folder / JOURNAL:
            self._own_journal(named=journal is not JOURNAL)
        kept = Journal(path, self._layout, self.data.ids, self._sources.home)
        return Live(self.model, self._layout, lambda: self._read(path), kept)

    def record(self, values: Mapping[str, object] | None = None, /, **named: object) -> str:
        """Append one run's settings and outcomes to journal.csv, and return the run's id."""
        from infoyield.tables.runs.journal import Journal
        from infoyield.tables.runs.typed import RunValidator

        path, teller = self._own_journal(), RunValidator(self._layout)
        journal = Journal(path, self._layout, self.data.ids, self._sources.home)
        cells = teller.cells({**(values or {}), **named}, None)
        teller.runs([cells], self._read(path).runs)  # refuses what could not be read back
        run = journal.append(cells)
        self.data = self._read()
        vars(self).pop("belief", None)
        return run

    def simulate(
        self,
        *,
        campaigns: int | None = None,
        max_runs: int | None = None,
        goal: str | Goal | None = None,
        truth: str | None = None,
        true: Settings | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> "Simulation":
        """How many runs the goal takes, and how often they mislead, in simulated campaigns.

        Truths are drawn from the current beliefs, but for a hypothesis named as the `truth` and
        the parameters in `true`. It uses `jobs` cores, or the Dask cluster at `scheduler`.
        """
        from infoyield.commands.simulate import CAMPAIGNS, RUNS, simulate

        campaigns = CAMPAIGNS if campaigns is None else campaigns
        max_runs = RUNS if max_runs is None else max_runs
        options.check_campaigns(campaigns, max_runs, jobs, scheduler)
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

    def report(
        self,
        *,
        goal: str | Goal | None = None,
        runs: int | None = None,
        budget: float | None = None,
        wells: int | None = None,
        fix: Settings | None = None,
    ) -> "Report":
        """The advice, the beliefs and every plot, to `save` as a page. Options are `plan`'s."""
        return self._reporter(goal=goal, runs=runs, budget=budget, wells=wells, fix=fix).whole()

    def plot(self, name: str, /, **as_report: Any) -> "Figure":
        """One plot of the `report`, with the same options, and no more work than it needs."""
        from infoyield.report.document import figure

        return figure(self._reporter(**as_report), name)

    def _reporter(
        self, goal: str | Goal | None = None, fix: Settings | None = None, **size: Any
    ) -> "Reporter":
        from infoyield.report.reporter import Reporter

        options.check_report(**size)
        aim, design = self._goal(goal), self._design(fix)
        return Reporter(self._state(), self._file, aim, design, self.data, **size)

    def _own_journal(self, named: bool = False) -> Path:
        """A study with no folder of its own must not take over what another has left, unless
        the caller has `named` it."""
        path = self._folder / JOURNAL
        read = [real(source) for source in self._sources.paths]
        if not (named or self._journals) and path.is_file() and real(path) not in read:
            raise refuse(
                "this journal holds runs that may be another study's",
                f'To go on from them, add "{JOURNAL}" to data, or give journal="{JOURNAL}" to live.'
                " Otherwise name a new journal, or move this one away.",
                str(path),
            )
        self._journals = (path,)
        return path

    def _at(self, settings: Settings) -> tuple[State, Runs]:
        """One run, and the state with notes on its plate, subject or the like."""
        run = read_run(settings, self._layout, self.data)
        return self._state(*options.level_notes(run, self.model, self.data.runs)), run

    def _state(self, *notes: str) -> State:
        return State(self.belief, self.data.pending, (*self.data.notes, *notes))

    def _goal(self, goal: str | Goal | None) -> Goal:
        return self.model.goal if goal is None else read_goal(goal, self.model)

    def _design(self, fix: Settings | None) -> Design:
        return read_fixed(fix or {}, self._layout, self.data)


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
