"""Checks of the options that a caller gives to a study's commands, before any work is done."""

import math
from collections.abc import Iterator
from numbers import Integral, Real

from infoyield.errors import Mistakes
from infoyield.model.model import Model
from infoyield.model.runs import NEW_LEVEL, Runs
from infoyield.tables.runs.sheets import check_plate

_GIVE_SIZE = "Give its size too, with --runs or --budget."


def check_plan(top: object, runs: object, budget: object, sheet: object, wells: object) -> None:
    mistakes = Mistakes()
    _count("top", top, mistakes)
    _round(runs, budget, mistakes)
    if sheet is not None and runs is None and budget is None:
        mistakes.add("a run sheet needs a round", _GIVE_SIZE, "sheet")
    if wells is not None and sheet is None:
        mistakes.add("wells are written in a run sheet", "Name one with --sheet.", "wells")
    mistakes.raise_any()


def check_report(runs: int | None = None, budget: object = None, wells: int | None = None) -> None:
    mistakes = Mistakes()
    _round(runs, budget, mistakes)
    if wells is not None and runs is None and budget is None:
        mistakes.add("a plate layout needs a round", _GIVE_SIZE, "wells")
    mistakes.raise_any()
    if wells is not None:
        check_plate(runs if runs and budget is None else 1, wells)


def check_count(name: str, value: object) -> None:
    mistakes = Mistakes()
    _count(name, value, mistakes)
    mistakes.raise_any()


def level_notes(run: Runs, model: Model, data: Runs) -> Iterator[str]:
    """Whether the run's plate, subject or the like has results: that changes the answer."""
    for group in model.groups:
        level = str(run.groups[group][0]) if group in run.groups else NEW_LEVEL
        if level != NEW_LEVEL and level in list(data.groups.get(group, ())):
            yield f"This is for {group} {level}, in the light of its own results."
        else:
            yield f"This is for a new {group}, one that has no results yet."


def _round(runs: object, budget: object, mistakes: Mistakes) -> None:
    if runs is not None:
        _count("runs", runs, mistakes)
    if budget is not None and not (isinstance(budget, Real) and 0 < float(budget) < math.inf):
        mistakes.add(
            f"{budget!r} is not an amount to spend",
            "Give a number above 0, in the units of the study's costs.",
            "budget",
        )


def check_campaigns(campaigns: object, runs: object, jobs: object, scheduler: object) -> None:
    from infoyield.commands.simulate import MOST_CAMPAIGNS, MOST_RUNS

    mistakes = Mistakes()
    limited = {"campaigns": (campaigns, MOST_CAMPAIGNS), "max_runs": (runs, MOST_RUNS)}
    for name, (value, most) in limited.items():
        _count(name, value, mistakes)
        if isinstance(value, Integral) and int(value) > most:
            mistakes.add(f"{value} is too many", f"Give at most {most:,}.", name)
    if jobs is not None:
        _count("jobs", jobs, mistakes)
        if scheduler is not None:
            mistakes.add("a cluster has its own workers", "Leave out --jobs.", "jobs")
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
        remedy = "Write it as in tcp://HOST:8786."
        mistakes.add(f"{scheduler!r} is not an address", remedy, "scheduler")
    mistakes.raise_any()


def _count(name: str, value: object, mistakes: Mistakes) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        mistakes.add(f"{value!r} is not a count", "Give a whole number, 1 or more.", name)
