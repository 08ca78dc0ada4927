"""Move the centre of a law of any family, on a scale where it cannot leave its range."""

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from infoyield.checking.proposals.trees import Part, fill
from infoyield.model.formulas import Law

Link = Literal["plain", "log", "odds"]

_CENTRES: dict[str, tuple[Link, tuple[int, ...]]] = {
    "normal": ("plain", (0,)),
    "student_t": ("plain", (0,)),
    "uniform": ("plain", (0, 1)),
    "lognormal": ("log", (0,)),
    "loguniform": ("log", (0, 1)),
    "halfnormal": ("log", (0,)),
    "exponential": ("log", (0,)),
    "gamma": ("log", (1,)),
    "poisson": ("log", (0,)),
    "negative_binomial": ("log", (0,)),
    "beta": ("odds", (0,)),
    "bernoulli": ("odds", (0,)),
    "binomial": ("odds", (1,)),
    "beta_binomial": ("odds", (1,)),
}
"""Each family's link, and the arguments that carry its centre."""
_RATES = ("exponential", "gamma")
CHANCES = ("bernoulli", "binomial", "beta_binomial")


def leaves(law: Law) -> list[Law]:
    return [part for part in law.walk() if not part.parts]


def link_of(law: Law) -> Link | None:
    """None for labels, and for a mixture whose parts differ in this."""
    links = {_CENTRES[p.family][0] if p.family in _CENTRES else None for p in leaves(law)}
    return links.pop() if len(links) == 1 else None


def each_leaf(law: Law, change: Callable[[Law], Law]) -> Law:
    if law.parts:
        return replace(law, parts=tuple(each_leaf(part, change) for part in law.parts))
    return change(law)


def shifted(law: Law, term: Part) -> Law:
    """With `term` added on the link's scale."""

    def change(family: str, centre: ast.expr) -> ast.expr:
        if family in CHANCES:
            return fill("expit(z + t)", z=log_odds(centre), t=term)
        if family == "lognormal" or _CENTRES[family][0] == "plain":
            return fill("m + t", m=centre, t=term)
        return fill("m/exp(t)" if family in _RATES else "m*exp(t)", m=centre, t=term)

    return _moved(law, change)


def divided(law: Law, divisor: Part) -> Law:
    """With the outcome's typical size, or its odds, divided by something positive."""

    def change(family: str, centre: ast.expr) -> ast.expr:
        if family in CHANCES:
            return fill("expit(z - log(d))", z=log_odds(centre), d=divisor)
        if family == "lognormal":
            return fill("m - log(d)", m=centre, d=divisor)
        return fill("m*d" if family in _RATES else "m/d", m=centre, d=divisor)

    return _moved(law, change)


def multiplied(law: Law, log_ratio: Part) -> Law:
    if link_of(law) != "plain":
        return shifted(law, log_ratio)
    return _moved(law, lambda _, centre: fill("m*exp(t)", m=centre, t=log_ratio))


def resized(law: Law, change: Callable[[ast.expr], ast.expr]) -> Law:
    """With a change to the typical size of a number, in its own units."""

    def moved(family: str, centre: ast.expr) -> ast.expr:
        if family == "lognormal":
            return fill("log(m)", m=change(unlogged(centre)))
        if family in _RATES:
            return fill("1/m", m=change(fill("1/r", r=centre)))
        return change(centre)

    return _moved(law, moved)


def log_odds(chance: ast.expr) -> ast.expr:
    match chance:
        case ast.Call(ast.Name("expit"), [argument]):
            return argument
    return fill("logit(p)", p=chance)


def unlogged(logarithm: ast.expr) -> ast.expr:
    match logarithm:
        case ast.Call(ast.Name("log"), [argument]):
            return argument
    return fill("exp(m)", m=logarithm)


def _moved(law: Law, change: Callable[[str, ast.expr], ast.expr]) -> Law:
    def leaf(part: Law) -> Law:
        places = _CENTRES[part.family][1]
        moved = (change(part.family, a) if i in places else a for i, a in enumerate(part.arguments))
        return replace(part, arguments=tuple(moved))

    return each_leaf(law, leaf)
