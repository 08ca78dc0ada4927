"""`randomness`: whether the sequence in a file looks random, and if not, why."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from infoyield.display.blocks import Block, Paragraph, TextTable
from infoyield.display.result import Result
from infoyield.display.wording import number
from infoyield.errors import Mistakes
from infoyield.randomness import audit
from infoyield.randomness.auditing import Audit
from infoyield.streams import stream
from infoyield.tables.sequences import read_sequence
from infoyield.words import listed


@dataclass(frozen=True)
class FileAudit(Audit, Result):
    """The audit of a file. `notes` say how the file was read."""

    title: str
    notes: tuple[str, ...]

    def describe(self) -> Iterator[Block]:
        return _describe(self)


def audit_file(file: Path, column: str | None, alphabet: str | None, seed: int) -> FileAudit:
    read = read_sequence(file, column, alphabet)
    mistakes = Mistakes()
    with mistakes.at(str(file)):
        found = audit(read.symbols, alphabet=read.alphabet, rng=stream(seed, "audit"))
    mistakes.raise_any()
    return FileAudit(**vars(found), title="", notes=read.notes)


MOST_LISTED = 10
_LOOKS_FOR = {
    "frequency": "some symbols more common than others",
    "alternation": "too many switches, or too few",
    "streak": "one very long streak",
    "period": "repeats at a fixed distance",
    "drift": "a mix that changes on the way",
    "evenness": "a mix that varies too little",
    "H2": "a memory of the last symbol",
    **{f"H{order}": f"a memory of the last {order - 1} symbols" for order in range(3, 7)},
}


def _describe(audit: FileAudit) -> Iterator[Block]:
    verdict = "looks random" if audit.verdict == "random" else "is patterned"
    yield Paragraph(" ".join([f"The sequence {verdict}.", *audit.diagnosis]), strong=True)
    kinds = [f"{name!r} ({count:,})" for name, count in audit.counts.items()]
    if len(kinds) > MOST_LISTED:
        kinds[MOST_LISTED - 1 :] = [f"{len(kinds) - MOST_LISTED + 1:,} others"]
    yield Paragraph(
        f"It has {audit.length:,} symbols: {listed(kinds)}. It is judged against {audit.null}. "
        f"At most {100 * audit.alpha:g}% of such sequences fail any of these tests:"
    )
    yield TextTable(
        ["test", "looks for", "p-value", "limit", "result"],
        [
            [
                name,
                _LOOKS_FOR[name],
                "<0.0001" if test.p_value < 1e-4 else number(test.p_value, 2),
                f"{test.threshold:.2g}",
                "fails" if test.failed else "passes",
            ]
            for name, test in audit.tests.items()
        ],
        labels=2,
    )
    yield Paragraph("How hard the next symbol is to guess, and the whole to write down, in bits:")
    columns = (audit.entropies, audit.typical_entropies, audit.code_lengths["jeffreys"])
    yield TextTable(
        ["symbols remembered", "next symbol", "typical of chance", "whole sequence"],
        [
            [f"{memory} (H{memory + 1})", f"{bits:.3f}", f"{typical:.3f}", f"{whole:,.1f}"]
            for memory, (bits, typical, whole) in enumerate(zip(*columns, strict=True))
        ],
    )
    yield Paragraph(
        f"It is shortest with a memory of {audit.markov_order} (its Markov order). It switches at "
        f"{audit.alternation:.1%} of its steps. Its difficulty to memorise is {audit.difficulty:,}."
    )
