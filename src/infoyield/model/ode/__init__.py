"""Ordinary differential equations, whose states act as lets: a formula cannot tell the two apart.

Start with `equations`, which makes the lets and is all that other packages use. `rates` evaluates
the right-hand sides and finds where they jump, and `pulses` where they peak. `integration` controls
the steps and reads off the solution, and `steppers` takes one step for many draws.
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
