"""A proposed hypothesis as TOML that can be appended to its study file."""

import textwrap
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import tomlkit
from tomlkit.items import Item

from infoyield.drafting.toml_items import dumps, inline
from infoyield.errors import InputError
from infoyield.spec import StudyFile, build_study
from infoyield.spec.hypotheses import LONE_NAME

PROBABILITY = 0.5
_DEFINITIONS = ("parameters", "nuisance", "let", "ode.start", "ode.rates")
_Line = tuple[list[str], Item]
"""The parts of a dotted key, and its value."""


@dataclass(frozen=True)
class ProposalWriter:
    """`after` counts the runs of each file that the proposals were drawn from, and
    `fingerprints` tell them from later ones."""

    file: StudyFile
    after: Mapping[str, int]
    fingerprints: Mapping[str, str] = field(default_factory=dict)

    @property
    def names_the_incumbent(self) -> bool:
        """A study with no [hypotheses] must name its own, or the proposal would displace it."""
        return not self.file.document.get("hypotheses")

    def write(
        self,
        name: str,
        based_on: str,
        tables: Mapping[str, Mapping[str, Any]],
        used: Collection[str],
    ) -> str:
        """The entries of `tables`, over those of the base's own that are still `used`.

        It starts with a line break, since the file may lack its last one.
        """
        own = self.file.document.get("hypotheses", {}).get(based_on, {})
        table = tomlkit.table()
        for path, item in (*self._entry(), *_statements(own, tables, used)):
            table.add(tomlkit.key(path), item)
        hypotheses = tomlkit.table(is_super_table=True)
        if self.names_the_incumbent:
            hypotheses.add(LONE_NAME, tomlkit.table())
        document = tomlkit.document()
        document.add(tomlkit.nl())
        document.add("hypotheses", hypotheses.add(name, table))
        return dumps(document)

    def _entry(self) -> Iterator[_Line]:
        after = sum(self.after.values()) if "" in self.after else self.after
        if not self.fingerprints:
            yield ["enters"], inline({"after": after, "probability": PROBABILITY})
            return
        yield ["enters", "after"], inline(after)
        yield ["enters", "probability"], inline(PROBABILITY)
        for file, text in self.fingerprints.items():
            codes = textwrap.fill(
                text, 72
            )  # Letters and digits, which start on a line of their own.
            yield ["enters", "fingerprints", file], tomlkit.value(f'"""\n{codes}"""')

    def is_accepted(self, text: str, based_on: str) -> bool:
        """Whether the study can be read with this appended, and the new hypothesis keeps what the
        goal and the precisions ask about. A formula may also outgrow its limit."""
        document, before = self.file.document, self.file.model
        functions = before.hypotheses[0].prior.functions
        hypotheses = document.get("hypotheses", {}) | tomllib.loads(text)["hypotheses"]
        try:
            after = build_study({**document, "hypotheses": hypotheses}, functions, self.file.folder)
        except InputError:
            return False
        base = next(hypothesis for hypothesis in before.hypotheses if hypothesis.name == based_on)
        aims = replace(before, quantities=()).named(before.goal)
        return not any(after.model.hypotheses[-1].lacks(a) and not base.lacks(a) for a in aims)


def _statements(
    own: Mapping[str, Any], tables: Mapping[str, Mapping[str, Any]], used: Collection[str]
) -> Iterator[_Line]:
    if "relevance" in own:
        yield ["relevance"], inline(own["relevance"])
    for name, value in (ode := own.get("ode", {})).items():
        if name not in ("start", "rates"):
            yield ["ode", name], inline(value)
    own = {**own, **{f"ode.{table}": entries for table, entries in ode.items()}}
    for table in (*_DEFINITIONS, "predict"):
        for entry, value in {**own.get(table, {}), **tables[table]}.items():
            if table == "predict" or entry in used:
                yield [*table.split("."), entry], inline(value)
