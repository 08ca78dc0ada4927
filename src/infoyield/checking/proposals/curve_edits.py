"""Edits of the curve: one more term or factor, or a bend in the way that a factor acts."""

import ast
import math
from collections.abc import Callable, Iterator

from infoyield.arrays import Array
from infoyield.checking.proposals.base import (
    Base,
    Contrast,
    about,
    between,
    beyond,
    figure,
    higher,
    rounded,
    times,
)
from infoyield.checking.proposals.draft import Edit, EditedHypothesis
from infoyield.checking.proposals.rewriting import (
    divided,
    fill,
    link_of,
    multiplied,
    resized,
    shifted,
    tree,
)
from infoyield.model.expressions import Formula, reach


def curve_edits(base: Base) -> Iterator[Edit]:
    for outcome in base.outcomes:
        if (link := link_of(base.draft.laws[outcome])) is None:
            continue
        if link == "plain":
            yield _ratio(base, outcome)
        yield _offset(base, outcome)
        if link == "log":
            yield _background(base, outcome)
        if link != "odds" and base.factors:
            yield _ceiling(base, outcome)
        for contrast in base.contrasts():
            if link == "plain":
                yield _decay(base, outcome, contrast)
            yield _slope(base, outcome, contrast)
            if not isinstance(contrast.node, ast.Compare):
                yield from _curvature(base, outcome, contrast.factor)
        for factor in base.doses:
            yield _inhibition(base, outcome, factor)
    amounts = base.draft.amounts()
    for factor in base.doses:
        if any(_is(node, factor) for node in amounts):
            yield _power(base, factor, amounts)
            yield _saturation(base, factor)
            for node in _denominators(base.draft, factor, amounts)[:3]:
                yield _excess(base, factor, node)


def effect(base: Base, outcome: str) -> Callable[[float], str]:
    """Puts a shift on the scale of the outcome's link into words."""
    link = link_of(base.draft.laws[outcome])
    if link == "plain":
        return lambda shift: f"{outcome} is {higher(shift)}"
    subject = f"the odds of {outcome} are" if link == "odds" else f"{outcome} is"
    return lambda shift: f"{subject} {times(shift)}"


def _offset(base: Base, outcome: str) -> Edit:
    draft, words = base.draft.copy(), effect(base, outcome)
    offset = draft.unknown("offset", about(0, base.unit(outcome)))
    draft.laws[outcome] = shifted(draft.laws[outcome], offset)
    return Edit("offset", "offset", draft, lambda v: f"in every run, {words(v[offset])}")


def _ratio(base: Base, outcome: str) -> Edit:
    draft = base.draft.copy()
    ratio = draft.unknown("log_ratio", about(0, 1))
    draft.laws[outcome] = multiplied(draft.laws[outcome], ratio)
    return Edit("ratio", "ratio", draft, lambda v: f"in every run, {outcome} is {times(v[ratio])}")


def _background(base: Base, outcome: str) -> Edit:
    draft, readings, size = base.draft.copy(), base.readings(outcome), base.size(outcome)
    floor = draft.unknown(
        "background", between(readings[readings > 0].min(initial=size) / 100, size)
    )
    draft.laws[outcome] = resized(draft.laws[outcome], lambda m: fill("m + b", m=m, b=floor))
    return Edit(
        "background",
        "background",
        draft,
        lambda v: f"{outcome} has a background of about {figure(v[floor])}",
    )


def _ceiling(base: Base, outcome: str) -> Edit:
    draft, size = base.draft.copy(), base.size(outcome)
    top = draft.unknown("ceiling", between(size / 3, size * 100))

    def capped(mean: ast.expr) -> ast.expr:
        return fill("m/(1 + abs(m)/top)", m=draft.let(f"{outcome}_unsaturated", mean), top=top)

    draft.laws[outcome] = resized(draft.laws[outcome], capped)
    return Edit(
        "saturation",
        "ceiling",
        draft,
        lambda v: f"{outcome} levels off, towards a ceiling of about {figure(v[top])}",
    )


def _slope(base: Base, outcome: str, contrast: Contrast) -> Edit:
    draft, words = base.draft.copy(), effect(base, outcome)
    prior = about(0, 2 * base.unit(outcome) / contrast.span)
    slope = draft.unknown(f"{contrast.label}_slope", prior)
    draft.laws[outcome] = shifted(draft.laws[outcome], fill("k*x", k=slope, x=contrast.node))
    return Edit(
        "slope",
        f"slope_{contrast.label}",
        draft,
        lambda v: f"with one more term, {words(v[slope] * contrast.span)} {contrast.where}",
    )


