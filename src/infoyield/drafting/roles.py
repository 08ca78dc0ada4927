"""What each column of a table is for: as the user says, or else by its heading and its contents.

Where the table could mean several things, one error names them all, with the options that settle
them, and ends with the command for the likeliest reading.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from infoyield.drafting.pool import Pool
from infoyield.drafting.shell import command_line
from infoyield.drafting.survey import Column, Survey
from infoyield.drafting.template import Template
from infoyield.errors import InputError, Mistake, refuse
from infoyield.tables.names import fold
from infoyield.words import first_few

_LIKELIEST = "This is the likeliest reading. Check it, and run:"


@dataclass(frozen=True)
class Choices:
    """The user's own word on columns, by heading, and on the other things that a draft guesses."""

    setting: str | None = None
    outcome: Sequence[str] = ()
    total: str | None = None
    condition: str | None = None
    inhibitor: str | None = None
    ignore: Sequence[str] = ()
    curve: str | None = None
    setting_scale: str | None = None
    outcome_scale: str | None = None
    detection_limit: float | None = None

    def arguments(self) -> Iterator[str]:
        """As they are given on the command line."""
        for name, given in asdict(self).items():
            for value in given if isinstance(given, list | tuple) else [given]:
                if value is not None:
                    yield from (f"--{name.replace('_', '-')}", str(value))


@dataclass(frozen=True)
class Roles:
    """Several `outcomes` are replicates. `batches` group the rows, as plates or days do."""

    setting: Column
    outcomes: list[Column]
    total: Column | None
    inhibitor: Column | None
    condition: Column | None
    batches: list[Column]
    remarks: list[str]


def assign_roles(
    survey: Survey, template: Template, choices: Choices, command: Sequence[str]
) -> Roles:
    """`command` is the command line up to the options in `choices`."""
    pool = Pool(survey, template, list(survey.columns))
    ignored = [pool.named(heading, "--ignore") for heading in choices.ignore]
    outcomes = [pool.named(heading, "--outcome") for heading in choices.outcome]
    setting, total, inhibitor, condition = (
        None if heading is None else pool.named(heading, f"--{role}")
        for role in ("setting", "total", "inhibitor", "condition")
        for heading in [getattr(choices, role)]
    )
    for column, family, option in (
        (total, template.counts, "--total"),
        (inhibitor, template.inhibited, "--inhibitor"),
    ):
        if column and not family:
            remedy = "Leave it out, or name the column with --condition."
            raise refuse(f"the template {template.name} has no use for this", remedy, option)
    if inhibitor and condition:
        remedy = "Give --inhibitor or --condition: the other column is then not compared."
        raise refuse("a draft compares one inhibitor or one condition", remedy, "--condition")
    is_settled = bool(inhibitor or condition)
    if template.inhibited and not inhibitor:
        inhibitor = pool.inhibitor()
    setting = setting or pool.setting()
    outcomes = outcomes or pool.outcomes(setting)
    total = total or pool.total(outcomes)
    batches = pool.batches(setting)
    others = pool.conditions(setting, condition or inhibitor)
    if condition and inhibitor:
        others.insert(0, inhibitor)
        inhibitor = None
    if others and not is_settled:
        inhibitor, condition = _compared(pool, inhibitor, others)
        others = []
    if pool.doubts:
        single = {
            "setting": setting,
            "total": total,
            "inhibitor": inhibitor,
            "condition": condition,
        }
        headings: dict[str, Any] = {role: c.heading for role, c in single.items() if c}
        likeliest = replace(choices, outcome=[c.heading for c in outcomes], **headings)
        line = command_line([*command, *likeliest.arguments()])
        raise InputError(*pool.doubts, Mistake("Nothing was written", f"{_LIKELIEST}\n  {line}"))
    batches += others
    remarks = [f"Setting: {setting}.", f"Outcome: {first_few(outcomes)}."]
    if len(outcomes) > 1:
        remarks[1] = f"Outcome: {first_few(outcomes)}, as replicates of one another."
    for role, column in (("Out of", total), ("Inhibitor", inhibitor)):
        remarks += [f"{role}: {column}."] if column else []
    if others:
        remarks.append(f"Left out of the comparison: {first_few(others)}.")
    unused = [c for c in pool.free if fold(c.bare) != "replicates"]
    if len(unused) < len(pool.free):
        remarks.append("Each row stands for as many identical runs as 'replicates' says.")
    if names := [*map(str, ignored + unused), *["what has no heading"] * survey.unheaded]:
        remarks.append(f"Not used: {', '.join(names)}.")
    return Roles(setting, outcomes, total, inhibitor, condition, batches, remarks + pool.guesses)


def _compared(
    pool: Pool, inhibitor: Column | None, conditions: list[Column]
) -> tuple[Column | None, Column | None]:
    """The inhibitor or else the condition to compare, where the user has named neither."""
    first, place = conditions[0], pool.survey.place
    if inhibitor or conditions[1:]:
        every = [column for column in (inhibitor, *conditions) if column]
        options = "--inhibitor or --condition" if pool.template.inhibited else "--condition"
        problem = f"{first_few(every)} each sort the rows into groups, and a draft compares one"
        remedy = (
            f"Name it with {options}, and pool the others with --ignore if they do not matter. "
            "If all matter, join them in one column, or draft from a part of the table."
        )
        pool.doubts.append(Mistake(problem, remedy, place))
    if not inhibitor and pool.template.inhibited and first.is_numeric and len(first.levels) > 2:
        problem = f"{first} could be an inhibitor's concentration, or another condition"
        remedy = "Name it with --inhibitor or --condition, or pool its levels with --ignore."
        pool.doubts.append(Mistake(problem, remedy, place))
        inhibitor = first if 0 in first.levels else None
    return (inhibitor, None) if inhibitor else (None, first)
