"""`Simulation` in words: how long the planner takes, then the three strategies side by side."""

from collections.abc import Iterator

from infoyield.display.blocks import Block, Paragraph, Table
from infoyield.display.wording import brief, settings
from infoyield.results import Simulation, Strategy
from infoyield.words import count

NAMES = {"planned": "planned", "random": "random", "space_filling": "space-filling"}


def describe_simulation(found: Simulation) -> Iterator[Block]:
    yield Paragraph(_verdict(found), strong=True)
    yield Paragraph(
        f"Each strategy played the same {count(found.campaigns, 'simulated campaign')}, one run "
        f"at a time, for at most {count(found.max_runs, 'run')}. {_truths(found)}"
    )
    columns = [_cells(own, found.max_runs) for own in found.strategies.values()]
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    yield Table(
        ["", *(NAMES[name] for name in found.strategies)],
        [row for row in rows if set(row[1:]) != {"-"}],
    )
    yield Paragraph("Each +/- figure is a sampling error. Four times the --campaigns halves it.")


def _verdict(found: Simulation) -> str:
    planned, most = found.strategies["planned"], found.max_runs
    if planned.median_runs is None:
        share = f"only {planned.settled_share:.0%} of" if planned.settled_share else "no"
        return (
            f"Even with planned runs, {share} campaigns settled the "
            f"question within {count(most, 'run')}. Raise --max-runs to see how long it takes."
        )
    random, even = (_runs(found.strategies[n].median_runs, most) for n in list(NAMES)[1:])
    text = (
        f"Planned runs settle the question in a median of {count(int(planned.median_runs), 'run')}"
        f", against {random} at random and {even} when spread evenly."
    )
    if planned.wrong_share is None:
        return text
    return f"{text} The answer was wrong in {planned.wrong_share:.0%} of those that settled."


def _truths(found: Simulation) -> str:
    held = ", with ".join(filter(None, [found.truth, settings(found.true)]))
    if not held:
        return "Each truth was drawn from your current beliefs."
    return f"The truth was {held}; all else was drawn from your current beliefs."


def _cells(own: Strategy, most: int) -> dict[str, str]:
    low, high = own.median_range
    sure = "-" if low is None else f"{low:,.0f} to {_runs(high, most)}"
    return {
        "median runs": _runs(own.median_runs, most),
        "95% range of that median": sure,
        "runs that settle 9 in 10": _runs(own.runs_quantiles["0.9"], most),
        "median cost": "-" if own.median_cost is None else brief(float(f"{own.median_cost:.3g}")),
        "settled": _share(own.settled_share, own.settled_error),
        "wrong, of those settled": _share(own.wrong_share, own.wrong_error),
        "95% ranges that held the truth": _share(own.coverage, own.coverage_error),
    }


def _runs(runs: float | None, most: int) -> str:
    return f"over {most:,}" if runs is None else f"{runs:,.0f}"


def _share(share: float | None, error: float | None) -> str:
    if share is None or error is None:
        return "-"
    places = int(error < 0.01)
    return f"{share:.{places}%} +/- {100 * error:.{places}f}"