def _decay(base: Base, outcome: str, contrast: Contrast) -> Edit:
    draft = base.draft.copy()
    rate = draft.unknown(f"{contrast.label}_rate", about(0, 2 / contrast.span))
    draft.laws[outcome] = multiplied(draft.laws[outcome], fill("k*x", k=rate, x=contrast.node))
    return Edit(
        "decay",
        f"decay_{contrast.label}",
        draft,
        lambda v: (
            f"with one more factor, {outcome} is {times(v[rate] * contrast.span)} {contrast.where}"
        ),
    )


def _curvature(base: Base, outcome: str, factor: str) -> Iterator[Edit]:
    column, words = base.runs.settings[factor], effect(base, outcome)
    low, high = float(column.min()), float(column.max())
    if not ((column > low) & (column < high)).any():
        return
    draft, half = base.draft.copy(), (high - low) / 2
    bend = draft.unknown(f"{factor}_bend", about(0, 2 * base.unit(outcome) / half**2))
    term = fill("k*d*(high - x)", k=bend, d=beyond(factor, low), x=factor, high=high)
    draft.laws[outcome] = shifted(draft.laws[outcome], term)
    yield Edit(
        "curvature",
        f"bend_{factor}",
        draft,
        lambda v: f"the curve bends: midway along {factor}, {words(v[bend] * half**2)}",
    )


def _inhibition(base: Base, outcome: str, factor: str) -> Edit:
    draft = base.draft.copy()
    half = draft.unknown(f"{factor}_halving", _dose(base.doses[factor]))
    draft.laws[outcome] = divided(draft.laws[outcome], fill("1 + x/K", x=factor, K=half))
    what = f"the odds of {outcome}" if link_of(draft.laws[outcome]) == "odds" else outcome
    return Edit(
        "inhibition",
        f"inhibition_{factor}",
        draft,
        lambda v: f"{factor} also holds back {what}, by half at about {factor} = {figure(v[half])}",
    )


def _power(base: Base, factor: str, amounts: list[ast.expr]) -> Edit:
    """The factor turns about a constant that the formula sets it against, as in Km + S, which
    keeps its meaning so. Failing that, about a middling level."""
    draft, levels = base.draft.copy(), base.doses[factor]
    pivots = [
        other.id
        for node in amounts
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Div)
        for own, other in ((node.left, node.right), (node.right, node.left))
        if _is(own, factor) and isinstance(other, ast.Name) and other.id in base.values
        if levels[1] / 10 < base.values[other.id][0] < levels[-1] * 10
    ]
    pivot = pivots[0] if pivots else rounded(levels[len(levels) // 2])
    power = draft.unknown(f"{factor}_power", "lognormal(0, 0.8)")
    _replace(draft, factor, fill("c*(x/c)^h", c=pivot, x=factor, h=power))
    return Edit(
        "power",
        f"power_{factor}",
        draft,
        lambda v: (
            f"{factor} acts through a power of about {figure(v[power], 3)}, like a Hill exponent"
        ),
    )


def _saturation(base: Base, factor: str) -> Edit:
    draft = base.draft.copy()
    half = draft.unknown(f"{factor}_half", _dose(base.doses[factor]))
    _replace(draft, factor, fill("x/(1 + x/K)", x=factor, K=half))
    return Edit(
        "saturation",
        f"saturation_{factor}",
        draft,
        lambda v: f"the effect of {factor} saturates, and is half way at about {figure(v[half])}",
    )


def _excess(base: Base, factor: str, quotient: ast.BinOp) -> Edit:
    draft = base.draft.copy()
    constant = draft.unknown(f"{factor}_excess", _dose(base.doses[factor]))
    grown = fill("a/(b + x^2/K)", a=quotient.left, b=quotient.right, x=factor, K=constant)
    draft.rewrite(lambda node: grown if node is quotient else None)
    return Edit(
        "excess",
        f"excess_{factor}",
        draft,
        lambda v: (
            f"too much {factor} inhibits, as in substrate inhibition, with a constant of about "
            f"{figure(v[constant])}"
        ),
    )


def _denominators(draft: EditedHypothesis, factor: str, amounts: list[ast.expr]) -> list[ast.BinOp]:
    """The quotients that have the factor below the line."""
    return [
        node
        for node in amounts
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)
        if factor in reach(Formula("", node.right).names, draft.lets)
    ]


def _replace(draft: EditedHypothesis, factor: str, node: ast.expr) -> None:
    name = draft.let(f"{factor}_effective", node)
    draft.rewrite(lambda used: tree(name) if _is(used, factor) else None)


def _is(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _dose(levels: Array) -> str:
    return between(levels[levels > 0].min(initial=math.inf) / 10, levels[-1] * 100)
