"""Simulated results from each rival of each template, by formulas written here in NumPy."""

import numpy as np
from scipy.special import ndtr

DOSES = np.r_[0, np.geomspace(0.01, 100, 11)]
TIMES = np.arange(0, 25, 2.0)
SUBSTRATE = np.geomspace(0.25, 128, 10)


def logistic(t, start=0.02, final=1.5, rate=0.5):
    return final * start * np.exp(rate * t) / (final + start * np.expm1(rate * t))


CURVES = {
    "dose-response": {
        "sigmoid": lambda x: 100 - 90 * x**1.7 / (2**1.7 + x**1.7),
        "hyperbolic": lambda x: 5 + 80 * x / (2 + x),
        "lopsided": lambda x: 100 * np.exp(-((x / 4) ** 0.8)),
        "hormesis": lambda x: (100 + 60 * x / (x + 1)) / (1 + (x / 5) ** 2.5),
        "no_response": lambda x: 50 + 0 * x,
    },
    "enzyme-kinetics": {
        "michaelis_menten": lambda s: 40 * s / (5 + s),
        "substrate_inhibition": lambda s: 40 * s / (5 + s + s**2 / 100),
        "cooperative": lambda s: 40 * s**2 / (25 + s**2),
    },
    "binding": {
        "one_site": lambda x: 50 + 200 * x / (1 + x),
        "one_site_and_nonspecific": lambda x: 200 * x / (1 + x) + 1.5 * x,
        "two_sites": lambda x: 100 * x / (0.1 + x) + 100 * x / (15 + x),
        "cooperative": lambda x: 900 - 400 * x**2 / (4 + x**2),
    },
    "growth": {
        "logistic": logistic,
        "gompertz": lambda t: 1.5 * np.exp(-4.3 * np.exp(-0.25 * t)),
        "lagged": lambda t: logistic(np.log1p(np.exp(-4.2) * np.expm1(0.7 * t)) / 0.7, 0.1, 2, 0.7),
        "saturating": lambda t: 1.5 - 1.4 * np.exp(-0.15 * t),
        "exponential": lambda t: 0.02 * np.exp(0.2 * t),
    },
    "decay": {
        "first_order": lambda t: 80 * np.exp(-0.2 * t),
        "first_order_to_plateau": lambda t: 15 + 65 * np.exp(-0.3 * t),
        "two_phases": lambda t: 50 * np.exp(-0.8 * t) + 30 * np.exp(-0.06 * t),
        "second_order": lambda t: 80 / (1 + 0.3 * t),
        "zero_order": lambda t: np.maximum(80 - 4 * t, 0),
    },
}
HEADINGS = {
    "dose-response": ("Dose (µM)", "Response", DOSES),
    "enzyme-kinetics": ("[S] (mM)", "v0", SUBSTRATE),
    "binding": ("Ligand (nM)", "Signal", DOSES),
    "growth": ("Time (h)", "OD600", TIMES),
    "decay": ("Time (h)", "Conc (mg/L)", TIMES),
}
INHIBITED = {
    "competitive": lambda s, i: 40 * s / (5 * (1 + i / 3) + s),
    "uncompetitive": lambda s, i: 40 * s / (5 + s * (1 + i / 3)),
    "noncompetitive": lambda s, i: 40 / (1 + i / 3) * s / (5 + s),
    "mixed": lambda s, i: 40 * s / (5 * (1 + i / 3) + s * (1 + i / 15)),
    "no_inhibition": lambda s, i: 40 * s / (5 + s),
}
CHANCES = {
    "logistic": lambda x: x**1.5 / (1 + x**1.5),
    "probit": lambda x: ndtr(np.log(x)),
    "lopsided": lambda x: -np.expm1(-x),
}
COMPARED = {
    "dose-response": (
        lambda x, EC50, plateau, baseline, hill: (
            baseline + (plateau - baseline) * x**hill / (EC50**hill + x**hill)
        ),
        {"EC50": (1, 5), "plateau": (10, 35), "baseline": (100, 130), "hill": (0.9, 2.2)},
    ),
    "enzyme-kinetics": (lambda s, Vmax, Km: Vmax * s / (Km + s), {"Vmax": (40, 25), "Km": (3, 9)}),
    "binding": (
        lambda x, Kd, Bmax, blank: blank + Bmax * x / (Kd + x),
        {"Kd": (1, 4), "Bmax": (200, 130), "blank": (50, 90)},
    ),
    "growth": (
        lambda t, r, K, N0: logistic(t, N0, K, r),
        {"r": (0.5, 0.35), "K": (1.5, 1.0), "N0": (0.02, 0.08)},
    ),
    "decay": (
        lambda t, half_life, A0: A0 * np.exp(-np.log(2) * t / half_life),
        {"half_life": (4, 8), "A0": (80, 50)},
    ),
}
"""Each template's usual curve, and each parameter's value in the wild type and in a mutant."""


def noisy(means, seed=0, even=0.005, growing=0.0):
    """`even` is a share of the largest mean, and `growing` of each."""
    scores = np.random.default_rng(seed).standard_normal((2, len(means)))
    return means + even * np.abs(means).max() * scores[0] + growing * means * scores[1]


def csv(columns):
    rows = zip(*columns.values(), strict=True)
    cells = ([f"{c:.5e}" if isinstance(c, float) else str(c) for c in row] for row in rows)
    return "\n".join(map(",".join, [columns, *cells])) + "\n"


def curve_table(template, rival, units=(1, 1), **noise):
    setting, outcome, levels = HEADINGS[template]
    x = np.repeat(levels, 3)
    y = noisy(CURVES[template][rival](x), **noise)
    return csv({setting: x * units[0], outcome: y * units[1]})


def inhibited_table(rival, **noise):
    s, i = (grid.ravel() for grid in np.meshgrid(SUBSTRATE, [0.0, 2, 10]))
    y = noisy(INHIBITED[rival](s, i), **noise)
    return csv({"Inhibitor conc": i, "Substrate conc": s, "Rate": y})


def counted_table(rival, seed=0, batch=3000):
    x = np.geomspace(0.03, 30, 12)
    dead = np.random.default_rng(seed).binomial(batch, CHANCES[rival](x))
    return csv({"dose": x, "total": [batch] * len(x), "dead": dead})


def compared_means(template, changed, x, is_mutant):
    curve, values = COMPARED[template]
    own = {n: np.where(is_mutant & (n in changed), new, old) for n, (old, new) in values.items()}
    return curve(x, **own)


def compared_table(template, changed, offsets=(0, 0), **noise):
    """A mutant that differs in the `changed` parameters. Unequal `offsets` are those of plates."""
    setting, outcome, levels = HEADINGS[template]
    x, mutant, plate = (a.ravel() for a in np.meshgrid(levels, [False, True], range(len(offsets))))
    y = noisy(compared_means(template, changed, x, mutant), **noise) + np.array(offsets)[plate]
    plates = {"plate": plate + 1} if np.ptp(offsets) else {}
    return csv({setting: x, "strain": np.where(mutant, "mutant", "wt"), **plates, outcome: y})
