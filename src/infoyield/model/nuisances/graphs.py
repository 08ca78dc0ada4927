"""A hypothesis's predictions as graphs in one nuisance, in which to search for narrow peaks."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import lru_cache

from infoyield.errors import refuse
from infoyield.model.distributions import FAMILIES
from infoyield.model.formulas import Law, parse, with_operands
from infoyield.model.formulas.intervals import Graph
from infoyield.model.formulas.monotonicity import is_switch, sharpened
from infoyield.model.formulas.subdivision import curved
from infoyield.model.predictive import FormulaPredictive
from infoyield.words import listed

DISTANCES = {
    "normal": "(y - mean)/sd",
    "student_t": "(y - mean)/scale",
    "lognormal": "(log(y) - mean_log)/sd_log",
    "uniform": "(2*y - low - high)/(high - low)",
    "loguniform": "log(y*y/(low*high))/log(high/low)",
    "gamma": "log(y*rate/shape)*sqrt(shape)",
    "beta": "(logit(y) - log(a/b))/sqrt(1/a + 1/b)",
    "poisson": "(y - mean)/sqrt(y + 1)",
    "negative_binomial": "(y - mean)/sqrt(y + 1 + y*y/size)",
    "binomial": "(y - n*p)/sqrt(y*(n - y)/n + 1)",
    "beta_binomial": "(y - n*p)/sqrt(y*(n - y)*(1/n + 1/concentration) + 1)",
}
"""About how many sd a reading lies from the middle of each family that can be narrow."""


def reading(outcome: str) -> str:
    """The name of an outcome's readings, which no name of a user's can equal."""
    return f"{outcome} as read"


@lru_cache(maxsize=256)
def of_arguments(base: FormulaPredictive, *names: str) -> Graph:
    return Graph(_arguments(base), base.lets, base.functions, names)


@lru_cache(maxsize=256)
def of_likelihood(base: FormulaPredictive, name: str, outcomes: tuple[str, ...]) -> Graph:
    """The arguments, and a bell for each law that peaks wherever the law meets its reading."""
    bells = (
        _bell(part, outcome)
        for outcome in outcomes
        for part in base.laws[outcome].walk()
        if part.family in DISTANCES
    )
    return Graph([*_arguments(base), *bells], base.lets, base.functions, [name])


def with_turns(graph: Graph) -> Graph:
    """With a test of the sign of all that is squared. That finds where a peak in two nuisances lies
    in one of them, even if the other is too far off for the peak itself to show."""
    zero = ast.Constant(0.0)
    return graph.extended(ast.Compare(part, [ast.Gt()], [zero]) for part in _folded(graph))


def has_cliffs(graph: Graph) -> bool:
    """Whether it has a test, or a bend that something else may make into a step."""
    nodes = [graph.operations[name] for name in curved(graph)]
    is_tested = any(isinstance(node, ast.Compare) for node in nodes)
    is_bent = any(is_switch(node) and isinstance(node, ast.Call) for node in nodes)
    return is_tested or (is_bent and len(nodes) > 1)


def refuse_slanted_peaks(base: FormulaPredictive, names: Sequence[str]) -> None:
    """Nuisances are searched one at a time. That finds a ridge, and a peak that lies along their
    axes, but not one where ridges cross at a slant."""
    graph = of_arguments(base, *names)
    folded = {part.id for part in _folded(graph)}
    ridges: dict[str, set[str]] = {}
    for name, node in graph.operations.items():
        moving = [operand for operand in graph.operands[name] if operand in graph.sources]
        own = {o for o in moving if o in folded or isinstance(node, ast.Compare)}
        ridges[name] = set().union(*(ridges.get(operand, ()) for operand in moving)) or own
        is_crossing = sharpened(graph, name) or (len(moving) > 1 and name in curved(graph))
        slanted = [ridge for ridge in ridges[name] if len(graph.sources[ridge]) > 1]
        if is_crossing and slanted and len(ridges[name]) > 1:
            raise refuse(
                f"a prediction may have a narrow peak in {listed(sorted(graph.sources[name]))} "
                "together, which could be missed",
                "Keep each square, abs and test to one continuous nuisance, or make the others "
                "parameters.",
                "nuisance",
            )


def _arguments(base: FormulaPredictive) -> list[ast.expr]:
    return [tree for law in base.laws.values() for tree in law.trees]


def _bell(law: Law, outcome: str) -> ast.expr:
    names = (field.name for field in fields(FAMILIES[law.family]))
    given = dict(zip(names, law.arguments, strict=True), y=ast.Name(reading(outcome), ast.Load()))

    def filled(node: ast.expr) -> ast.expr:
        return given[node.id] if isinstance(node, ast.Name) else with_operands(node, filled)

    return filled(parse(f"1/(1 + ({DISTANCES[law.family]})^2)").tree)


def _folded(graph: Graph) -> Iterator[ast.Name]:
    """The operands of even powers and of `abs` that may pass through 0, where those turn."""
    for node in graph.operations.values():
        match node:
            case ast.BinOp(ast.Name() as part, ast.Pow(), ast.Name(exponent)):
                power = graph.constants.get(exponent)
                is_even = isinstance(power, ast.Constant) and power.value in range(2, 1000, 2)
            case ast.BinOp(ast.Name() as part, ast.Mult(), ast.Name(other)):
                is_even = part.id == other
            case ast.Call(ast.Name("abs"), [ast.Name() as part]):
                is_even = True
            case _:
                continue
        if is_even and _is_offset(graph, part.id):
            yield part


def _is_offset(graph: Graph, name: str) -> bool:
    """Whether it is a nuisance, a sum, a difference or a logarithm, or a multiple of one."""
    moving = [operand for operand in graph.operands.get(name, ()) if operand in graph.sources]
    match graph.operations.get(name):
        case ast.BinOp(op=ast.Add() | ast.Sub()) | ast.Call(ast.Name("log" | "log2" | "log10")):
            return True
        case ast.BinOp(op=ast.Mult() | ast.Div()) | ast.UnaryOp():
            return len(moving) == 1 and _is_offset(graph, moving[0])
    return name in graph.moving
