"""`Plan` in words: the recommendation, why it is informative, then the ranking."""

from collections.abc import Iterator, Mapping

from infoyield.report.blocks import Block, Paragraph, Table
from infoyield.report.wording import (
    GOALS,
    count,
    information,
    interval,
    percent,
    setting,
    settings,
    shares,
)
from infoyield.report.yields import KEY, costed, informative, worth, yield_cells, yield_header
from infoyield.results import Experiment, Plan, Prediction

MOST_FACTOR_COLUMNS = 4
SMALL_SHARE = 0.05
REASONS = {
    "hypotheses": "A run is informative as far as the hypotheses disagree about its result.",
    "parameters": "A run is informative as far as its result depends on the unknown parameters.",
    "everything": "A run is informative as far as its result depends on what you do not yet know.",
}


def describe_plan(plan: Plan) -> Iterator[Block]:
    if not plan.experiments:
        yield Paragraph(
            "There is nothing to plan: the results rule out every hypothesis."
            " Check the results, or revise the study.",
            strong=True,
        )
        return
    if not any(map(informative, plan.experiments)):
        yield Paragraph(
            f"No experiment is expected to teach you anything more about {GOALS[plan.goal]}."
            " Try other settings, or another goal.",
            strong=True,
        )
        yield from _predictions(plan, f"With {_name(plan.experiments[0])}")
        return
    yield Paragraph(f"Next, run {_name(plan.experiments[0])}.", strong=True)
    yield Paragraph(_value(plan))
    yield from _predictions(plan, f"{REASONS[plan.goal]} For this one")
    yield Paragraph(
        f"The best {len(plan.experiments):,} of {count(plan.candidates, 'experiment')},"
        " one run each:"
        if len(plan.experiments) < plan.candidates
        else "Every experiment, best first, one run each:"
    )
    yield _ranking(plan)
    yield KEY


def _shown(experiment: Experiment) -> Mapping[str, float | str]:
    """A named experiment goes by its name alone."""
    chosen = experiment.settings
    return {"experiment": chosen["experiment"]} if "experiment" in chosen else chosen


def _name(experiment: Experiment) -> str:
    chosen = _shown(experiment)
    if "experiment" in chosen:
        return f'"{setting(chosen["experiment"])}"'
    return settings(chosen) or "the study's one experiment"


def _value(plan: Plan) -> str:
    best = plan.experiments[0]
    text = f"One run should give {worth(best, plan.goal, costed(plan.experiments))}."
    if plan.open_bits is not None:
        text += f" In all, {information(plan.open_bits)} bits are left to learn"
        text += (
            ", so one run will seldom change much."
            if best.bits < SMALL_SHARE * plan.open_bits
            else "."
        )
    if ties := sum(experiment.tied for experiment in plan.experiments[1:]):
        maybe_more = plan.experiments[-1].tied and len(plan.experiments) < plan.candidates
        text += (
            f" It is tied with {'at least ' if maybe_more else ''}{count(ties, 'other')}, within"
            " the error of the calculation: take whichever is easiest."
        )
    return text


def _predictions(plan: Plan, where: str) -> Iterator[Block]:
    rivals = len(plan.probabilities) > 1
    rows = [
        [
            *([name, percent(plan.probabilities[name])] if place == 0 else ["", ""]),
            f"{outcome}: {_expected(prediction)}",
        ]
        for name in sorted(plan.predictions, key=lambda name: -plan.probabilities[name])
        for place, (outcome, prediction) in enumerate(plan.predictions[name].items())
    ]
    if rows and rivals:
        yield Paragraph(f"{where}, the hypotheses predict:")
        yield Table(["hypothesis", "probability", "prediction"], rows, labels=3)
    elif rows:
        yield Paragraph(f"{where}, the model predicts {'; '.join(row[2] for row in rows)}.")


def _expected(prediction: Prediction) -> str:
    if prediction.median is None or prediction.low is None or prediction.high is None:
        return shares(prediction.probabilities or {})
    middle, spread = interval(prediction.median, prediction.low, prediction.high)
    return f"{middle} (95% range {spread})"


def _ranking(plan: Plan) -> Table:
    with_cost = costed(plan.experiments)
    factors = list(_shown(plan.experiments[0]))
    side_by_side = 0 < len(factors) <= MOST_FACTOR_COLUMNS
    any_tie = any(experiment.tied for experiment in plan.experiments[1:])
    rows = []
    for place, experiment in enumerate(plan.experiments, start=1):
        rank = "1=" if any_tie and (experiment.tied or place == 1) else str(place)
        names = map(setting, _shown(experiment).values()) if side_by_side else [_name(experiment)]
        rows.append([rank, *names, *yield_cells(experiment, with_cost)])
    header = ["rank", *(factors if side_by_side else ["experiment"])]
    return Table([*header, *yield_header(with_cost)], rows, labels=len(header))
