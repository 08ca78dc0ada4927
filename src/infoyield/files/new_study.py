"""A new study: a copy of one of the examples that ship in the package."""

from pathlib import Path

from infoyield.errors import Mistakes, refuse, suggest

EXAMPLES = (
    "blank",
    "puromycin",
    "beetles",
    "mendel",
    "enzyme",
    "sampling",
    "pcr",
    "plates",
    "revise",
    "threshold",
    "discounting",
    "robomendel",
)
SHIPPED = Path(__file__).parent.parent / "examples"


def create_study(folder: Path, example: str) -> list[Path]:
    """Copy the example into the folder and return the new files. Nothing is overwritten."""
    if example not in EXAMPLES:
        raise refuse(f"there is no example {example!r}", suggest(example, EXAMPLES), "--example")
    source = SHIPPED / example
    copies = {
        folder / path.relative_to(source): path.read_bytes()
        for path in sorted(source.rglob("*"))
        if path.is_file() and path.suffix != ".pyc"
    }
    try:
        _refuse_clashes([*copies, folder / "data"])
        for path, contents in copies.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(contents)
    except OSError as error:
        raise refuse(
            f"the study cannot be created there ({error.strerror})",
            "Name a folder that you may write in.",
            str(folder),
        ) from None
    return list(copies)


def _refuse_clashes(paths: list[Path]) -> None:
    """An existing `data` folder clashes too: a user's results would mix with the example's."""
    mistakes = Mistakes()
    for path in paths:
        if path.exists() or path.is_symlink():
            mistakes.add(
                "this exists already, so nothing was written", "Name a new folder.", str(path)
            )
    mistakes.raise_any()
