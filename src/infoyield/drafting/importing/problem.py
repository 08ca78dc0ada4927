"""A model and its experiments, as read from SBML and from either version of PEtab.

Formulas are syntax trees in the grammar of a study file, and use the names that `study_name` gives.
"""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from infoyield.errors import MOST_SHOWN, Mistakes
from infoyield.model.design_space.factors import EXPERIMENT
from infoyield.model.expressions import WORDS
from infoyield.model.expressions.evaluation import CONSTANTS
from infoyield.spec.names import RESERVED

TIME, OBSERVABLE, MEASUREMENT = "time", "observable", "measurement"
COLUMNS = (EXPERIMENT, OBSERVABLE, TIME, MEASUREMENT)
TAKEN = frozenset((*COLUMNS, *RESERVED, *WORDS, *CONSTANTS))
UNCHANGED = "unchanged"
"""The experiment that uses the model as it is."""


def study_name(identifier: str) -> str:
    """With one more _ if a study has its own meaning for the word. Distinct ids stay distinct."""
    return f"{identifier}_" if identifier.rstrip("_") in TAKEN else identifier


class FirstMistakes(Mistakes):
    """Stops at as many as are shown, so that a large file full of them is refused quickly."""

    @contextmanager
    def at(self, place: str = "") -> Iterator[None]:
        with super().at(place):
            yield
        if len(self) >= MOST_SHOWN:
            self.raise_any()


@dataclass(frozen=True)
class ModelEvent:
    """`at_start` says whether it happens if its trigger is true from the start."""

    name: str
    trigger: ast.expr
    assignments: dict[str, ast.expr]
    at_start: bool


@dataclass
class Network:
    """An SBML model. A name has either a `rule`, which always holds, or an `initial` value.

    - `rates` has the change per unit of time of each name that reactions or a rate rule move.
    - `compartments` has the compartment of each species that stands for a concentration.
    - `amounts` has the state that holds a species, where a rule moves its compartment.
    - `parameters` are those that are plain numbers, and `species` those that change.
    - `places` says where each name is defined, and `labels` what the file calls it in words.
    """

    title: str = ""
    initial: dict[str, ast.expr] = field(default_factory=dict)
    rules: dict[str, ast.expr] = field(default_factory=dict)
    rates: dict[str, ast.expr] = field(default_factory=dict)
    events: list[ModelEvent] = field(default_factory=list)
    compartments: dict[str, str] = field(default_factory=dict)
    amounts: dict[str, str] = field(default_factory=dict)
    parameters: dict[str, float] = field(default_factory=dict)
    species: list[str] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Period:
    """From `time` on. At -inf it is the pre-equilibration."""

    time: float
    changes: dict[str, ast.expr]


@dataclass(frozen=True)
class Observable:
    """`law` is a distribution of the names `value` and `spread`, as text.

    `noise` may use the observable's own `name`, and both formulas may use the `placeholders`.
    """

    name: str
    formula: ast.expr
    noise: ast.expr
    law: str
    placeholders: tuple[str, ...] = ()
    label: str = ""


@dataclass(frozen=True)
class Measurement:
    """`overrides` has a number or a name for each placeholder of its observable."""

    experiment: str
    observable: str
    time: float
    value: float
    overrides: tuple[float | str, ...]

    @property
    def cells(self) -> tuple[str, str, float, float]:
        """In the order of `COLUMNS`."""
        return self.experiment, self.observable, self.time, self.value


@dataclass(frozen=True)
class EstimationProblem:
    """Each of the `parameters` is a number or a prior. Each experiment has a period of finite time.

    With `recomputes`, as in PEtab 1, constants that follow from others are worked out anew after
    a pre-equilibration.
    """

    file: str
    network: Network
    parameters: dict[str, float | str]
    experiments: dict[str, list[Period]]
    observables: dict[str, Observable]
    measurements: list[Measurement]
    recomputes: bool = False
    remarks: tuple[str, ...] = ()
