"""Translated problems as the text of a study file and of its table of results.

What all the rivals have in common is written once, above them.
"""

import ast
import csv
import io
import math
from collections.abc import Iterator, Mapping
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import Item

from infoyield.checking.proposals.rewriting import text
from infoyield.drafting.importing.formulas import as_number
from infoyield.drafting.importing.problem import COLUMNS, MEASUREMENT, OBSERVABLE, TIME
from infoyield.drafting.importing.translation import Translation
from infoyield.drafting.toml_items import Commented, dumps, entries, inline, section, under, visible

MOST_TIMES = 60
"""More distinct times than this are proposed as a range."""

Tables = dict[tuple[str, ...], dict[str, Commented]]

_OPENING = "Made from {}. It works as it stands, and it is yours to edit."
_ALLOW = (
    "To limit what may be proposed, write a test of the factors and experiments here, such as:",
    "allow = \"observable == '{}' and time > 0\"",
)
_COMMENTS = {
    ("factors",): "What may be proposed. A run is one reading of one observable at one time. "
    "Change the times freely, but keep every observable that is in your results.",
    ("experiments",): "The conditions. To have a new one considered, add a row. Where a formula "
    "below tests the experiment, a new one gets the value after the last else.",
    ("parameters",): "The unknowns, each with its prior, and then the fixed numbers.",
    ("let",): "The model's rules, the rate of each reaction, and the observables.",
    ("ode",): "The differential equations.",
    ("ode", "start"): "Each state at the start.",
    ("ode", "rates"): "Its change per unit of time.",
    ("ode", "equilibrate"): "The pre-equilibration: the start first runs to its steady state.",
    ("predict",): "What one run gives.",
}


def study_text(rivals: Mapping[str, Translation], title: str, remarks: list[str]) -> str:
    first = next(iter(rivals.values()))
    files = ", ".join(f'"{own.problem.file}"' for own in rivals.values())
    opening = under(_OPENING.format(files), *remarks).add(tomlkit.nl()).add("title", title)
    allow = under(_ALLOW[0]).add(tomlkit.comment(_ALLOW[1].format(min(first.problem.observables))))
    sections = [opening, allow, *_sections(_design(rivals), ())]
    own = {name: _tables(rival) for name, rival in rivals.items()}
    shared = _shared(list(own.values()))
    sections += _sections(shared, ())
    for name, tables in own.items() if len(own) > 1 else ():
        comment = f'From "{rivals[name].problem.file}", as far as it differs from its rivals.'
        sections.append(section(comment, ("hypotheses", name), tomlkit.table()))
        rest = {
            path: {key: entry for key, entry in table.items() if key not in shared.get(path, {})}
            for path, table in tables.items()
        }
        sections += _sections(rest, ("hypotheses", name))
    return "\n".join(map(dumps, sections))


def table_text(rivals: Mapping[str, Translation]) -> str:
    """Ids and numbers are all that it holds, so no cell can be taken for a formula."""
    first = next(iter(rivals.values()))
    factors = {name: own.values for rival in rivals.values() for name, own in rival.factors.items()}
    rows: list[list[Any]] = [[*COLUMNS, *factors]]
    for at, row in enumerate(first.problem.measurements):
        numbers = (row.time + first.offset, row.value, *(own[at] for own in factors.values()))
        rows.append(
            [row.experiment, row.observable, *(repr(x).removesuffix(".0") for x in numbers)]
        )
    table = io.StringIO()
    skipped = 0 if _has_experiments(first) else 1
    csv.writer(table, lineterminator="\n").writerows(row[skipped:] for row in rows)
    return table.getvalue()


def _has_experiments(study: Translation) -> bool:
    return len(study.problem.experiments) > 1


def _design(rivals: Mapping[str, Translation]) -> Tables:
    first = next(iter(rivals.values()))
    problem = first.problem
    factors = {OBSERVABLE: Commented(list(problem.observables)), TIME: _times(first)}
    for rival in rivals.values():
        factors |= {
            n: Commented([own.level], rival.comments[n]) for n, own in rival.factors.items()
        }
    columns = {name: own for rival in rivals.values() for name, own in rival.columns.items()}
    experiments = {
        name: Commented({column: values[name] for column, values in columns.items()})
        for name in (problem.experiments if _has_experiments(first) else ())
    }
    return {("factors",): factors, ("experiments",): experiments}


def _times(study: Translation) -> Commented:
    times = sorted({row.time + study.offset for row in study.problem.measurements})
    if not times:
        return Commented({"from": 0, "to": 100, "steps": 21}, "a guess: put your own times here")
    if len(times) <= MOST_TIMES:
        steady = "; inf is the steady state" if times[-1] == math.inf else ""
        return Commented(times, f"those of the measurements{steady}")
    last = max(time for time in times if time < math.inf)
    levels = {"from": times[0], "to": last, "steps": 41}
    return Commented(levels, "the range of the measurements")


def _value(node: ast.expr | bool) -> Any:
    if isinstance(node, bool):
        return node
    return text(node) if (number := as_number(node)) is None else number


def _tables(study: Translation) -> Tables:
    def commented(table: Mapping[str, Any]) -> dict[str, Commented]:
        return {name: Commented(own, study.comments.get(name, "")) for name, own in table.items()}

    def formulas(table: Mapping[str, ast.expr]) -> dict[str, Any]:
        return {name: _value(node) for name, node in table.items()}

    parameters = sorted(study.parameters.items(), key=lambda entry: not isinstance(entry[1], str))
    tables: Tables = {
        ("parameters",): commented(dict(parameters)),
        ("let",): commented(formulas(study.lets)),
    }
    if study.rates:
        ode = {"along": Commented(TIME)}
        if as_number(study.start_time) != 0:
            ode["start_time"] = Commented(_value(study.start_time))
        if study.events:
            ode["events"] = Commented(_events(study))
        tables["ode",] = ode
        tables["ode", "start"] = commented(formulas(study.start))
        tables["ode", "rates"] = {n: Commented(own) for n, own in formulas(study.rates).items()}
        if study.equilibrate is not None:
            own = {"with": Commented(formulas(study.equilibrate), "the values that hold meanwhile")}
            if study.equilibrated:
                own["only_if"] = Commented(text(study.equilibrated))
            tables["ode", "equilibrate"] = own
    tables["predict",] = {MEASUREMENT: Commented(text(study.law))}
    return tables


def _events(study: Translation) -> Item:
    array = tomlkit.array()
    for event in study.events:
        keys = {key: _value(own) for key, own in event.keys.items()}
        keys["set"] = {state: _value(node) for state, node in event.sets.items()}
        array.add_line(inline(keys), comment=visible(event.comment))
    array.add_line(indent="")
    return array


def _shared(rivals: list[Tables]) -> Tables:
    """A hypothesis replaces a pre-equilibration whole, and the other tables entry by entry."""

    def values(tables: Tables, path: tuple[str, ...]) -> dict[str, Any]:
        return {name: entry.value for name, entry in tables.get(path, {}).items()}

    shared = {}
    for path, table in rivals[0].items():
        first, *others = (values(tables, path) for tables in rivals)
        if path[-1] != "equilibrate" or all(own == first for own in others):
            alike = (name for name in table if all(own.get(name) == first[name] for own in others))
            shared[path] = {name: table[name] for name in alike}
    return shared


def _sections(tables: Tables, above: tuple[str, ...]) -> Iterator[Container]:
    for path, own in tables.items():
        if own:
            table = tomlkit.table()
            table.update(entries(own))
            yield section("" if above else _COMMENTS[path], (*above, *path), table)
