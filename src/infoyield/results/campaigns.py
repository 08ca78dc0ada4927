"""What simulated campaigns show. Each `_error` is one standard error of sampling."""

from collections.abc import Mapping
from dataclasses import dataclass

from infoyield.results.base import Result


@dataclass(frozen=True)
class Strategy:
    """How one way of choosing runs fared. A quantile is None if too few campaigns settled.

    `median_range` is a 95% confidence interval for `median_runs`. `mean_runs` counts an unsettled
    campaign at the limit, and so does `extra_runs`, the mean excess over the planner on the same
    truth. `wrong_share` is of the settled campaigns, and None if none of them made a choice.
    `coverage` is the share of final 95% intervals that held the true value.
    """

    median_runs: float | None
    median_range: tuple[float | None, float | None]
    runs_quantiles: Mapping[str, float | None]
    mean_runs: float
    mean_runs_error: float
    extra_runs: float
    extra_runs_error: float
    median_cost: float | None
    cost_quantiles: Mapping[str, float | None]
    settled_share: float
    settled_error: float
    wrong_share: float | None
    wrong_error: float | None
    coverage: float | None
    coverage_error: float | None


@dataclass(frozen=True)
class Simulation(Result):
    """`truth` and `true` are the hypothesis and the values that the user held fixed, if any."""

    title: str
    goal: str
    campaigns: int
    max_runs: int
    truth: str | None
    true: Mapping[str, float | str]
    strategies: Mapping[str, Strategy]
    notes: tuple[str, ...]
