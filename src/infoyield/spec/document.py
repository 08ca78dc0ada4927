"""A study's keys as plain dicts, lists, numbers and text, from a file or from Python."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from infoyield.errors import InputError, refuse
from infoyield.spec.wording import show
from infoyield.tables.text import read_text

LARGEST_FILE = 2_000_000
DEEPEST = 20

# tomllib's time and memory grow with the square of the number of parts in a dotted key.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{DEEPEST}}}"""
)
_REMEDIES = {
    r"[“”‘’„]": 'Use straight quotes ("), and a plain text editor.',
    r"^```": "Remove the lines of backticks, which came along when the text was pasted.",
    r"[\u00a0\u202f\u200b]": "It holds a non-breaking or invisible space: type the line again.",
    r"\\": "Write paths with /, not with \\.",
    r"^[^=\"']*[^\x00-\x7f][^=\"']*(=|\])": 'Put a name that is not plain ASCII in quotes: "µ".',
    r"=\s*-?\d+,\d+\s*$": "Write decimals with a point, as in 0.5.",
    r"[=\[,]\s*-?\.\d": "Write a digit before the decimal point, as in 0.5.",
    r"": "Write name = value, each name once, with formulas and text in double quotes.",
}


def read_document(path: Path) -> dict[str, Any]:
    text = re.sub(r"\r\n?", "\n", read_text(path, LARGEST_FILE))
    if _DEEP_KEY.search(text):
        raise _too_deep(str(path))
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise _too_deep(str(path)) from None
    except ValueError as error:  # also what an integer of thousands of digits raises
        number = re.search(r"at line (\d+), column \d+\)$", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().split("\n")[-1]
        line = line.strip(" \t")[:300]
        remedy = next(words for sign, words in _REMEDIES.items() if re.search(sign, line))
        raise refuse(f"{show(line)} is not valid TOML: {error}"[:400], remedy, str(path)) from None


def plain(value: Any, depth: int = 0) -> Any:
    """A copy in TOML's own types: arrays and tuples become lists, and paths become text."""
    if depth > DEEPEST:
        raise _too_deep("")
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item, depth + 1) for item in value]
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _too_deep(place: str) -> InputError:
    return refuse(
        f"tables or lists are nested more than {DEEPEST} deep",
        "Check the brackets and dots: a study needs five levels at most.",
        place,
    )
