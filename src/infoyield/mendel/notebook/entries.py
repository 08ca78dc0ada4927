"""What is written down in a garden. These are the fields of `infoyield mendel --json`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from infoyield.mendel.accounts import Account
from infoyield.mendel.robot.working import Strategy
from infoyield.results import Result

Stop = Literal["sure", "out of plants", "out of crosses"]


@dataclass(frozen=True)
class Bed:
    """One sowing. `bits` were expected of it; if it was sown only to get a parent, `enables` is
    the cross that needs it. `looks` counts the children by trait and look, and is empty if the
    weather ruined them. `expected` has the shares that the best theory then gave the looks, for
    the traits that it did not put down to the soil. `of_stock` says that it selfs a stock of
    look-alikes."""

    cross: str
    seeds: int
    bits: float
    enables: str | None
    looks: Mapping[str, Mapping[str, int]]
    expected: Mapping[str, Mapping[str, float]]
    of_stock: bool


@dataclass(frozen=True)
class Page:
    """A season. `surprises` are the traits on which the theory that it began with failed.

    The rest is as the season ended: the `plants` so far, the best `theory`, the `confidence` that
    it is right, and for each trait the probability of each family of ideas.
    """

    season: int
    plants: int
    beds: tuple[Bed, ...]
    surprises: tuple[str, ...]
    theory: Account
    confidence: float
    families: Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Total:
    """All the children of a cross. `kinds` counts them by their looks in every trait, in order.
    `expected` is as for a `Bed`, under the last theory."""

    cross: str
    kinds: tuple[tuple[tuple[str, ...], int], ...]
    expected: Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Discovery(Result):
    """`declared` says that the robot stopped because it was sure, `agrees` that its last theory is
    right, and `solved` both. `share_by_factors` is its chance that one more trait is inherited
    through factors. `founders` has each line's look in each trait."""

    title: str
    garden: str
    seed: int
    strategy: Strategy
    solved: bool
    declared: bool
    agrees: bool
    stopped: Stop
    plants: int
    seasons: int
    theory: Account
    truth: Account
    share_by_factors: float
    founders: Mapping[str, Mapping[str, str]]
    pages: tuple[Page, ...]
    totals: tuple[Total, ...]
    notes: tuple[str, ...] = ()

    @property
    def varying(self) -> list[str]:
        """The traits in which two plants have differed."""
        plants = [tuple(looks.values()) for looks in self.founders.values()]
        plants += [kind for total in self.totals for kind, _ in total.kinds]
        columns = zip(self.truth.traits, zip(*plants, strict=True), strict=True)
        return [trait for trait, looks in columns if len(set(looks)) > 1]
