"""Readings that are known only to lie beyond some value."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from infoyield.arrays import Array
from infoyield.tables.names import fold

_SIGN = re.compile(r"'?([<>＜＞]\s?=?|[≤≥⩽⩾≦≧])\s*(.*)", re.DOTALL)
_LIMIT = r"(?:[lu]?lo[dq]|m?dl|ql|limit)"
_BELOW = re.compile(
    rf"(?:<=?|≤|below){_LIMIT}|b(?:lq|ql|loq|ld|lod|dl)|n\.?d\.?|(?:not|un)detected"
)
_ABOVE = re.compile(rf"(?:>=?|≥|above){_LIMIT}|a(?:lq|ql|loq)|tntc")


class Bound(NamedTuple):
    """`<5` is side -1, strict, with the text `5`."""

    side: int
    strict: bool
    text: str


def split_bound(text: str) -> Bound | None:
    if text[:1].isdigit() or not (found := _SIGN.fullmatch(text)):
        return None
    return Bound(-1 if found[1][0] in "<＜≤⩽≦" else 1, found[1] in "<>＜＞", found[2])


def word_side(text: str) -> int:
    """-1 for a word such as BLQ, 1 for one such as >ULOQ, and otherwise 0."""
    word = fold(text)
    if word in ("<uloq", "<ulod", ">lloq", ">llod", ">lod"):  # These say "within range".
        return 0
    return -1 if _BELOW.fullmatch(word) else 1 if _ABOVE.fullmatch(word) else 0


@dataclass(frozen=True)
class Limits:
    """An outcome's range of detection. `whole` says that it is a count."""

    low: float = -math.inf
    high: float = math.inf
    whole: bool = False

    def inclusive(self, value: float, side: int, *, strict: bool) -> float:
        """The last value that a bound allows: for a count, `<5` is at most 4."""
        if not (self.whole and math.isfinite(value)):
            return value
        if side < 0:
            return float(math.ceil(value) - 1 if strict else math.floor(value))
        return float(math.floor(value) + 1 if strict else math.ceil(value))

    def edge(self, side: int) -> float:
        """What is known of a reading beyond the limit on this side. Infinite if there is none."""
        return self.inclusive(self.low if side < 0 else self.high, side, strict=True)

    def censor(self, values: Array, sides: Array, side: int) -> Array:
        """Move readings beyond one limit to it, in place, and say which changed."""
        edge = self.edge(side)
        beyond = (side * values >= side * edge) & (sides != -side)
        changed = beyond & ((sides == 0) | (values != edge))
        values[beyond], sides[beyond] = edge, side
        return np.asarray(changed)
