"""`Predictions` in words, and the table of them that a plan shows too."""

from collections.abc import Iterator, Mapping

from infoyield.display.blocks import Block, Paragraph, Table
from infoyield.display.wording import interval, named, shares
from infoyield.results import Prediction, Predictions
from infoyield.words import percent

ByOutcome = Mapping[str, Prediction]


def describe_predictions(result: Predictions) -> Iterator[Block]:
    if not result.mixture:
        yield Paragraph("There is no prediction: the results rule out every hypothesis.", True)
        return
    yield Paragraph(
        f"From one run of {named(result.settings)}, expect {_in_a_line(result.mixture)}.",
        strong=True,
    )
    if len(result.probabilities) > 1:
        yield Paragraph("That weighs each hypothesis by its probability. One by one:")
        yield _table(result.probabilities, result.hypotheses)
    if any(prediction.median is not None for prediction in result.mixture.values()):
        yield Paragraph(
            "A range includes the scatter between runs, as well as what is not yet known."
        )


def predicted(
    lead: str, probabilities: Mapping[str, float], predictions: Mapping[str, ByOutcome]
) -> Iterator[Block]:
    """Finish the sentence that `lead` starts, with what the model or each rival expects."""
    if predictions and len(probabilities) > 1:
        yield Paragraph(f"{lead}, the hypotheses predict:")
        yield _table(probabilities, predictions)
    elif predictions:
        (only,) = predictions.values()
        yield Paragraph(f"{lead}, the model predicts {_in_a_line(only)}.")


def _table(probabilities: Mapping[str, float], predictions: Mapping[str, ByOutcome]) -> Table:
    rows = [
        [
            *([name, percent(probabilities[name])] if place == 0 else ["", ""]),
            _expected(outcome, prediction),
        ]
        for name in sorted(predictions, key=lambda name: -probabilities[name])
        for place, (outcome, prediction) in enumerate(predictions[name].items())
    ]
    return Table(["hypothesis", "probability", "prediction"], rows, labels=3)


def _in_a_line(outcomes: ByOutcome) -> str:
    return "; ".join(_expected(*item) for item in outcomes.items())


def _expected(outcome: str, prediction: Prediction) -> str:
    if prediction.median is None or prediction.low is None or prediction.high is None:
        return f"{outcome}: {shares(prediction.probabilities or {})}"
    errors = [
        e or 0 for e in (prediction.median_error, prediction.low_error, prediction.high_error)
    ]
    middle, spread = interval(prediction.median, prediction.low, prediction.high, errors)
    return f"{outcome}: {middle} (95% range {spread})"
