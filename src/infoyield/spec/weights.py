"""Each hypothesis's probability where no run favours any, from `weight` and `enters`."""

import math
from collections.abc import Mapping

from infoyield.errors import Mistakes
from infoyield.model.model import runs_before
from infoyield.spec.schema import HypothesisKeys
from infoyield.spec.wording import key

MOST_ENTRIES = 50
"""Points of entry. Each costs a further fit of every hypothesis that is present there."""


def check_entries(written: Mapping[str, HypothesisKeys], mistakes: Mistakes) -> None:
    for name, own in written.items():
        if own.enters and "weight" in own.model_fields_set:
            mistakes.add(
                "a hypothesis that enters late has no weight",
                "Remove it: the probability under enters takes its place.",
                key("hypotheses", name, "weight"),
            )
    if all(own.enters for own in written.values()):
        mistakes.add(
            "every hypothesis enters late, so there is none for them to join",
            "Keep the hypothesis that you began with, without enters.",
            "hypotheses",
        )
    if (count := len(_newcomers(written))) > MOST_ENTRIES:
        mistakes.add(
            f"they enter at {count:,} different points, and the limit is {MOST_ENTRIES}",
            "Remove some that have lost, or let several enter after the same runs.",
            "hypotheses",
        )


def read_weights(written: Mapping[str, HypothesisKeys]) -> dict[str, float]:
    """Newcomers that together claim 1 or more share the largest claim, in proportion."""
    first = {name: own.weight for name, own in written.items() if not own.enters}
    greatest = max(first.values())
    total = math.fsum(weight / greatest for weight in first.values())
    weights = {name: weight / greatest / total for name, weight in first.items()}
    for claims in _newcomers(written):
        claimed = math.fsum(claims.values())
        taken = claimed if claimed < 1 - 1e-12 else max(claims.values())
        weights = {name: weight * (1 - taken) for name, weight in weights.items()}
        weights |= {name: claim * (taken / claimed) for name, claim in claims.items()}
    return weights


def _newcomers(written: Mapping[str, HypothesisKeys]) -> list[dict[str, float]]:
    """The stated probabilities at each point of entry. Sets of first runs must be nested, so their
    sizes order them."""
    points: dict[int, dict[str, float]] = {}
    for name, own in written.items():
        if own.enters:
            points.setdefault(runs_before(own.enters.after), {})[name] = own.enters.probability
    return [points[point] for point in sorted(points)]
