"""The edge of a study's folder. A folder may come from a stranger, with links that lead anywhere.

A path is judged by where it really leads, after every symbolic link and junction.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from infoyield.errors import InputError, refuse

STUDY_FILE = "study.toml"
_OF_A_STUDY = re.compile(rb"\b(?:predict|hypotheses)\b")


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this raises nothing at a loop of links."""
    return Path(os.path.realpath(path))


def is_outside(path: Path, folder: Path) -> bool:
    return not real(path).is_relative_to(real(folder))


def leaving_link(path: Path, folder: Path | None = None) -> Path | None:
    """The link, if any, by which `path` leaves the study in `folder`, or any other on its way."""
    if folder is not None and not is_outside(path, folder):
        return None
    whole = path.absolute()
    for step in (*reversed(whole.parents), whole):
        holder = real(step.parent)
        if step.name in ("", "..") or real(step) == holder / step.name:
            continue
        if folder is not None and not is_outside(holder, folder):
            return step
        studies = (up for up in (holder, *holder.parents) if _holds_study(up))
        if (study := next(studies, None)) and is_outside(path, study):
            return step
    return None


def _holds_study(folder: Path) -> bool:
    """A study file may have any name. One that is a link counts unread."""
    if os.path.lexists(folder / STUDY_FILE):
        return True
    for path in folder.glob("*.toml"):
        with suppress(OSError):
            if path.is_symlink() or (path.is_file() and _OF_A_STUDY.search(path.read_bytes())):
                return True
    return False


def check_not_led_out(path: Path) -> None:
    """Refuse to read a file of any shape, which mistakes would quote, by a link out of a study."""
    if link := leaving_link(path):
        raise refuse(
            f"{link.name!r} is a link that leads out of the study, to {str(real(link))!r}, so "
            "nothing in it is read",
            "If you mean to read that file, name it by its own path.",
            str(path),
        )


def check_stays_inside(path: Path, folder: Path | None = None) -> None:
    """Refuse to write at `path` if a link would take the writing out of a study."""
    if link := leaving_link(path, folder):
        raise refuse(
            f"{link.name!r} is a link that leads out of the study, to {str(real(link))!r}, and "
            "nothing is written through such a link",
            "Remove the link. Or, if you mean to write there, name that place by its own path.",
            str(path),
        )


def check_visible(path: Path, folder: Path) -> None:
    """Refuse a hidden file or folder outside the study, and whatever lies in one."""
    steps = (real(path), *real(path).parents)
    home = real(folder)
    if is_outside(path, folder) and any(
        step.name.startswith(".") and not home.is_relative_to(step) for step in steps
    ):
        raise refuse(
            "this is hidden and lies outside the study, so it is never read",
            "If it belongs to the study, copy it into the study's folder.",
            str(path),
        )


@contextmanager
def unquoted(path: Path, folder: Path, what: str, is_ours: Callable[[], bool]) -> Iterator[None]:
    """Around the reading of `path`. Mistakes quote their file, so those in a file outside the
    study are withheld, unless it `is_ours`: plainly the `what` that was expected."""
    if not is_outside(path, folder):
        yield
        return
    check_visible(path, folder)
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file may raise)
        raise refuse("there is no such file", "Check its name and folder.", str(path))
    try:
        yield
    except InputError:
        try:
            may_quote = is_ours()
        except InputError:
            may_quote = False
        if may_quote:
            raise
    else:
        return
    # Raised out here, so that no traceback carries the withheld mistakes along.
    raise refuse(
        f"this lies outside the study and cannot be read as {what}, so nothing in it is shown",
        "If it belongs to the study, copy it into the study's folder to see what is wrong.",
        str(path),
    ) from None
