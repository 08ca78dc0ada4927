"""The example's study files, opened with the weights that the story has reached."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from infoyield.drafting.new_study import SHIPPED
from infoyield.results import PlanScore
from infoyield.study import Study

Beliefs = Mapping[str, float]
"""The probability of each claim. A claim is the first hypothesis in the study of its name."""

START: Beliefs = {"species_barrier": 0.999, "heritable": 0.5, "same_species": 0.5}
PROPOSED = 0.5
SURE, DOUBTFUL = 0.999, 0.001
WEATHER = 0.3
"""The share of sowings that are ruined in the paper's Figure 2."""

CROSSES = (
    "Mouse x Lion",
    "Wh x Wh",
    "Wh x Pu",
    "Wh x Pu swap",
    "Pu x Pu swap",
    "Pu x Pu self-cross",
    "Hy x Hy",
    "Hy x Wh",
    "Hy x Pu",
)
"""In the order of the paper's list."""

CLAIMS = {
    "species_barrier": "species do not interbreed",
    "heritable": "white is heritable",
    "same_species": "Wh is the same species as Pu",
    "one_parent": "one parent decides",
    "undilutable": "purple cannot be diluted",
    "sterile_hybrid": "Hy is a sterile hybrid",
    "transmission": "each parent passes on one of two factors",
    "more_traits": "more traits lie hidden",
}


@dataclass(frozen=True)
class Worth:
    """A cross's yield, and the claim that most of it is about."""

    bits: float
    error: float
    claim: str


def folder(name: str) -> Path:
    return SHIPPED / "robomendel" / ("" if name == "transmission" else name)


def read(name: str, **parameters: float) -> dict[str, Any]:
    """A study file's keys, with new values for those of `parameters` that it has."""
    keys = tomllib.loads((folder(name) / "study.toml").read_text(encoding="utf-8"))
    for parameter in parameters.keys() & keys.get("parameters", {}).keys():
        keys["parameters"][parameter] = parameters[parameter]
    return keys


def weighted(claim: str, beliefs: Beliefs, **parameters: float) -> dict[str, Any]:
    """The keys of a claim's study. If nobody holds the claim, only its rival is left."""
    keys = read(claim, heritable=beliefs["heritable"], **parameters)
    if claim in beliefs:
        own, rival = keys["hypotheses"].values()
        own["weight"], rival["weight"] = beliefs[claim], 1 - beliefs[claim]
    else:
        del keys["hypotheses"][claim]
    return keys


def scored(claim: str, beliefs: Beliefs, **parameters: float) -> tuple[PlanScore, ...]:
    """The paper's crosses that test the claim."""
    return Study(**weighted(claim, beliefs, **parameters)).score(folder(claim) / "plans.csv").plans


def worths(beliefs: Beliefs, *, hybrids: bool) -> dict[str, Worth]:
    """Every cross that can be made, in the paper's order. Those of Hy need `hybrids`.

    The claims are independent, so a cross that tests several is worth the sum.
    """
    parts: dict[str, list[Worth]] = {cross: [] for cross in CROSSES}
    for claim in CLAIMS:
        for plan in scored(claim, beliefs):
            parts[plan.plan].append(Worth(plan.bits, plan.error, claim))
    return {
        cross: Worth(
            round(sum(part.bits for part in own), 12),
            sum(part.error for part in own),
            max(own, key=lambda part: part.bits).claim,
        )
        for cross, own in parts.items()
        if hybrids or not cross.startswith("Hy")
    }


def with_weather(beliefs: Beliefs) -> dict[str, float]:
    """The yield of the cross that Figure 2 is about, in that figure's weather."""
    return {plan.plan: plan.bits for plan in scored("same_species", beliefs, ruined=WEATHER)}
