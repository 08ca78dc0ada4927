"""A user's file as bytes or as text, within a limit of size."""

import math
from pathlib import Path

from infoyield.errors import refuse

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's contents; more than `limit` bytes is refused."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise refuse("there is no such file", "Check its name and folder.", str(path)) from None
    except OSError as error:
        raise refuse(
            f"it cannot be read ({error.strerror})",
            "Name a file that you may read, and close any program that has it locked.",
            str(path),
        ) from None
    if len(data) > limit:
        raise refuse(
            f"the file is larger than the limit of {limit:,} bytes",
            "Check that this is the file you meant, and remove what the study does not need.",
            str(path),
        )
    return data


def read_text(path: Path, limit: int) -> str:
    """The file's text, saved as UTF-8, UTF-16 or Windows-1252, without a byte order mark."""
    from charset_normalizer import from_bytes

    # The library ranks by likeness to prose, and so takes "Δt (µs)" in UTF-8 for Windows-1252.
    # Keep every encoding that decodes, and take the strictest.
    matches = from_bytes(read_bytes(path, limit), cp_isolation=ENCODINGS, threshold=math.inf)
    best = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if best is None or 4 * str(best).count("\0") > len(str(best)):
        raise refuse(
            "it is not text in UTF-8, UTF-16 or Windows-1252",
            "Save it again as plain text in UTF-8.",
            str(path),
        )
    return str(best)
