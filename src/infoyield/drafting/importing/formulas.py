"""The functions of SBML and PEtab in terms of a study's own, and trees that stay shallow."""

import ast
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from infoyield.checking.proposals.rewriting import Part, fill, text, tree
from infoyield.errors import InputError, refuse
from infoyield.model.expressions import Formula, reach, with_operands

LONGEST_CHAIN = 30
"""Longer sums and choices are split in halves, since a study limits how deep a formula nests."""

MOST_OPERATIONS = 20_000

_OF_ONE = {
    **{name: f"{name}(a)" for name in ("exp", "log2", "log10", "sqrt", "abs", "sin", "cos", "tan")},
    "ln": "log(a)",
    "log": "log(a)",
    "minus": "-a",
    "not": "not a",
    "sign": "(a > 0) - (a < 0)",
    "floor": "a - a % 1",
    "ceiling": "a + -a % 1",
    "cot": "1/tan(a)",
    "sec": "1/cos(a)",
    "csc": "1/sin(a)",
    "sinh": "(exp(a) - exp(-a))/2",
    "cosh": "(exp(a) + exp(-a))/2",
    "tanh": "tanh(a)",
    "coth": "1/tanh(a)",
    "sech": "2/(exp(a) + exp(-a))",
    "csch": "2/(exp(a) - exp(-a))",
    "arcsinh": "log(a + sqrt(a^2 + 1)) if a > 0 else -log(sqrt(a^2 + 1) - a)",
    "arccosh": "log(a + sqrt(a^2 - 1))",
    "arctanh": "log((1 + a)/(1 - a))/2",
    "arccoth": "log((a + 1)/(a - 1))/2",
    "arcsech": "log(1/a + sqrt(1/a^2 - 1))",
    "arccsch": "log(1/a + sqrt(1/a^2 + 1))",
}
_OF_TWO = {
    "minus": "a - b",
    "divide": "a/b",
    "pow": "a^b",
    "log": "log(a)/log(b)",
    "rem": "a % abs(b) if a >= 0 else -(-a % abs(b))",
    "quotient": "a/b - a/b % (1 if a/b >= 0 else -1)",
    "implies": "not a or b",
}
_TESTS = {
    "eq": ast.Eq,
    "neq": ast.NotEq,
    "lt": ast.Lt,
    "leq": ast.LtE,
    "gt": ast.Gt,
    "geq": ast.GtE,
}


def applied(function: str, arguments: Sequence[ast.expr]) -> ast.expr:
    """A call of a function or an operator, which has its name in MathML or in PEtab."""
    node = _applied(function, list(arguments))
    if _size(node) > MOST_OPERATIONS:
        raise too_large()
    return node


def _applied(function: str, arguments: list[ast.expr]) -> ast.expr:
    match function, arguments:
        case _, [a] if function in _OF_ONE:
            return fill(_OF_ONE[function], a=a)
        case _, [a, b] if function in _OF_TWO:
            return fill(_OF_TWO[function], a=a, b=b)
        case _, [first, _, *_] if function in _TESTS:
            return ast.Compare(first, [_TESTS[function]() for _ in arguments[1:]], arguments[1:])
        case "plus", _:
            return total([(1, term) for term in arguments])
        case "times", _:
            return reduce(lambda a, b: ast.BinOp(a, ast.Mult(), b), arguments or [tree(1)])
        case "min" | "max" | "and" | "or", [only]:
            return only
        case "min" | "max", [_, *_]:
            return ast.Call(tree(function), arguments, [])
        case "and" | "or", []:
            return tree(function == "and")
        case "and" | "or", _:
            return ast.BoolOp(ast.And() if function == "and" else ast.Or(), arguments)
        case "xor", _:
            return fill("n % 2", n=total([(1, fill("a != 0", a=a)) for a in arguments]))
        case "piecewise", [_, *_]:
            otherwise = arguments[-1] if len(arguments) % 2 else number(math.nan)
            return choice(list(zip(arguments[1::2], arguments[::2], strict=False)), otherwise)
    if function in (*_OF_ONE, *_OF_TWO, *_TESTS, "min", "max", "piecewise"):
        raise refuse(f"{function} cannot take {len(arguments)} arguments", "Correct the formula.")
    raise refuse(
        f"a study cannot express the function {function!r}",
        "Write the formula without it.",
    )


