"""Items for tomlkit in the style of the study files, in which a user's text stays text."""

from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import Item


def inline(value: Any) -> Item:
    """The value on one line, with a whole number as 1 and not as 1.0."""
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        for key, own in value.items():
            table.add(key, inline(own))
        return tomlkit.value(f"{{ {table.as_string()[1:-1]} }}")  # padded, as the manual has it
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
