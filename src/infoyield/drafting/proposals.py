"""A proposed hypothesis as TOML that can be appended to its study file."""

import textwrap
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from infoyield.drafting.toml_text import toml_key, toml_value
from infoyield.errors import InputError
from infoyield.spec import StudyFile, build_study
from infoyield.spec.hypotheses import LONE_NAME

PROBABILITY = 0.5
_DEFINITIONS = ("parameters", "nuisance", "let", "ode.start", "ode.rates")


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
        lines = ["", f"[hypotheses.{LONE_NAME}]"] if self.names_the_incumbent else []
        lines += ["", f"[hypotheses.{toml_key(name)}]"]
        lines += self._entry()
        if "relevance" in own:
            lines.append(f"relevance = {toml_value(own['relevance'])}")
        if "along" in (ode := own.get("ode", {})):
            lines.append(f"ode.along = {toml_value(ode['along'])}")
        own = {**own, **{f"ode.{table}": entries for table, entries in ode.items()}}
        for table in (*_DEFINITIONS, "predict"):
            for entry, value in {**own.get(table, {}), **tables[table]}.items():
                if table == "predict" or entry in used:
                    lines.append(f"{table}.{toml_key(entry)} = {toml_value(value)}")
        return "\n".join(lines) + "\n"

    def _entry(self) -> list[str]:
        after = sum(self.after.values()) if "" in self.after else self.after
        if not self.fingerprints:
            return [f"enters = {toml_value({'after': after, 'probability': PROBABILITY})}"]
        lines = [f"enters.after = {toml_value(after)}", f"enters.probability = {PROBABILITY}"]
        for file, text in self.fingerprints.items():
            codes = "\n".join(textwrap.wrap(text, 72))
            lines.append(f'enters.fingerprints.{toml_key(file)} = """\n{codes}"""')
        return lines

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
