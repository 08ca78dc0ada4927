"""Edits of the scatter about the curve.

For numbers: another family or width, a second population (a finite mixture), or a random effect of
each group. For labels: shares that are free in all runs, in some, or in a minority.
"""

import ast
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from infoyield.checking.proposals.base import Base, about, between, figure
from infoyield.checking.proposals.curve_edits import effect
from infoyield.checking.proposals.draft import Edit, EditedHypothesis
from infoyield.checking.proposals.rewriting import (
    Part,
    condition,
    each_leaf,
    fill,
    leaves,
    link_of,
    multiplied,
    shifted,
    tree,
    unlogged,
)
from infoyield.model.expressions import Law, parse, read_law
from infoyield.model.priors.prior import Parameter

_SCATTER = "the scatter of {y} "
_FAMILIES = (
    (
        ("normal",),
        "student_t(a, b, new)",
        ("df", "loguniform(1, 50)"),
        "has heavy tails, as a Student t with about {new} degrees of freedom",
    ),
    (
        ("normal", "student_t"),
        "lognormal(log(a), new)",
        ("sd_log", "loguniform(0.001, 5)"),
        "is lognormal, with an sd of about {new} in the logarithm",
    ),
    (
        ("poisson",),
        "negative_binomial(a, new)",
        ("size", "loguniform(0.05, 10000)"),
        "is wider than a Poisson's: negative binomial, with a size of about {new}",
    ),
    (
        ("binomial",),
        "beta_binomial(a, b, new)",
        ("concentration", "loguniform(0.1, 10000)"),
        "is wider than a binomial's: beta-binomial, with a concentration of about {new}",
    ),
    (
        ("exponential",),
        "gamma(new, new*a)",
        ("shape", "loguniform(0.05, 200)"),
        "is that of a gamma distribution, with a shape of about {new}",
    ),
)
"""Families; what may replace them, in terms of their arguments a and b; its new parameter; and
the words for it."""
_WIDTHS = {"normal", "student_t", "lognormal", "laplace", "loglaplace"}
"""The families whose second argument is a width."""

MOST_LABELS = 20
NAMED = 4
"""Of the labels, in a sentence."""


def noise_edits(base: Base) -> Iterator[Edit]:
    for outcome in base.outcomes:
        law = base.draft.laws[outcome]
        families = {leaf.family for leaf in leaves(law)}
        for old, template, unknown, words in _FAMILIES:
            if families <= set(old):
                yield _family(base, outcome, template, unknown, words)
        if families <= {"lognormal", "uniform"}:
            yield _normal(base, outcome)
        if families <= _WIDTHS:
            yield _wider(base, outcome)
        if families <= {"normal", "student_t"} and base.factors:
            yield _growing(base, outcome, has_floor=True)
            yield _growing(base, outcome, has_floor=False)
        if len(law.parts) == 2 and not condition(law):
            yield _reshared(base, outcome)
        if law.kind != "label":
            yield _strays(base, outcome)
        if link_of(law) and law.kind != "binary":
            yield _apart(base, outcome)
        for column, levels in base.runs.groups.items():
            if (levels != levels[0]).any() and column not in base.draft.model.design.columns:
                yield from _by_group(base, outcome, column)


def label_edits(base: Base) -> Iterator[Edit]:
    for outcome in base.outcomes:
        if 1 < len(base.draft.model.outcomes[outcome].labels) <= MOST_LABELS:
            yield _everywhere(base, outcome)
            yield _minority(base, outcome)
            for label, test, where in _tests(base):
                yield _somewhere(base, outcome, label, test, where)


def _share(base: Base, draft: EditedHypothesis) -> str:
    """A parameter for the share of a minority, which may be a single run."""
    return draft.unknown("share", between(min(0.01, 0.1 / base.runs.total), 0.5))


def _mixed(law: Law, weight: Part, other: Law) -> Law:
    return Law("mixture", (fill("1 - w", w=weight), tree(weight)), (law, other))


def _roughly(part: float) -> str:
    return f"about {figure(100 * part)}%"


def _family(base: Base, outcome: str, template: str, unknown: tuple[str, str], words: str) -> Edit:
    draft = base.draft.copy()
    new = draft.unknown(*unknown)

    def changed(leaf: Law) -> Law:
        return read_law(fill(template, new=new, **dict(zip("ab", leaf.arguments, strict=False))))

    draft.laws[outcome] = each_leaf(draft.laws[outcome], changed)
    return Edit(
        "family",
        template.partition("(")[0],
        draft,
        lambda v: (_SCATTER + words).format(y=outcome, new=figure(v[new])),
    )


def _width(base: Base, outcome: str) -> str:
    return between(base.miss(outcome) / 1000, base.miss(outcome) * 3)


