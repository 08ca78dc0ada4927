"""Commands for a user to paste, in which every word stays one word."""

import re
import shlex
import sys
from collections.abc import Iterable


def command_line(words: Iterable[str]) -> str:
    """For cmd.exe on Windows, which knows no single quotes, and for a POSIX shell elsewhere."""
    return " ".join(map(_for_windows if sys.platform == "win32" else shlex.quote, words))


def _for_windows(word: str) -> str:
    """A quotation mark is doubled, and so are the backslashes before one. cmd.exe expands %NAME%
    even within quotes, so the last % goes outside them, behind a caret."""
    if re.fullmatch(r"[\w./\\:-]+", word):
        return word
    text = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return '"' + re.sub(r"%(\w+)%", r'%\1"^%"', text) + '"'
