"""Check keys against the schema, and put its complaints in a scientist's words."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from infoyield.errors import Mistake, Mistakes, suggest
from infoyield.spec.schema import FORMS, TABLES, StudyKeys
from infoyield.spec.wording import key, show

MOST_MISTAKES = 200
"""Checking stops after this many, so that a wrong file is refused quickly."""
MOVE_UP = "Move it above the first [table] in the file."

_EXPECTED = {
    "string_type": "text in quotes",
    "float_type": "a number, without quotes",
    "finite_number": "a finite number",
    "int_type": "a whole number, without quotes or a decimal point",
    "bool_type": "true or false, without quotes",
    "dict_type": "a table of names and values",
    "model_type": "a table of names and values",
    "too_short": "at least one value",
    "greater_than": "a number above {gt:g}",
    "greater_than_equal": "a number of at least {ge:g}",
    "less_than": "a number below {lt:,.0f}",
    "less_than_equal": "a number up to the limit of {le:,}",
    "literal_error": "{expected}",
}
_NUISANCE = '{ prior = "normal(0, 1)", per = "plate" }, where per may also be "run" or "experiment"'
_ENTERS = "{ after = 24, probability = 0.5 }"
_REQUIRED = {"prior": _NUISANCE, "per": _NUISANCE, "after": _ENTERS}


def validate(document: dict[str, Any], mistakes: Mistakes) -> tuple[StudyKeys, set[str]]:
    """The keys that are well formed, and the names that the others may have meant to define.

    Faulty entries are removed from `document`, so that the rest can be checked in the same pass.
    """
    try:
        return StudyKeys.model_validate(document), set()
    except ValidationError as error:
        faults = error.errors()
    for fault in faults[:MOST_MISTAKES]:
        path = [part for part in fault["loc"] if isinstance(part, str) and not _is_form(part)]
        mistake = _explain(fault, path)
        place = key(*(path[:-1] if fault["type"] == "missing" else path))
        mistakes.add(mistake.problem, mistake.remedy, place)
    if len(faults) > MOST_MISTAKES or any(fault["type"] == "too_long" for fault in faults):
        mistakes.raise_any()
    excused: set[str] = set()
    for fault in faults:
        *parents, last = _entry(fault)
        table: Any = document
        for parent in parents:
            table = table.get(parent, {})
        excused.update(_names({last: table.pop(last, None)}))
    return StudyKeys.model_validate(document), excused


def _entry(fault: ErrorDetails) -> list[str | int]:
    """The path of the least part that can be removed, and leave the rest well formed."""
    path = list(takewhile(lambda part: not _is_form(part), fault["loc"]))
    required = ("nuisance.*.prior", "nuisance.*.per", "enters.after")
    return path[:-1] if _pattern(list(map(str, path))).endswith(required) else path


def _is_form(part: str | int) -> bool:
    return part in FORMS.values()


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _names(item)


def _pattern(path: Sequence[str]) -> str:
    """The path with the user's own names as `*`."""
    pattern: list[str] = []
    for part in path:
        pattern.append(part if ".".join(pattern) in TABLES else "*")
    return ".".join(pattern)


def _explain(fault: ErrorDetails, path: list[str]) -> Mistake:
    kind, value, context = fault["type"], fault["input"], fault.get("ctx", {})
    if kind == "missing":
        form = _REQUIRED.get(path[-1], "{ from = 1, to = 5, steps = 9 }")
        return Mistake(f"{path[-1]!r} is missing", f"Write it as {form}.")
    if kind == "model_type" and _pattern(path).endswith("nuisance.*"):
        return Mistake(f"{show(value)} cannot stand here", f"Write it as {_NUISANCE}.")
    if kind == "model_type" and _pattern(path) == "hypotheses.*.enters":
        return Mistake(f"{show(value)} cannot stand here", f"Write it as {_ENTERS}.")
    if isinstance(value, dict) and _pattern(path) == "hypotheses.*.enters.after.*":
        return Mistake("a dot splits this name", 'Put it in quotes: { "round1.csv" = 24 }.')
    if kind == "extra_forbidden":
        return _unknown(path)
    if path[0] == "factors" and path[-1] in ("allow", "goal") and isinstance(value, str):
        return Mistake(f"{path[-1]!r} stands under [factors]", MOVE_UP)
    if path[0] == "precision" and isinstance(value, str) and "%" in value:
        remedy = 'Give the sd in its own units. For 10% of x, write { "log(x)" = 0.1 }.'
        return Mistake(f"{show(value)} is a relative precision, which is not supported", remedy)
    if kind == "too_long":
        return Mistake(
            f"it has {len(value):,} entries, and the limit is {context['max_length']:,}",
            "Use fewer.",
        )
    if kind == "model_type" and _pattern(path) == "outcomes.*.limits":
        return Mistake(f"{show(value)} cannot stand here", "Write it as { low = 0, high = 9 }.")
    expected = _EXPECTED[kind].format(**context) if kind in _EXPECTED else fault["msg"]
    return Mistake(f"{show(value)} cannot stand here", f"Write {expected}.")


def _unknown(path: list[str]) -> Mistake:
    fields = TABLES[_pattern(path[:-1])].model_fields
    remedy = suggest(path[-1], [field.alias or name for name, field in fields.items()])
    if path[-1] in StudyKeys.model_fields:
        remedy = MOVE_UP
    return Mistake(f"there is no key {show(path[-1])} here", remedy)