def _normal(base: Base, outcome: str) -> Edit:
    draft = base.draft.copy()
    sd = draft.unknown("sd", _width(base, outcome))

    def changed(leaf: Law) -> Law:
        a, b = leaf.arguments
        mean = unlogged(a) if leaf.family == "lognormal" else fill("(a + b)/2", a=a, b=b)
        return Law("normal", (mean, tree(sd)))

    draft.laws[outcome] = each_leaf(draft.laws[outcome], changed)
    return Edit(
        "family",
        "normal",
        draft,
        lambda v: f"the scatter of {outcome} is normal, with an sd of about {figure(v[sd])}",
    )


def _with_width(leaf: Law, width: ast.expr) -> Law:
    return replace(leaf, arguments=(leaf.arguments[0], width, *leaf.arguments[2:]))


def _wider(base: Base, outcome: str) -> Edit:
    draft = base.draft.copy()
    ratio = draft.unknown("widening", "lognormal(0, 1.5)")
    draft.laws[outcome] = each_leaf(
        draft.laws[outcome], lambda p: _with_width(p, fill("s*r", s=p.arguments[1], r=ratio))
    )
    return Edit(
        "spread",
        "spread",
        draft,
        lambda v: f"the scatter of {outcome} is about {figure(v[ratio])} times what is stated",
    )


def _growing(base: Base, outcome: str, has_floor: bool) -> Edit:
    draft = base.draft.copy()
    relative = draft.unknown("relative_sd", "loguniform(0.001, 5)")
    floor = draft.unknown("least_sd", _width(base, outcome)) if has_floor else ""

    def changed(leaf: Law) -> Law:
        mean = draft.let(f"{outcome}_mean", leaf.arguments[0])
        width = fill("sqrt(s^2 + (c*m)^2)" if floor else "c*abs(m)", s=floor, c=relative, m=mean)
        return replace(leaf, arguments=(tree(mean), width, *leaf.arguments[2:]))

    draft.laws[outcome] = each_leaf(draft.laws[outcome], changed)
    return Edit(
        "growing_noise",
        "growing_noise" if floor else "proportional_noise",
        draft,
        lambda v: (
            f"the scatter of {outcome} grows with its mean, and is {_roughly(v[relative])} of it"
            + (f", above a floor of about {figure(v[floor])}" if floor else "")
        ),
    )


def _apart(base: Base, outcome: str) -> Edit:
    draft, words, law = base.draft.copy(), effect(base, outcome), base.draft.laws[outcome]
    weight, gap = _share(base, draft), draft.unknown("gap", about(0, base.unit(outcome)))
    draft.laws[outcome] = _mixed(law, weight, shifted(law, gap))
    return Edit(
        "population",
        "second_population",
        draft,
        lambda v: f"in a second population, {_roughly(v[weight])} of runs, {words(v[gap])}",
    )


def _reshared(base: Base, outcome: str) -> Edit:
    draft, (first, second) = base.draft.copy(), base.draft.laws[outcome].parts
    weight = draft.unknown("share", "uniform(0, 1)")
    draft.laws[outcome] = _mixed(first, weight, second)
    return Edit(
        "shares",
        "free_shares",
        draft,
        lambda v: f"the second population of {outcome} makes up {_roughly(v[weight])} of runs",
    )


def _strays(base: Base, outcome: str) -> Edit:
    """A minority that takes no notice of the formula."""
    draft, law, readings = base.draft.copy(), base.draft.laws[outcome], base.readings(outcome)
    weight, first = _share(base, draft), leaves(law)[0]
    if law.kind == "real":
        reach = max(float(np.ptp(readings)), base.miss(outcome))
        level = draft.unknown("stray_level", about(float(np.median(readings)), reach))
        sd = draft.unknown("stray_sd", between(reach / 100, reach * 2))
        other, what = fill("normal(m, s)", m=level, s=sd), "lies near"
    elif link_of(law) == "odds":
        level, what = draft.unknown("stray_chance", "uniform(0, 1)"), "has a chance of about"
        template = "bernoulli(p)" if law.kind == "binary" else "binomial(n, p)"
        other = fill(template, n=first.arguments[0], p=level)
    else:
        level = draft.unknown("stray_mean", between(0.01, 3 * base.size(outcome)))
        other, what = fill("poisson(m)", m=level), "averages about"
    draft.laws[outcome] = _mixed(law, weight, read_law(other))
    return Edit(
        "population",
        "strays",
        draft,
        lambda v: (
            f"in a second population, {_roughly(v[weight])} of runs, {outcome} ignores the formula "
            f"and {what} {figure(v[level], 3)}"
        ),
    )


