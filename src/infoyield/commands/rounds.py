"""A `Round` in words: its experiments with their replicates, its worth, and its sheet."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from infoyield.commands.yields import (
    Valued,
    costed,
    describe_worth,
    relative_error,
    setting_columns,
)
from infoyield.display.blocks import Block, Paragraph, Table
from infoyield.display.wording import information, with_controls
from infoyield.model.runs import Setting
from infoyield.words import count


@dataclass(frozen=True)
class PlannedRun:
    settings: Mapping[str, Setting]


@dataclass(frozen=True)
class Round(Valued):
    """Runs chosen together, with replicates next to each other. Every run measures `controls`.

    If fewer runs would give nearly the same, `enough` is their number and `enough_bits` their
    yield. `sheet` is the run sheet that was written, if any.
    """

    runs: tuple[PlannedRun, ...]
    controls: tuple[str, ...]
    bits: float
    error: float
    cost: float
    method: str
    enough: int | None = None
    enough_bits: float | None = None
    sheet: str | None = None

    @property
    def run_count(self) -> int:
        return len(self.runs)


MOST_FACTOR_COLUMNS = 7


def describe_round(chosen: Round, subject: str, left: str, go_on: bool) -> Iterator[Block]:
    """`left` says how much is left to learn. Unless the advice is to `go_on`, it is an aside."""
    these = "this run" if len(chosen.runs) == 1 else f"these {len(chosen.runs):,} runs"
    controls = f", each {with_controls(chosen.controls)}" if chosen.controls else ""
    lead = "Next, do" if go_on else "If you go on all the same, do"
    yield Paragraph(f"{lead} {these}{controls}:", strong=go_on)
    yield _table(chosen)
    given = describe_worth(chosen, subject, costed([chosen]), with_error=True)
    yield Paragraph(f"The round should give {given}.{left}")
    if chosen.enough is not None and chosen.enough_bits is not None:
        ask = "Delete the sheet and ask" if chosen.sheet else "Ask"
        yield Paragraph(
            f"Fewer runs would do: {count(chosen.enough, 'run')} should give"
            f" {information(chosen.enough_bits, relative_error(chosen))} bits."
            f" {ask} for --runs {chosen.enough} to see which.",
            strong=go_on,
        )


def describe_sheet(chosen: Round) -> Iterator[Block]:
    if chosen.sheet:
        yield Paragraph(
            f"The run sheet is {chosen.sheet}. Fill in your results, save it, and plan again."
        )


def _table(chosen: Round) -> Table:
    replicates = Counter(tuple(run.settings.items()) for run in chosen.runs)
    experiments = sorted(replicates)
    header, cells = setting_columns([dict(one) for one in experiments], MOST_FACTOR_COLUMNS)
    rows = [[*row, f"{replicates[one]:,}"] for one, row in zip(experiments, cells, strict=True)]
    return Table([*header, "replicates"], rows, labels=len(header))
