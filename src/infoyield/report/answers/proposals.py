"""New hypotheses, each as a sentence and as text to append."""

import math
from collections.abc import Iterator

from infoyield.display.blocks import Block, Paragraph, Verbatim
from infoyield.display.wording import with_error
from infoyield.results import Proposal, Proposals


def describe_proposals(result: Proposals) -> Iterator[Block]:
    yield Paragraph(result.reason, strong=True)
    for place, proposal in enumerate(result.proposals, 1):
        yield Paragraph(f"{place}. {proposal.sentence} {_gain(proposal)}")
        yield Verbatim(proposal.toml.strip())
    if result.proposals:
        yield Paragraph(
            "If one makes sense to you, paste it at the end of the study file and plan again. "
            "The runs so far suggested it, so only new runs can confirm it."
        )


def _gain(proposal: Proposal) -> str:
    if not math.isfinite(proposal.gain_bits):
        return "It allows results that the study as it stands forbids."
    decimals = max(2, 1 - math.floor(math.log10(proposal.gain_bits)))
    return f"It gains {with_error(proposal.gain_bits, proposal.error, decimals)} bits a run."