def _by_group(base: Base, outcome: str, column: str) -> Iterator[Edit]:
    law = base.draft.laws[outcome]
    if len(law.parts) == 2 and not condition(law):
        yield _sorted_by(base, outcome, column)
    if link := link_of(law):
        yield _group_effect(base, outcome, column, is_ratio=link != "plain")
    if link == "plain" and base.factors:
        yield _group_effect(base, outcome, column, is_ratio=True)


def _prior(text: str, levels: list[float] | None = None) -> Parameter:
    return Parameter("", text, read_law(parse(text).tree), np.array(levels) if levels else None)


def _group_effect(base: Base, outcome: str, column: str, is_ratio: bool) -> Edit:
    draft, law = base.draft.copy(), base.draft.laws[outcome]
    unit = 1.0 if is_ratio else base.miss(outcome)
    sd = draft.unknown(f"{column}_sd", between(unit / 200, unit * 3))
    own = draft.nuisance(f"{column}_effect", _prior(f"normal(0, {sd})"), column)
    draft.laws[outcome] = (multiplied if is_ratio else shifted)(law, own)
    what = f"the odds of {outcome}" if link_of(law) == "odds" else outcome
    return Edit(
        "group",
        f"{'ratio' if is_ratio else 'offset'}_per_{column}",
        draft,
        lambda v: (
            f"each {column} multiplies {what} by a factor of its own, typically by "
            f"{figure(math.exp(v[sd]), 3)} either way"
            if is_ratio
            else f"each {column} shifts {what} by an amount of its own, with an sd of about "
            f"{figure(v[sd])}"
        ),
    )


def _sorted_by(base: Base, outcome: str, column: str) -> Edit:
    draft, law = base.draft.copy(), base.draft.laws[outcome]
    weight = draft.unknown("share", "uniform(0, 1)")
    second = draft.nuisance(
        f"{column}_is_second", _prior(f"bernoulli({weight})", [0.0, 1.0]), column
    )
    draft.laws[outcome] = _mixed(law.parts[0], second, law.parts[1])
    return Edit(
        "group",
        f"population_per_{column}",
        draft,
        lambda v: (
            f"each {column} belongs wholly to one of the two populations of {outcome}, and "
            f"{_roughly(v[weight])} of them to the second"
        ),
    )


def _tests(base: Base) -> Iterator[tuple[str, ast.expr, str]]:
    for factor in base.factors:
        levels = np.unique(base.runs.settings[factor])
        if levels.dtype.kind == "U":
            for level in base.indicators(factor):
                yield level.label, level.node, level.where.removesuffix(" than elsewhere")
            continue
        middle = float(levels[len(levels) // 2])
        for side, sign in (("high", ">="), ("low", "<")):
            test = fill(f"x {sign} a", x=factor, a=middle)
            yield f"{side}_{factor}", test, f"where {factor} {sign} {middle:g}"


def _free(draft: EditedHypothesis, outcome: str) -> tuple[str, Law]:
    own = draft.model.outcomes[outcome].labels
    name = draft.unknown("shares", f"dirichlet({', '.join('1' * len(own))})")
    picks = tuple(fill("p[i]", p=name, i=index) for index in range(len(own)))
    return name, Law("categorical", picks, own_labels=own)


def _words(draft: EditedHypothesis, outcome: str, name: str, values: Mapping[str, float]) -> str:
    own = draft.model.outcomes[outcome].labels
    shares = sorted(((values[f"{name}[{i}]"], label) for i, label in enumerate(own)), reverse=True)
    listed = ", ".join(f"{label} {_roughly(part)}" for part, label in shares[:NAMED])
    return f"{outcome} has shares of its own: {listed}"


def _everywhere(base: Base, outcome: str) -> Edit:
    draft = base.draft.copy()
    name, draft.laws[outcome] = _free(draft, outcome)
    return Edit("shares", "free_shares", draft, lambda v: _words(draft, outcome, name, v))


def _minority(base: Base, outcome: str) -> Edit:
    draft = base.draft.copy()
    weight, (name, free) = _share(base, draft), _free(draft, outcome)
    draft.laws[outcome] = _mixed(draft.laws[outcome], weight, free)
    return Edit(
        "population",
        "strays",
        draft,
        lambda v: (
            f"in a second population, {_roughly(v[weight])} of runs, "
            f"{_words(draft, outcome, name, v)}"
        ),
    )


def _somewhere(base: Base, outcome: str, label: str, test: ast.expr, where: str) -> Edit:
    draft = base.draft.copy()
    name, free = _free(draft, outcome)
    draft.laws[outcome] = _mixed(draft.laws[outcome], test, free)
    return Edit(
        "dependence",
        f"shares_{label}",
        draft,
        lambda v: f"{where}, {_words(draft, outcome, name, v)}",
    )
