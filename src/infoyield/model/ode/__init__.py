"""Ordinary differential equations, whose states act as lets: a formula cannot tell the two apart.

Start with `courses`, which makes the lets. A `schedule` of doses and events becomes a `timetable`,
by which `hybrid` strings `stretches` together; `steady_state` reads a course at `inf`.

Below those, `equations` solves a course with no schedule, from time 0. `rates` evaluates
the right-hand sides and finds where they jump, and `pulses` where they peak. Linear equations have
a closed form, in `exponential`. For the rest, `traced_rates` puts the rates on an expression graph,
`rosenbrock` adds a step and `control` its error control. `tape` and `kernel` run that graph, and
`integration` takes many cases through it to their readings.
"""

from infoyield.model.ode.courses import (
    failure,
    functions_in_rates,
    given_up,
    is_one_leap,
    with_states,
    without_states,
)
from infoyield.model.ode.equations import Equations

__all__ = [
    "Equations",
    "failure",
    "functions_in_rates",
    "given_up",
    "is_one_leap",
    "with_states",
    "without_states",
]
