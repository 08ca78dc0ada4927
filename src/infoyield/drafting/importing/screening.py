"""A first pass over an SBML file, so that libSBML sees only plain XML of a bounded size.

A file with no DOCTYPE has no entities, and so can name no other file or address. Packages are
refused here too, among them `comp`, whose external model definitions name other files.
"""

import re
from pathlib import Path
from xml.parsers import expat

from infoyield.errors import InputError, refuse
from infoyield.tables.disk.files import read_text

MOST_BYTES = 20_000_000
DEEPEST = 200
MOST_CHILDREN = 10_000
"""Of one element. All that a formula holds count as its own, since libSBML nests the terms of sums
and products in pairs, and would overflow its stack."""

_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")
_PACKAGE = re.compile(r"http://www\.sbml\.org/sbml/level3/version\d+/(\w+)/version\d+")
_DRAWINGS = ("layout", "render", "groups")
"""The packages that leave the mathematics as it is."""

_RANDOM = "http://sbml.org/annotations/distribution"
STOCHASTIC = ("the model is stochastic", "A study takes only differential equations.")


def screened(path: Path) -> str:
    """The file's text, declared as the UTF-8 that it is now."""
    text = _DECLARATION.sub(lambda old: "\n" * old[0].count("\n"), read_text(path, MOST_BYTES).text)
    text = f'<?xml version="1.0" encoding="UTF-8"?>{text}'
    parser = expat.ParserCreate(namespace_separator=" ")
    tags: list[str] = []
    children = [0]

    def refusal(problem: str, remedy: str) -> InputError:
        return refuse(problem, remedy, f"{path}, line {parser.CurrentLineNumber}")

    def doctype(*_: object) -> None:
        raise refusal(
            "it has a DOCTYPE, whose entities could reach other files",
            "Remove it: SBML needs none.",
        )

    def opened(name: str, _: dict[str, str]) -> None:
        space, _space, tag = name.rpartition(" ")
        if len(children) == 1 and tag != "sbml":
            raise refusal("this is XML, but not SBML", "Export the model as SBML.")
        holder = tags.index("math") + 1 if "math" in tags else -1
        children[holder] += 1
        if len(children) > DEEPEST or children[holder] > MOST_CHILDREN:
            raise refusal(
                f"elements nest over {DEEPEST} deep, or one holds over {MOST_CHILDREN:,} others",
                "Use a smaller model, or split its longest formulas into assignment rules.",
            )
        children.append(0)
        tags.append(tag)
        if space == _RANDOM:
            raise refusal(*STOCHASTIC)
        if (package := _PACKAGE.fullmatch(space)) and package[1] not in _DRAWINGS:
            if package[1] == "distrib":
                raise refusal(*STOCHASTIC)
            raise refusal(
                f"<{tag}> belongs to SBML's package {package[1]!r}, which a study cannot express",
                "Export the model as one file of core SBML, with any submodels flattened.",
            )

    parser.StartDoctypeDeclHandler = doctype
    parser.StartElementHandler = opened
    parser.EndElementHandler = lambda _: (children.pop(), tags.pop())
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise refuse(
            f"this is not well-formed XML ({expat.ErrorString(error.code)})",
            "Export the model again, or correct that line.",
            f"{path}, line {error.lineno}",
        ) from None
    return text
