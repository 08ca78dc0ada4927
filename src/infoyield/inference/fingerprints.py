"""Short codes by which runs without ids are known again, after their table is added to or sorted.

A run's code is the first 25 bits of the SHA-256 of its settings, groups and results, in base 32.
Study files keep these codes, so they must never be computed otherwise.
"""

import base64
import hashlib
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from infoyield.arrays import Array
from infoyield.errors import refuse
from infoyield.model.runs import Runs

MOST_CODES = 240
"""More different runs than this get one checksum, which shows a change but cannot undo it."""

_CODE = re.compile(r"([a-z2-7]{5})(?:\*(\d{1,15}))?")
_CHECKSUM = "all:"


def fingerprint(runs: Runs) -> str:
    """The same text for these runs in any order: `ab2cd xy7zw*3`."""
    words = _words(runs)
    return " ".join(words) if len(words) <= MOST_CODES else _checksum(runs)


def recognise(text: str, runs: Runs, wanted: int) -> Array:
    """How many of each row's runs are among the `wanted` ones that `text` was made from.

    Of runs that are alike, the first are taken.
    """
    if (text := text.strip()).startswith(_CHECKSUM):
        taken = first_runs(runs.counts, wanted)
        if _checksum(replace(runs, counts=taken)[taken > 0]) != text:
            raise refuse(
                f"its first {wanted:,} runs are no longer those that suggested the hypothesis",
                "If it was sorted, move the later runs to a file of their own. If you corrected or "
                "excluded a run, and the earlier runs still stand first, delete this entry.",
            )
        return taken
    left: Counter[str] = Counter()
    for word in text.split():
        if not (found := _CODE.fullmatch(word)):
            raise refuse(f"{word[:40]!r} is not a run's code", "Paste it as 'propose' wrote it.")
        left[found[1]] += int(found[2] or 1)
    known = np.zeros_like(runs.counts)
    for row, code in enumerate(_codes(runs)):
        known[row] = min(left[code], runs.counts[row])
        left[code] -= known[row]
    if known.sum() < wanted:
        raise refuse(
            f"only {known.sum():,} of the {wanted:,} runs that suggested the hypothesis are still "
            "there as they were",
            "If you excluded the others, lower the count under 'after'. If you corrected them, or "
            "changed the study's columns, move the later runs to a file of their own.",
        )
    return first_runs(known, wanted)


def first_runs(counts: Array, wanted: int) -> Array:
    """How many of each row's runs are among the first `wanted`."""
    return np.clip(wanted - (np.cumsum(counts) - counts), 0, counts)


def _words(runs: Runs) -> list[str]:
    counts: Counter[str] = Counter()
    for code, amount in zip(_codes(runs), runs.counts.tolist(), strict=True):
        counts[code] += amount
    return [code if amount == 1 else f"{code}*{amount}" for code, amount in sorted(counts.items())]


def _checksum(runs: Runs) -> str:
    return _CHECKSUM + _digest(" ".join(_words(runs)))[:10]


def _codes(runs: Runs) -> list[str]:
    """Blanks play no part, and nor do the digits that a spreadsheet may drop."""
    named = sorted({**runs.groups, **runs.settings, **runs.outcomes}.items())
    columns = [[_spelt(name, value) for value in column.tolist()] for name, column in named]
    return [_digest("".join(row))[:5] for row in zip(*columns, strict=True)]


def _spelt(name: str, value: float | str) -> str:
    if isinstance(value, str):
        return f"{name}={value};" if value else ""
    return "" if np.isnan(value) else f"{name}={value + 0.0:.6g};"


def _digest(text: str) -> str:
    return base64.b32encode(hashlib.sha256(text.encode()).digest()).decode().lower()
