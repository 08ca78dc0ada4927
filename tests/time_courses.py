"""Differential equations built and solved directly, for the tests of the solver."""

import numpy as np

from infoyield.model.expressions import Scope, parse, read_law
from infoyield.model.ode import Equations, with_states


def lets_of(start, rates, end, law="normal(0, 1)", functions=None, lets=None):
    start, rates, lets = (
        {name: parse(text) for name, text in table.items()} for table in (start, rates, lets or {})
    )
    equations = Equations("t", end, start, rates)
    return with_states(lets, equations, [read_law(parse(law).tree)], functions or {})


def scope_of(lets, times, functions=None, **draws):
    values = {name: np.asarray(column) for name, column in draws.items()}
    return Scope({"t": np.array(times, dtype=float)[:, None], **values}, lets, functions or {})


def solved(start, rates, times, law="normal(0, 1)", functions=None, lets=None, **draws):
    """[state, time, draw]."""
    lets = lets_of(start, rates, float(max(times)), law, functions, lets)
    scope = scope_of(lets, times, functions, **draws)
    with np.errstate(all="ignore"):
        return np.array([scope[state] for state in rates])
