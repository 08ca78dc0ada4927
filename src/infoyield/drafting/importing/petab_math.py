"""PEtab's formulas as syntax trees, by precedence climbing.

The grammar is that of "Math expressions syntax" in the PEtab 2.0 specification. It differs from a
study's: && and || bind alike, ! binds as a sign does, and comparisons do not chain. The `**` of
PEtab 1 is taken too.
"""

import ast
import math
import re
from collections.abc import Callable

from infoyield.checking.proposals.rewriting import tree
from infoyield.drafting.importing.formulas import applied, too_large
from infoyield.drafting.importing.problem import TIME
from infoyield.errors import InputError, refuse
from infoyield.spec.wording import show

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_TOKEN = re.compile(rf"{_NUMBER.pattern}|{IDENTIFIER.pattern}|\*\*|&&|\|\||[<>=!]=|\S")
_LOGIC, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER = range(6)
_BINARY = {
    "&&": ("and", _LOGIC),
    "||": ("or", _LOGIC),
    "==": ("eq", _COMPARISON),
    "!=": ("neq", _COMPARISON),
    "<": ("lt", _COMPARISON),
    "<=": ("leq", _COMPARISON),
    ">": ("gt", _COMPARISON),
    ">=": ("geq", _COMPARISON),
    "+": ("plus", _SUM),
    "-": ("minus", _SUM),
    "*": ("times", _PRODUCT),
    "/": ("divide", _PRODUCT),
    "^": ("pow", _POWER),
    "**": ("pow", _POWER),
}
_UNARY = {"+": "plus", "-": "minus", "!": "not"}
_WORDS = {"true": 1.0, "false": 0.0, "inf": math.inf}


def read_math(source: str, resolve: Callable[[str], str]) -> ast.expr:
    """`resolve` gives the study's name for an id, or refuses it."""
    parser = _MathParser(source, resolve)
    try:
        node = parser.expression(_LOGIC)
    except RecursionError:
        raise too_large() from None
    parser.expect("")
    return node


class _MathParser:
    def __init__(self, source: str, resolve: Callable[[str], str]) -> None:
        self.source, self.resolve = source, resolve
        self.waiting = ["", *reversed(_TOKEN.findall(source))]

    def expression(self, least: int) -> ast.expr:
        """As far as operators bind at least this tightly."""
        node = self._operand()
        while (found := _BINARY.get(self.waiting[-1])) and found[1] >= least:
            self.waiting.pop()
            function, binding = found
            if binding == _SUM:
                node = self._sum(node, function)
            else:
                right = self.expression(_POWER if binding == _POWER else binding + 1)
                node = applied(function, [node, right])
        return node

    def _sum(self, first: ast.expr, function: str) -> ast.expr:
        """A run of + is taken whole, so that a long one does not nest deeply."""
        terms = [first, self.expression(_PRODUCT)]
        while function == "plus" and self._take("+"):
            terms.append(self.expression(_PRODUCT))
        return applied(function, terms)

    def _operand(self) -> ast.expr:
        token = self.waiting.pop()
        if token in _UNARY:
            return applied(_UNARY[token], [self.expression(_SIGN)])
        if token == "(":
            node = self.expression(_LOGIC)
            self.expect(")")
            return node
        if _NUMBER.fullmatch(token):
            return tree(float(token))
        if not IDENTIFIER.fullmatch(token):
            raise self._unexpected(token)
        if self._take("("):
            arguments = [self.expression(_LOGIC)]
            while self._take(","):
                arguments.append(self.expression(_LOGIC))
            self.expect(")")
            return applied(token, arguments)
        if token.lower() in _WORDS:
            return tree(_WORDS[token.lower()])
        return tree(TIME if token == TIME else self.resolve(token))

    def _take(self, token: str) -> bool:
        if is_next := self.waiting[-1] == token:
            self.waiting.pop()
        return is_next

    def expect(self, token: str) -> None:
        if not self._take(token):
            raise self._unexpected(self.waiting[-1])

    def _unexpected(self, token: str) -> InputError:
        fault = f"cannot have {show(token)} there" if token else "ends too soon"
        return refuse(
            f"the formula {show(self.source)} {fault}",
            "Check its brackets, and write * in every product.",
        )
