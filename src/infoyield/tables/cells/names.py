"""Matching what a person typed to a name: exactly, or else uniquely but for case and spaces."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

_UNIT = re.compile(r"(\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]|（[^（）]*）)$")
SPACES = re.compile(r"[\s_\u200b\ufeff]+")
_LONGEST = 200


class Names:
    """Headings or labels to choose from."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = set()
        self._folded: dict[str, list[str]] = {}
        for name in dict.fromkeys(names):
            self._exact.add(name)
            self._folded.setdefault(fold(name), []).append(name)

    def matches(self, text: str) -> list[str]:
        """The names that `text` may mean: one, none, or several that differ only in case."""
        bare = text.removeprefix("'")  # An apostrophe keeps a cell as text in a spreadsheet.
        for form in dict.fromkeys((text, bare, split_unit(bare)[0])):
            if form in self._exact:
                return [form]
            if found := self._folded.get(fold(form)):
                return [name for name in found if _squeeze(name) == _squeeze(form)] or found
        return []


def split_unit(text: str) -> tuple[str, str]:
    """`Conc (µM)` as `Conc` and `µM`. The unit is empty if there is none."""
    if len(text) <= _LONGEST and (unit := _UNIT.search(text, 1)):
        return text[: unit.start()].strip(), _squeeze(unit[0][1:-1])
    return text, ""


def fold(text: str) -> str:
    """The text without what a match ignores: letter case, spaces and underscores."""
    return _squeeze(text).casefold()


def words_of(heading: str) -> list[str]:
    """`meanSignal_SD` as mean, signal and sd."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).casefold())


def id_prefix(path: Path) -> str:
    """How the run ids of a sheet or journal start: the words of its name, as in `round_2`."""
    return "_".join(re.findall(r"[^\W_]+", path.stem))


def _squeeze(text: str) -> str:
    return SPACES.sub("", unicodedata.normalize("NFKC", text))
