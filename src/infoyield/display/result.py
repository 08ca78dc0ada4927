"""MERGED

What every answer can do.

What a study answers: frozen objects whose fields are those of the commands' JSON.

Information is in bits. Each `error` is the numerical uncertainty of the figure beside it, as one
standard error with any known bias added. `notes` are diagnostics in plain words.

`Report` is imported from `results.report`, so that the other commands need not wait for it.
"""

import sys
from typing import Any


def for_stdout(text: str) -> str:
    """The text in letters that `print` can write. On Windows a pipe takes only a code page."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if not "─".encode(encoding, "ignore"):
        text = text.replace("─", "-")
    return text.encode(encoding, "backslashreplace").decode(encoding)


class Result:
    """A whole answer. `print` and a notebook show it as the command does; `repr` gives its fields.

    Display is the one import that points up the layers. It happens only when a result is shown.
    """

    title: str
    notes: tuple[str, ...]

    def __str__(self) -> str:
        from infoyield.report.render import to_text

        return for_stdout(to_text(self))

    def _repr_html_(self) -> str:
        from infoyield.report.render import to_html

        return to_html(self)

    def to_json(self) -> str:
        """The text that the command prints with `--json`."""
        from infoyield.report.render import to_json

        return to_json(self)

    def to_frame(self, table: str | None = None) -> Any:
        """The main table as a pandas data frame, or another by name, such as "parameters"."""
        from infoyield.report.frames import to_frame

        return to_frame(self, table)
