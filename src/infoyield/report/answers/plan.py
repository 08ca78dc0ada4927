"""`Plan` in words: the advice, what to run, why it is informative, then the ranking."""

from collections.abc import Iterator

from infoyield.display.blocks import Block, Paragraph, Table
from infoyield.display.wording import brief, information, named, subject, with_controls
from infoyield.report.answers.fit import describe_fit
from infoyield.report.answers.predictions import predicted
from infoyield.report.answers.round import describe_round, describe_sheet
from infoyield.report.answers.status import describe_quantities
from infoyield.report.answers.yields import (
    KEY,
    ONE_BIT,
    beyond_pending,
    costed,
    informative,
    setting_columns,
    split,
    worth,
    yield_cells,
    yield_header,
)
from infoyield.results import Experiment, Forecast, Plan
from infoyield.words import count

SMALL_SHARE = 0.05
MOST_QUANTITIES = 12
DEPENDS_ON = {
    "hypotheses": "the hypotheses disagree about its result",
    "parameters": "its result depends on the unknown parameters",
    "everything": "its result depends on what you do not yet know",
}
VERDICTS = {"settled": "You can stop. ", "indistinguishable": "More runs will not help. "}
AIMS = {
    "settle": "settle the question",
    "precision": "reach the precision that you asked for",
    "halve": "halve your uncertainty",
}


def describe_plan(plan: Plan) -> Iterator[Block]:
    yield from describe_advice(plan)
    if not (plan.round and plan.round.runs) and _is_worth_running(plan):
        *ranking, key = describe_ranking(plan)
        yield from ranking
        if plan.advice == "continue":
            yield Paragraph(
                "These are alternatives. For a whole round, give --runs N or --budget C."
            )
        yield key


def describe_ranking(plan: Plan) -> list[Block]:
    return [Paragraph(_ranking_heading(plan)), _ranking(plan), KEY]


def _is_worth_running(plan: Plan) -> bool:
    return plan.open_bits != 0 and any(map(informative, plan.experiments))


def estimates(plan: Plan) -> Iterator[Block]:
    return describe_quantities(plan.quantities, len(plan.probabilities) > 1, MOST_QUANTITIES)


def describe_advice(plan: Plan) -> Iterator[Block]:
    """All but the ranking."""
    go_on = plan.advice == "continue"
    yield from _advice(plan)
    if plan.advice == "settled":
        yield from estimates(plan)
    if not plan.experiments:
        return
    if plan.pending:
        yield beyond_pending(plan.pending)
    if plan.round and plan.round.runs:
        yield from describe_round(plan.round, plan.goal, _left(plan), go_on)
        if plan.forecast and (plan.forecast.aim != "halve" or plan.round.bits < plan.forecast.bits):
            yield from _forecast(plan.forecast)  # a halving that the round exceeds is no news
        if go_on:
            yield from _why(
                plan, f"At the best single experiment, {named(plan.experiments[0].settings)}"
            )
        yield Paragraph(f"{ONE_BIT} Any +/- figure is the error of the calculation.")
        yield from describe_sheet(plan.round)
    elif _is_worth_running(plan):
        yield from _single(plan, go_on)
    else:
        yield Paragraph(
            f"No single experiment is expected to teach you more about {subject(plan.goal)}.",
            strong=go_on,
        )
        if go_on:
            yield Paragraph(
                "Several runs may still teach what none can alone. For a round whose runs are"
                " chosen together, give --runs N or --budget C."
            )
        yield from _forecast(plan.forecast)
        lead = f"With {named(plan.experiments[0].settings)}"
        yield from predicted(lead, plan.probabilities, plan.predictions)


def _advice(plan: Plan) -> Iterator[Block]:
    """A misfit comes before all else, and so does a reading that needs repeating."""
    if plan.advice == "revise":
        yield Paragraph(plan.reason, strong=True)
        yield from describe_fit(plan.fit)
        if plan.experiments:
            yield Paragraph("What follows assumes hypotheses that do not fit these results.")
        return
    verdict = VERDICTS.get(plan.advice, "")
    if plan.fit.repeat is not None:
        yield from describe_fit(plan.fit)
        verdict = verdict and f"Apart from that, {verdict.lower()}"
    yield Paragraph(f"{verdict}{plan.reason}", strong=plan.advice != "continue")


