"""Differential equations, whose states act as lets: a formula cannot tell the two apart.

`equations` makes the lets. `rates` evaluates the right-hand sides, `switches` finds where they
jump, and `pulses` where they peak. `steps` takes one step for many draws, and `linear` a long one
where it can. `solving` strings steps together into `courses`, and `system` solves once for each
distinct draw and setting.
"""

from infoyield.model.ode.equations import (
    Equations,
    failure,
    functions_in_rates,
    given_up,
    is_one_leap,
    with_states,
    without_states,
)

__all__ = [
    "Equations",
    "failure",
    "functions_in_rates",
    "given_up",
    "is_one_leap",
    "with_states",
    "without_states",
]
