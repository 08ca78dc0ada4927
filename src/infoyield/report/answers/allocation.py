"""An allocation and its balance in words, and the test of its outcomes."""

from collections.abc import Iterator

from infoyield.commands.allocate import Allocated, ArmsCompared
from infoyield.commands.balance import Balance
from infoyield.display.blocks import Block, Paragraph, Table
from infoyield.display.wording import number, with_error
from infoyield.words import count, listed

MOST_ROWS = 40
_METHODS = {
    "complete": "complete randomisation",
    "stratified": "stratified randomisation",
    "blocked": "permuted blocks of random size",
    "rerandomised": "rerandomisation",
}


def describe_allocated(result: Allocated) -> Iterator[Block]:
    subjects = count(sum(result.arms.values()), "subject")
    yield Paragraph(f"Allocated {subjects}, and wrote them to {result.file}.", strong=True)
    within = f" within {listed(result.strata)}" if result.strata else ""
    yield Paragraph(
        f"Method: {_METHODS[result.method]}{within}. Seed: {result.seed}. The file records both."
    )
    rows = [["subjects", *(f"{size:,}" for size in result.arms.values())]]
    if not result.balance:
        yield Table(["", *result.arms], rows)
        return
    rows = [[*rows[0], ""], *map(_row, result.balance[:MOST_ROWS])]
    yield Table(["", *result.arms, "difference"], rows)
    hidden = len(result.balance[MOST_ROWS:])
    yield Paragraph(
        "The difference is standardised: the largest gap between two arms, in standard deviations."
        + (f" --json gives {count(hidden, 'more row')}." if hidden else "")
    )
    if result.acceptance:
        yield Paragraph(
            f"This was drawn from the best balanced {result.acceptance:.0%} of allocations."
        )


def describe_compared(result: ArmsCompared) -> Iterator[Block]:
    verdict = "differ by more than" if result.p_value <= 0.05 else "differ by no more than"
    yield Paragraph(
        f"In {result.outcome}, the arms {verdict} chance readily explains: "
        f"p = {with_error(result.p_value, result.error, 4)}.",
        strong=True,
    )
    yield Table(
        ["arm", "measured", "missing", "mean"],
        [
            [name, f"{a.measured:,}", f"{a.missing:,}", "" if a.mean is None else number(a.mean, 4)]
            for name, a in result.arms.items()
        ],
    )
    yield Paragraph(
        "If the arm made no difference to any subject, p is the chance of arms at least this far "
        f"apart. It comes from {result.redraws:,} new allocations by the same rule "
        f"({_METHODS[result.method]}). A large p does not show that the arms are alike."
    )
    if any(arm.missing for arm in result.arms.values()):
        yield Paragraph(
            "Subjects with no outcome are left out. If the arm affects which are lost, that alone "
            "can make p small."
        )


def _row(row: Balance) -> list[str]:
    if row.label is None:
        cells = [f"mean {row.column}", *(number(mean, 4) for mean in row.arms.values())]
    else:
        cells = [f"{row.column} = {row.label}", *(f"{n:,}" for n in row.arms.values())]
    return [*cells, f"{row.standardised_difference:.2f}"]
