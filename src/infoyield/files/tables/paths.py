"""Which files hold a study's data."""

import glob
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from infoyield.errors import Mistakes, refuse, suggest

SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})


def find_data(data: Sequence[str] | None, folder: Path) -> list[Path]:
    """The files that `data` names, each once. None means the tables in `folder`/data.

    A folder stands for the tables in it. A pattern, which has * or ?, may match nothing, as it does
    before the first round, but its folder must exist. Both give their files in natural order.
    """
    if data is None:
        data = ["data"] if (folder / "data").is_dir() else []
    mistakes = Mistakes()
    found: dict[Path, Path] = {}
    for entry in data:
        with mistakes.at("data"):
            try:
                for path in _expand(entry.replace("\\", "/"), folder):
                    found.setdefault(path.resolve(), path)
            except OSError as error:
                problem = f"{entry!r} cannot be read ({error.strerror})"
                raise refuse(problem, "Name a file or folder that you may read.") from None
    mistakes.raise_any()
    return list(found.values())


def _expand(entry: str, folder: Path) -> list[Path]:
    path = folder / entry
    if path.is_file():
        return [path]
    if path.is_dir():
        return _in_order(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES)
    fixed = re.split(r"[*?]", entry)[0]
    if fixed != entry:
        path = folder / fixed.rpartition("/")[0]
        if path.is_dir():
            pattern = re.sub(r"(?<=\.)[A-Za-z]+$", _either_case, entry.replace("[", "[[]"))
            matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
            return _in_order(folder / match for match in matches)
    beside = [file.name for file in _in_order(path.parent.glob("*"))]
    hint = suggest(path.name, beside)
    raise refuse(
        f"there is no {'file' if fixed == entry else 'folder'} {str(path)!r}",
        hint if hint.startswith("Did") else "Check its name. Paths start at the study's folder.",
    )


def _either_case(suffix: re.Match[str]) -> str:
    """`*.csv` finds ROUND2.CSV on every system, as it does on Windows."""
    return "".join(f"[{letter.lower()}{letter.upper()}]" for letter in suffix[0])


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """Files in natural order, without hidden ones and the lock files of spreadsheets."""
    files = [path for path in paths if path.is_file() and not path.name.startswith((".", "~$"))]
    return sorted(files, key=lambda path: (_natural(path.as_posix()), path))


def _natural(text: str) -> list[str | int]:
    parts = re.split(r"(\d+)", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