def too_large() -> InputError:
    return refuse(
        f"written out, the formula has over {MOST_OPERATIONS:,} operations, or nests too deeply",
        "Split it into several assignment rules.",
    )


def _size(node: ast.expr) -> int:
    """As it would be printed. Subtrees are shared, so each node remembers its own."""
    if "size" not in vars(node):
        operands = (own for own in ast.iter_child_nodes(node) if isinstance(own, ast.expr))
        vars(node)["size"] = 1 + sum(map(_size, operands))
    return vars(node)["size"]


def number(value: float) -> ast.expr:
    return fill("0/0") if math.isnan(value) else tree(value)


def as_number(node: ast.expr) -> float | None:
    """Its value, if it is written as one finite number."""
    match node:
        case ast.Constant(float(value)) if math.isfinite(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(float(value))) if math.isfinite(value):
            return -value
    return None


def total(terms: Sequence[tuple[int, ast.expr]]) -> ast.expr:
    """The sum of the terms, each with its sign."""
    if not terms:
        return tree(0)
    if (half := len(terms) // 2) > LONGEST_CHAIN // 2:
        return fill("a + b", a=total(terms[:half]), b=total(terms[half:]))
    (sign, found), *rest = terms
    found = found if sign > 0 else fill("-a", a=found)
    for sign, term in rest:
        found = ast.BinOp(found, ast.Add() if sign > 0 else ast.Sub(), term)
    return found


def choice(branches: Sequence[tuple[ast.expr, ast.expr]], otherwise: ast.expr) -> ast.expr:
    """The value beside the first test that holds."""
    if (half := len(branches) // 2) > LONGEST_CHAIN // 2:
        early = choice(branches[: half - 1], branches[half - 1][1])
        is_early = ast.BoolOp(ast.Or(), [test for test, _ in branches[:half]])
        return ast.IfExp(is_early, early, choice(branches[half:], otherwise))
    for test, value in reversed(branches):
        otherwise = ast.IfExp(test, value, otherwise)
    return otherwise


def is_among(factor: str, levels: Iterable[str | float]) -> ast.expr:
    return _applied("or", [fill("f == x", f=factor, x=ast.Constant(level)) for level in levels])


def by_level(factor: str, values: Mapping[str, ast.expr] | Mapping[float, ast.expr]) -> ast.expr:
    """The value at each level of the factor. Any other level has the commonest."""
    groups: dict[str, tuple[ast.expr, list[str | float]]] = {}
    for level, value in values.items():
        groups.setdefault(text(value), (value, []))[1].append(level)
    *rarer, (commonest, _) = sorted(groups.values(), key=lambda group: len(group[1]))
    return choice([(is_among(factor, levels), value) for value, levels in rarer], commonest)


def replaced(node: ast.expr, parts: Mapping[str, Part]) -> ast.expr:
    """With `parts` in the place of those names."""
    if isinstance(node, ast.Name):
        return tree(parts.get(node.id, node))
    return with_operands(node, lambda operand: replaced(operand, parts))


def names_in(node: ast.expr) -> tuple[str, ...]:
    return Formula("", node).names


def reached(names: Iterable[str], formulas: Iterable[tuple[str, ast.expr]]) -> set[str]:
    """The names, and all that their formulas use in turn. A name may have several formulas."""
    uses: dict[str, list[ast.expr]] = {}
    for name, node in formulas:
        uses.setdefault(name, []).append(node)
    joined = {name: Formula("", ast.Tuple(nodes, ast.Load())) for name, nodes in uses.items()}
    return set(reach(names, joined))


def dependents(names: Iterable[str], formulas: Iterable[tuple[str, ast.expr]]) -> set[str]:
    """The names, and all whose formulas lead to one of them."""
    return reached(names, ((used, tree(own)) for own, node in formulas for used in names_in(node)))
