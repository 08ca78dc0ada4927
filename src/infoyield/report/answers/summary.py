"""A `Report` in a terminal: the gist of its advice, and where its page is."""

from collections.abc import Iterator

from infoyield.display.blocks import Block, Paragraph, Table
from infoyield.report.answers.plan import describe_advice, estimates
from infoyield.report.answers.status import unreliable
from infoyield.results.report import Report


def describe_report(report: Report) -> Iterator[Block]:
    yield from gist(report)[0]
    if report.page:
        yield Paragraph(f"Open the report in a browser: {report.page}")


def gist(report: Report) -> tuple[list[Block], list[Block]]:
    """The advice as far as its last strong sentence, with what that leads to and the named
    quantities; and the rest."""
    plan, blocks = report.plan, list(describe_advice(report.plan))
    strong = [
        at for at, block in enumerate(blocks) if isinstance(block, Paragraph) and block.strong
    ]
    end = strong[-1] + 1
    if plan.advice == "continue":
        is_table = any(isinstance(block, Table) for block in blocks[end : end + 1])
        end += 1 + is_table
        if blocks[0] == Paragraph(plan.reason):  # what to do comes before why
            blocks.insert(end - 1, blocks.pop(0))
    told = list(estimates(plan)) if report.status.rows and plan.advice != "revise" else []
    rest = [block for block in blocks[end:] if block not in told]
    return [*blocks[:end], *unreliable(report.status), *told], rest
