"""Items for tomlkit in the style of the study files, in which a user's text stays text."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import tomlkit
from tomlkit.container import Container
from tomlkit.items import Item, Table

WIDTH = 100
COMMENT_COLUMN = 44


class Commented(NamedTuple):
    value: Any
    comment: str = ""


def inline(value: Any) -> Item:
    """The value on one line, with a whole number as 1 and not as 1.0."""
    if isinstance(value, Item):
        return value
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        for key, own in value.items():
            table.add(key, inline(own))
        return tomlkit.value(f"{{ {table.as_string()[1:-1]} }}" if value else "{}")  # padded
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(inline, value))
        return array
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e16
    return tomlkit.item(int(value) if is_whole else value)


def visible(text: str) -> str:
    """The text with line breaks, and all else that cannot be printed, as escapes.

    Give every comment this form: it ends at a line break, and tomlkit escapes nothing in it.
    """
    return "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in text)


def dumps(document: Container) -> str:
    """In quotes tomlkit escapes only ASCII's controls, but others also act on a terminal."""
    return "\n".join(map(visible, document.as_string().split("\n")))


def section(comment: str, path: Sequence[str], table: Table) -> Container:
    """Each is a document of its own, or tomlkit would gather the hypotheses above the comments."""
    outer = table
    for name in reversed(path[1:]):
        outer = tomlkit.table(is_super_table=True).add(name, outer)
    document = under(comment).add(path[0], outer)
    outer.trivia.indent = ""  # No blank line parts a table from its comment.
    return document


def under(*comments: str) -> Container:
    """A document that opens with these comments."""
    document = tomlkit.document()
    for comment in comments:
        for line in textwrap.wrap(visible(comment), WIDTH - len("# ")):
            document.add(tomlkit.comment(line))
    return document


def entries(table: Mapping[str, Commented]) -> Iterator[tuple[str, Item]]:
    """With their comments in one column."""
    for name, (value, comment) in table.items():
        item = inline(value)
        if comment:
            width = len(f"{tomlkit.key(name).as_string()} = {item.as_string()}")
            item.comment(visible(comment)).trivia.comment_ws = " " * max(COMMENT_COLUMN - width, 2)
        yield name, item
