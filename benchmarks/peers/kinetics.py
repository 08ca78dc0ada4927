"""The differential equations of solvers.py: each as a study, and once more in Python for SciPy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

PROGRESS = """
factors.time = { from = 1, to = 60, steps = 60 }
parameters = { Vm = "loguniform(0.1, 1000)", Km = "loguniform(0.1, 1000)", sd = "halfnormal(5)" }
ode = { along = "time", start.S = 100, rates.S = "-Vm*S / (Km + S)" }
predict.y = "normal(100 - S, sd)"
"""
EPIDEMIC = """
factors.time = { from = 1, to = 60, steps = 60 }
parameters.contact = "loguniform(0.05, 10)"
parameters.recovery = "loguniform(0.01, 3)"
parameters.first = "loguniform(0.1, 30)"
let.new = "contact*S*I / 1000"
ode.along = "time"
ode.start = { S = "1000 - first", I = "first" }
ode.rates = { S = "-new", I = "new - recovery*I" }
predict.y = "poisson(I)"
"""
MASS_ACTION = """
factors.time = { from = 1, to = 60, steps = 60 }
parameters.on = "loguniform(0.01, 1e4)"
parameters.off = "loguniform(0.1, 1e5)"
parameters.kcat = "loguniform(0.1, 1000)"
let.binding = "on*(1 - ES)*S - off*ES"
ode.along = "time"
ode.start = { S = 100, ES = 0 }
ode.rates = { S = "-binding", ES = "binding - kcat*ES" }
predict.y = "normal(100 - S - ES, 1)"
"""
STAT5 = """
factors.time = { from = 0, to = 240, steps = 97 }
parameters.decay = "loguniform(1e-5, 1e5)"
parameters.phos = "loguniform(1e-5, 1e5)"
parameters.in_homo = "loguniform(1e-5, 1e5)"
parameters.in_hetero = "loguniform(1e-5, 1e5)"
parameters.out_homo = "loguniform(1e-5, 1e5)"
parameters.out_hetero = "loguniform(1e-5, 1e5)"
let.drive = "phos*1.25e-7*exp(-decay*time)"
ode.along = "time"
ode.start = { A = 143.8668, B = 63.7332, AA = 0, AB = 0, BB = 0, nAA = 0, nAB = 0, nBB = 0 }
ode.rates.A = "0.45/1.4*(2*out_homo*nAA + out_hetero*nAB) - drive*A*(2*A + B)"
ode.rates.B = "0.45/1.4*(2*out_homo*nBB + out_hetero*nAB) - drive*B*(2*B + A)"
ode.rates.AA = "drive*A*A - in_homo*AA"
ode.rates.AB = "drive*A*B - in_hetero*AB"
ode.rates.BB = "drive*B*B - in_homo*BB"
ode.rates.nAA = "1.4/0.45*in_homo*AA - out_homo*nAA"
ode.rates.nAB = "1.4/0.45*in_hetero*AB - out_hetero*nAB"
ode.rates.nBB = "1.4/0.45*in_homo*BB - out_homo*nBB"
predict.y = "normal(AB + 2*AA, 1)"
"""
"""Dimers of STAT5A and STAT5B, in the cytoplasm and the nucleus, whose volumes are 1.4 and 0.45.
Boehm and others (2014), Journal of Proteome Research 13, 5685."""
TWELVE, THIRTY = tuple(range(5, 61, 5)), tuple(range(2, 61, 2))


@dataclass(frozen=True)
class Race:
    """`start` takes the parameters by name, and `rates` the time and the states before them. Ours
    must be `lead` times as fast as the fastest peer."""

    study: str
    times: tuple[float, ...]
    start: Callable[..., tuple]
    rates: Callable[..., tuple]
    lead: float


def stat5(t, *states, decay, phos, in_homo, in_hetero, out_homo, out_hetero):
    a, b, aa, ab, bb, naa, nab, nbb = states
    drive, ratio = phos * 1.25e-7 * np.exp(-decay * t), 1.4 / 0.45
    made = drive * a * a, drive * a * b, drive * b * b
    entering = in_homo * aa, in_hetero * ab, in_homo * bb
    leaving = out_homo * naa, out_hetero * nab, out_homo * nbb
    return (
        (2 * leaving[0] + leaving[1]) / ratio - 2 * made[0] - made[1],
        (2 * leaving[2] + leaving[1]) / ratio - 2 * made[2] - made[1],
        *(made[i] - entering[i] for i in range(3)),
        *(ratio * entering[i] - leaving[i] for i in range(3)),
    )


RACES = {
    "Michaelis-Menten": Race(
        PROGRESS,
        TWELVE,
        lambda **_: (100,),
        lambda _, s, **p: (-p["Vm"] * s / (p["Km"] + s),),
        20,
    ),
    "epidemic": Race(
        EPIDEMIC,
        THIRTY,
        lambda first, **_: (1000 - first, first),
        lambda _, s, i, contact, recovery, first: (
            -(new := contact * s * i / 1000),
            new - recovery * i,
        ),
        20,
    ),
    "stiff mass action": Race(
        MASS_ACTION,
        TWELVE,
        lambda **_: (100, 0),
        lambda _, s, es, on, off, kcat: (-(net := on * (1 - es) * s - off * es), net - kcat * es),
        20,
    ),
    "Boehm's STAT5": Race(
        STAT5,
        (2.5, 5, 10, 15, 20, 30, 40, 50, 60, 80, 100, 120, 160, 200, 240),
        lambda **_: (143.8668, 63.7332, 0, 0, 0, 0, 0, 0),
        stat5,
        2,
    ),
}
