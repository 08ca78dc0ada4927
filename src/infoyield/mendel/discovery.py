"""Set the robot to work in a garden, and write down what happens."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from infoyield.mendel.accounts import Account, account
from infoyield.mendel.garden.catalogue import garden as plant
from infoyield.mendel.garden.judging import agrees
from infoyield.mendel.plants import Looks
from infoyield.mendel.robot.choosing import Sowing
from infoyield.mendel.robot.working import Robot, Season, Strategy
from infoyield.results import Result


@dataclass(frozen=True)
class Bed:
    """One sowing. `bits` were expected of it; if it was sown only to get a parent, `enables` is
    the cross that needs it. `looks` counts the children by trait and look, and is empty if the
    weather ruined them."""

    cross: str
    seeds: int
    bits: float
    enables: str | None
    looks: Mapping[str, Mapping[str, int]]


@dataclass(frozen=True)
class Page:
    """A season. `surprises` are the traits on which the theory that it began with failed.

    The rest is as the season ended: the best `theory`, the `confidence` that it is right, and for
    each trait the probability of each family of ideas.
    """

    season: int
    plants: int
    beds: tuple[Bed, ...]
    surprises: tuple[str, ...]
    theory: Account
    confidence: float
    families: Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Discovery(Result):
    """`declared` says that the robot stopped because it was sure, and `solved` that it was right
    too. `share_by_factors` is its chance that one more trait is inherited through factors.
    `founders` has each line's look in each trait."""

    title: str
    garden: str
    seed: int
    strategy: Strategy
    solved: bool
    declared: bool
    plants: int
    seasons: int
    theory: Account
    truth: Account
    share_by_factors: float
    founders: Mapping[str, Mapping[str, str]]
    pages: tuple[Page, ...]
    notes: tuple[str, ...] = ()


def discover(garden: str = "random", *, seed: int = 0, strategy: Strategy = "planned") -> Discovery:
    plot = plant(garden, seed)
    robot, traits = Robot(plot, strategy, seed), plot.traits
    pages = tuple(
        _page(i, season, robot.plants, traits) for i, season in enumerate(robot.seasons())
    )
    theory = robot.beliefs.genetics(traits)
    return Discovery(
        title=f"RoboMendel in the garden '{garden}', seed {seed}",
        garden=garden,
        seed=seed,
        strategy=strategy,
        solved=robot.is_sure and agrees(theory, plot.truth),
        declared=robot.is_sure,
        plants=robot.plants,
        seasons=len(pages) - 1,
        theory=account(theory),
        truth=account(plot.truth),
        share_by_factors=robot.beliefs.share_by_factors,
        founders={line.name: dict(zip(traits, line.looks, strict=True)) for line in plot.founders},
        pages=pages,
    )


def _page(number: int, season: Season, plants: int, traits: tuple[str, ...]) -> Page:
    beliefs = season.beliefs
    return Page(
        season=number,
        plants=plants,
        beds=tuple(_bed(sowing, children, traits) for sowing, children in season.results),
        surprises=tuple(traits[index] for index in season.misfits),
        theory=account(beliefs.genetics(traits)),
        confidence=beliefs.confidence,
        families={trait: beliefs.families(index) for index, trait in enumerate(traits)},
    )


def _bed(sowing: Sowing, children: list[Looks], traits: tuple[str, ...]) -> Bed:
    columns = zip(traits, zip(*children, strict=True), strict=False)
    looks = {trait: dict(Counter(column).most_common()) for trait, column in columns}
    enables = sowing.enables.name if sowing.enables else None
    return Bed(sowing.cross.name, sowing.seeds, sowing.bits, enables, looks)
