"""Keys and values as a message quotes them: short, and free of control characters."""

import re
import unicodedata
from collections.abc import Iterable

from infoyield.errors import refuse
from infoyield.words import first_few

LONGEST_SHOWN = 80
LONGEST_LABEL = 200
LONGEST_TEXT = 4096
"""Of a title or a path."""


def show(value: object) -> str:
    if isinstance(value, int) and abs(value) > 10**LONGEST_SHOWN:
        return "a huge number"
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= LONGEST_SHOWN else text[:LONGEST_SHOWN] + "..."


def key(*path: str | int) -> str:
    """A dotted key, as in `hypotheses.'no effect'.weight`. Positions in lists show from 1."""
    words = (part if isinstance(part, str) else str(part + 1) for part in path)
    return ".".join(word if re.fullmatch(r"[\w-]{1,80}", word) else show(word) for word in words)


def first_keys(names: Iterable[str]) -> str:
    return first_few([key(name) for name in names], 4)


def check_label(text: str, longest: int = LONGEST_LABEL) -> None:
    """Refuse text that could not stand on one line of a table."""
    if not text.strip():
        raise refuse(f"{show(text)} is blank", "Write something between the quotes.")
    if len(text) > longest:
        raise refuse(f"{show(text)} is over the limit of {longest:,} characters", "Shorten it.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise refuse(
            f"{show(text)} holds a line break or another control character",
            "Keep it to one line of plain text, and write paths with /, not with \\.",
        )