def _single(plan: Plan, go_on: bool) -> Iterator[Block]:
    best = plan.experiments[0]
    lead = "Next, run" if go_on else "If you go on all the same, run"
    yield Paragraph(f"{lead} {_recipe(best)}.", strong=go_on)
    yield Paragraph(
        f"{'One run' if best.replicates == 1 else 'Together they'} should give"
        f" {worth(best, plan.goal, costed(plan.experiments))}."
        f"{split(best, plan.hypothesis_bits)}{_left(plan)}{_ties(plan)}"
    )
    yield from _forecast(plan.forecast)
    if go_on:
        yield from _why(plan, "For this one")


def _recipe(experiment: Experiment) -> str:
    """As in: 3 replicates of dose = 2, with the control blank."""
    text = named(experiment.settings)
    if experiment.replicates > 1:
        text = f"{experiment.replicates:,} replicates of {text}"
    return f"{text}, {with_controls(experiment.controls)}" if experiment.controls else text


def _left(plan: Plan) -> str:
    if plan.open_bits is None:
        return ""
    text = f" In all, {information(plan.open_bits)} bits are left to learn"
    slight = (plan.round or plan.experiments[0]).bits < SMALL_SHARE * plan.open_bits
    return f"{text}, so this alone will seldom change much." if slight else f"{text}."


def _ties(plan: Plan) -> str:
    if not (ties := sum(experiment.tied for experiment in plan.experiments[1:])):
        return ""
    maybe_more = plan.experiments[-1].tied and len(plan.experiments) != plan.candidates
    return (
        f" It is tied with {'at least ' if maybe_more else ''}{count(ties, 'other')}, within"
        " the error of the calculation: take whichever is easiest."
    )


def _forecast(forecast: Forecast | None) -> Iterator[Block]:
    if forecast is None:
        return
    effort = count(forecast.runs, "run")
    if forecast.cost != forecast.runs:
        effort += f", at a cost of {brief(float(f'{forecast.cost:.3g}'))},"
    if forecast.reached:
        sooner = " Planning again as results come in usually takes fewer." * (forecast.runs > 16)
        yield Paragraph(f"Forecast: about {effort} should {AIMS[forecast.aim]}.{sooner}")
    else:
        yield Paragraph(
            f"Forecast: even {effort} would probably not {AIMS[forecast.aim]}, if all chosen now."
        )
    if forecast.chance is not None and forecast.chance_error is not None:
        yield Paragraph(
            f"Planning one run at a time settled it within {forecast.chance_runs:,} runs in "
            f"{forecast.chance:.0%} +/- {100 * forecast.chance_error:.0f} of simulated campaigns."
        )


def _why(plan: Plan, where: str) -> Iterator[Block]:
    because = DEPENDS_ON.get(plan.goal, f"its result depends on {plan.goal}")
    lead = f"A run is informative as far as {because}. {where}"
    yield from predicted(lead, plan.probabilities, plan.predictions)


def _ranking_heading(plan: Plan) -> str:
    shown = len(plan.experiments)
    if plan.candidates is None:
        which = f"The best {shown:,} that a search found"
    elif shown < plan.candidates:
        which = f"The best {shown:,} of {count(plan.candidates, 'experiment')}"
    else:
        which = "Every experiment, best first"
    return f"{which}{'' if _replicated(plan) else ', one run each'}:"


def _replicated(plan: Plan) -> bool:
    return any(experiment.replicates > 1 for experiment in plan.experiments)


def _ranking(plan: Plan) -> Table:
    experiments, with_cost = plan.experiments, costed(plan.experiments)
    any_tie = any(experiment.tied for experiment in experiments[1:])
    header, rows = setting_columns([experiment.settings for experiment in experiments])
    for place, (row, experiment) in enumerate(zip(rows, experiments, strict=True), start=1):
        row.insert(0, "1=" if any_tie and (experiment.tied or place == 1) else str(place))
    header.insert(0, "rank")
    if any(experiment.controls for experiment in experiments):
        header.append("controls")
        for row, experiment in zip(rows, experiments, strict=True):
            row.append(", ".join(experiment.controls) or "none")
    labels, replicated = len(header), _replicated(plan)
    for row, experiment in zip(rows, experiments, strict=True):
        row += [f"{experiment.replicates:,}"] * replicated + yield_cells(experiment, with_cost)
    return Table([*header, *["runs"] * replicated, *yield_header(with_cost)], rows, labels)
