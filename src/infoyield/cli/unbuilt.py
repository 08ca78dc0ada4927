"""Commands and options that are designed but not built. Each is refused by name."""

from collections.abc import Sequence
from itertools import takewhile

from infoyield.errors import Mistakes

UNBUILT = {
    "report": "the HTML report",
    "new --from": "drafting a study from a table",
    "new --template": "drafting a study from a template",
}


def refuse_unbuilt(arguments: Sequence[str]) -> None:
    """Raise `InputError` if the command line asks for anything in the table."""
    if not arguments:
        return
    command, *rest = arguments
    options = (word.partition("=")[0] for word in takewhile(lambda word: word != "--", rest))
    mistakes = Mistakes()
    for name in (command, *(f"{command} {option}" for option in options)):
        if name in UNBUILT:
            mistakes.add(
                f"'infoyield {name}' ({UNBUILT[name]}) is not built yet",
                "'infoyield --help' lists what this version can do.",
            )
    mistakes.raise_any()
