"""Which files hold a study's data."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from infoyield.errors import Mistakes, refuse, suggest
from infoyield.tables.disk.boundary import check_visible, is_outside, real
from infoyield.words import natural_order

SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
"""Of tables. An .xlsb file is found too, so that it is refused and not passed over."""
UNSEEN = (".", "~$")
"""How the names of hidden files, and of spreadsheets' lock files, start."""

_WILDCARD = re.compile(r"[*?]")


def find_data(data: Sequence[str] | None, folder: Path, *, confined: bool = True) -> list[Path]:
    """The files that `data` names, each once. None means the tables in `folder`/data.

    A folder stands for the tables in it. A pattern, which has * or ?, may match nothing, as it does
    before the first round, but its folder must exist. Both give their files in natural order.
    Outside `folder`, a `confined` search lists only folders that are named in full and not hidden.
    """
    mistakes = Mistakes()
    found: dict[Path, Path] = {}
    for entry in entries(data, folder):
        with mistakes.at("data"):
            try:
                for path in _expand(entry, folder, confined):
                    found.setdefault(real(path), path)
            except OSError as error:
                problem = f"{entry!r} cannot be read ({error.strerror})"
                raise refuse(problem, "Name a file or folder that you may read.") from None
    mistakes.raise_any()
    return list(found.values())


def entries(data: Sequence[str] | None, folder: Path) -> list[str]:
    """What `data` says or implies, with / between folders."""
    if data is None:
        return ["data"] if (folder / "data").is_dir() else []
    return [entry.replace("\\", "/") for entry in data]


def would_find(path: Path, data: Sequence[str] | None, folder: Path) -> bool:
    """Whether `find_data` would give `path` once it exists."""
    path = real(path.parent) / path.name
    for entry in ["data"] if data is None else entries(data, folder):
        named = real(folder / entry)
        if named == path:
            return True
        if path.name.startswith(UNSEEN):
            continue
        if named == path.parent and path.suffix.lower() in SUFFIXES:
            return True
        start, pattern = _split(entry)
        base = real(folder / start)
        if pattern and path.is_relative_to(base) and _fits(path.relative_to(base).parts, pattern):
            return True
    return False


def _split(entry: str) -> tuple[str, tuple[str, ...]]:
    """The folder that is named in full, and the parts of the pattern after it, if there is one."""
    fixed = _WILDCARD.split(entry)[0]
    if fixed == entry:
        return entry, ()
    start = fixed[: fixed.rfind("/") + 1]
    pattern = re.sub(r"(?<=\.)[A-Za-z]+$", _either_case, entry[len(start) :].replace("[", "[[]"))
    parts = Path(pattern).parts
    return start, (*parts, "*") if parts[-1] == "**" else parts


def _either_case(suffix: re.Match[str]) -> str:
    """`*.csv` finds ROUND2.CSV on every system, as it does on Windows."""
    return "".join(f"[{letter.lower()}{letter.upper()}]" for letter in suffix[0])


def _matches(name: str, part: str) -> bool:
    """As in `glob`, a wildcard skips hidden names."""
    return (not name.startswith(".") or part.startswith(".")) and fnmatch.fnmatch(name, part)


def _fits(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """`**` is any number of folders."""
    if not names or not pattern:
        return not names and not pattern
    if pattern[0] == "**" and _fits(names, pattern[1:]):
        return True
    rest = pattern if pattern[0] == "**" else pattern[1:]
    return _matches(names[0], pattern[0]) and _fits(names[1:], rest)


def _expand(entry: str, folder: Path, confined: bool) -> list[Path]:
    start, pattern = (entry, ()) if os.path.lexists(folder / entry) else _split(entry)
    path = folder / start
    if confined:
        check_visible(path, folder)
    if path.is_dir() and pattern:
        return _in_order(_walk(path, pattern, folder if confined else None))
    if path.is_dir():
        return _in_order(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES)
    if path.is_file() and not pattern:
        return [path]
    beside = [] if confined and is_outside(path.parent, folder) else path.parent.glob("*")
    hint = suggest(path.name, [file.name for file in _in_order(beside)])
    raise refuse(
        f"there is no {'folder' if pattern else 'file'} {str(path)!r}",
        hint if hint.startswith("Did") else "Check its name. Paths start at the study's folder.",
    )


def _walk(start: Path, pattern: Sequence[str], study: Path | None) -> Iterator[Path]:
    """What `pattern` matches. `glob` would follow links out of the `study`, and round in loops."""
    waiting, seen = [(start, 0)], set()
    while waiting:
        folder, depth = waiting.pop()
        if (place := (real(folder), depth)) in seen:
            continue
        seen.add(place)
        if study is not None and len(pattern) > 1 and is_outside(folder, study):
            raise refuse(
                f"a wildcard would search {str(folder)!r}, which leads outside the study",
                "Outside it, name each folder in full. A wildcard may then pick its files.",
            )
        part = pattern[depth]
        found = [folder / part] if part == ".." else sorted(folder.iterdir())
        found = [path for path in found if _matches(path.name, part)]
        if depth == len(pattern) - 1:
            yield from found
            continue
        waiting += [(path, depth + (part != "**")) for path in found if path.is_dir()]
        if part == "**":
            waiting.append((folder, depth + 1))


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """Files in natural order, without hidden ones and the lock files of spreadsheets."""
    files = [path for path in paths if path.is_file() and not path.name.startswith(UNSEEN)]
    return sorted(files, key=lambda path: natural_order(path.as_posix()))
