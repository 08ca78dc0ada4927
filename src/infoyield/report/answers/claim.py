"""The test of a sharp claim: what it means, then its figures."""

from collections.abc import Iterator

from infoyield.display.blocks import Block, Paragraph, Table
from infoyield.display.wording import number, with_error
from infoyield.results import ClaimTest
from infoyield.words import count

_REFERENCES = {
    "flat": "flat in the parameters as written",
    "prior": "the prior, so values are ranked by their likelihood",
    "jeffreys": "Jeffreys' density for the runs so far",
}
_READINGS = (
    (0.01, "The results count strongly against the claim {}."),
    (0.05, "The results count against the claim {}."),
    (0.1, "The results cast some doubt on the claim {}, but too little to reject it."),
)


def describe_claim(result: ClaimTest) -> Iterator[Block]:
    yield Paragraph(_reading(result).format(result.claim), strong=True)
    rows = [
        ("e-value", _figure(result.e_value, result.error)),
        ("standardised", _figure(result.standardised, result.standardised_error)),
        ("reference", _REFERENCES[result.reference]),
        ("dimensions", f"{count(result.t, 'free parameter')}, {result.h} under the claim"),
    ]
    yield Table(("hypothesis", result.hypothesis), rows, labels=2)
    values = ", ".join(f"{name} = {number(value)}" for name, value in result.closest.items())
    yield Paragraph(f"The best values that satisfy the claim: {values}.")
    yield Paragraph(
        "The e-value is the probability that the true values are no better supported than these. "
        "It is not the probability of the claim. The reading above follows the standardised "
        "value, which allows for the number of parameters."
    )


def _reading(result: ClaimTest) -> str:
    if not result.rows:
        return "There are no results yet, so this weighs the claim {} by the priors alone."
    if result.unbounded:
        return "With this reference nothing can count against the claim {}: see the note below."
    if result.standardised_error > max(0.05, (result.standardised - 0.1) / 2):
        return "Among so many parameters, the test is too rough to judge the claim {}."
    for limit, sentence in _READINGS:
        if result.standardised < limit:
            return sentence
    return "The results are compatible with the claim {}. That does not prove it."


def _figure(value: float, error: float) -> str:
    return "<0.0001" if value + error < 0.0001 else with_error(value, error, 4)
