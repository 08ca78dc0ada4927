"""What to run next, or whether to stop."""

from dataclasses import replace

import numpy as np

from infoyield.arrays import Array, row_codes
from infoyield.checking.sensitivity import sensitivity
from infoyield.commands.advice import advise
from infoyield.commands.forecast import forecast
from infoyield.commands.predict import by_hypothesis
from infoyield.commands.score import hypothesis_bits
from infoyield.commands.state import State
from infoyield.inference.summaries import quantities
from infoyield.model.design_space.factors import Design
from infoyield.model.model import Goal, goal_text
from infoyield.planning.question import Question
from infoyield.planning.rounds import Batch, BatchLimits, best_batch, sufficient_prefix
from infoyield.planning.search import ScoredExperiment, SuccessiveHalving, listed, ranked
from infoyield.results import Experiment, Forecast, Plan, PlannedRun, Round
from infoyield.streams import stream


def plan(
    state: State,
    goal: Goal,
    design: Design,
    *,
    top: int,
    runs: int | None = None,
    budget: float | None = None,
) -> Plan:
    """The advice and the `top` experiments; with `runs` or a `budget`, a whole round too."""
    limits = BatchLimits(runs or np.inf, budget or np.inf) if runs or budget else None
    every = listed(design)
    result = Plan(
        title=state.belief.model.title,
        goal=goal_text(goal),
        advice="revise",
        reason=state.fit.reason,
        fit=state.fit,
        forecast=None,
        experiments=(),
        round=None,
        candidates=None if every is None else every.shape[1],
        pending=state.pending.total,
        open_bits=0.0,
        hypothesis_bits=None,
        quantities=quantities(state.belief, goal),
        probabilities=state.probabilities,
        predictions={},
        notes=state.all_notes,
    )
    if state.belief.is_refuted:
        return result
    question = state.question(goal)
    choices = ranked(question, design, max(top, 4))
    first, seeds = choices[0][0], np.array([choice.position for choice, _ in choices]).T
    chosen = best_batch(question, design, limits, seeds) if limits else None
    best = max(
        [c.bits for c, _ in choices] + ([chosen.bits] if chosen else []), key=lambda e: e.value
    )
    misfit = state.fit.verdict == "misfit"
    advice, reason = (result.advice, result.reason) if misfit else advise(question, design, best)
    tested = sensitivity(state.belief) if advice == "settled" else None
    leading = SuccessiveHalving(question, design, first.replicates, first.controls).runs(
        seeds[:, :1]
    )
    shown = np.hstack([seeds[:, :top], *([chosen.positions] if chosen else [])])
    return replace(
        result,
        advice=advice,
        reason=f"{reason} {tested.reason}" if tested and tested.tried else reason,
        sensitivity=tested,
        forecast=_forecast(question, design, first, chosen) if advice == "continue" else None,
        experiments=tuple(_experiment(design, choice, tied) for choice, tied in choices[:top]),
        round=_round(question, design, chosen) if chosen else None,
        open_bits=question.open_bits,
        hypothesis_bits=hypothesis_bits(question, leading, first.controls, first.bits.value),
        predictions=by_hypothesis(state, design.at(seeds[:, :1])),
        notes=state.notes_on(design.at(shown).merged()) + _on_groups(state, design, chosen),
    )


def _on_groups(state: State, design: Design, chosen: Batch | None) -> tuple[str, ...]:
    seen, notes = state.belief.runs.groups, []
    for group in (group for group in state.belief.model.groups if group in design.levels):
        level = design.levels[group]
        known = level in list(seen.get(group, ()))
        why = "in the light of its own results" if known else "which has no results yet"
        notes.append(f"This is for {group} {level}, {why}.")
    if not chosen and (new := [g for g in state.belief.model.groups if g not in design.levels]):
        notes.append(
            f"Each experiment is scored alone on a new {' and '.join(new)}. Runs that share one "
            "can be compared with each other, so a round may give far more: ask for one with "
            f"--runs. To go on with one that has results, name it, as in --fix {new[0]}=NAME."
        )
    return tuple(notes)


def _experiment(design: Design, choice: ScoredExperiment, tied: bool) -> Experiment:
    return Experiment(
        settings=design.at(choice.position[:, None]).setting(0),
        replicates=choice.replicates,
        controls=choice.controls,
        bits=choice.bits.value,
        error=choice.bits.error,
        cost=choice.cost,
        bits_per_cost=choice.rate,
        tied=tied,
        method=choice.bits.method,
    )


def _round(question: Question, design: Design, chosen: Batch) -> Round:
    codes = row_codes(list(chosen.positions), chosen.positions.shape[1])[1]
    runs = design.at(chosen.positions[:, np.argsort(codes, kind="stable")])
    fewer = sufficient_prefix(question, design, chosen)
    return Round(
        runs=tuple(PlannedRun(runs.setting(row)) for row in range(len(runs))),
        controls=chosen.controls,
        bits=chosen.bits.value,
        error=chosen.bits.error,
        cost=chosen.cost,
        method=chosen.bits.method,
        enough=fewer[0] if fewer else None,
        enough_bits=fewer[1] if fewer else None,
    )


def _forecast(
    question: Question, design: Design, first: ScoredExperiment, chosen: Batch | None
) -> Forecast:
    """For repeats of the chosen round or, with none, of the best experiment among others."""
    if chosen:
        return forecast(
            question, design, chosen.positions, chosen.controls, chosen.positions.shape[1]
        )
    pattern: Array = first.position[:, None]
    if any(len(stratum.sample) > 1 for stratum in question.strata) or len(question.strata) > 2:
        # One experiment alone seldom pins down what it is to be compared with.
        others = design.spread(8, stream(*question.key, "forecast"))
        pattern = np.stack([np.broadcast_to(pattern, others.shape), others], axis=2).reshape(
            len(others), -1
        )
    needed = (question.open_bits or 1) / max(first.bits.value, 1e-9) * first.replicates
    return forecast(question, design, pattern, first.controls, int(min(needed, 1e6)))
