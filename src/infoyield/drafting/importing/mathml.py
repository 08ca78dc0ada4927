"""SBML's MathML, as libSBML holds it, made into syntax trees. Function definitions are inlined."""

import ast
import math
from collections.abc import Collection, Mapping
from typing import Any

import libsbml

from infoyield.checking.proposals.rewriting import fill, tree
from infoyield.drafting.importing.formulas import applied, as_number, number, too_large
from infoyield.drafting.importing.problem import TIME, study_name
from infoyield.errors import refuse, suggest
from infoyield.spec.wording import show

MOST_STEPS = 500_000
"""In all the formulas of a model, with every call of a function written out."""

_FUNCTIONS = {
    libsbml.AST_PLUS: "plus",
    libsbml.AST_MINUS: "minus",
    libsbml.AST_TIMES: "times",
    libsbml.AST_DIVIDE: "divide",
    libsbml.AST_POWER: "pow",
    libsbml.AST_FUNCTION_POWER: "pow",
    libsbml.AST_FUNCTION_RATE_OF: "rateOf",
}
"""Those that libSBML does not name, or names as the file pleases."""

_CONSTANTS = {
    libsbml.AST_NAME_TIME: tree(TIME),
    libsbml.AST_NAME_AVOGADRO: tree(6.02214179e23),  # as SBML Level 3 fixes it
    libsbml.AST_CONSTANT_E: tree(math.e),
    libsbml.AST_CONSTANT_PI: tree("pi"),
    libsbml.AST_CONSTANT_TRUE: tree(1),
    libsbml.AST_CONSTANT_FALSE: tree(0),
}


class MathReader:
    """For one model, with its function `definitions` and the `ids` that a formula may use."""

    def __init__(self, definitions: Mapping[str, Any], ids: Collection[str]) -> None:
        self.definitions, self.ids = definitions, ids
        self._steps = 0

    def read(self, element: Any, local: Mapping[str, ast.expr] | None = None) -> ast.expr:
        """The formula of a rule or the like. `local` ids hide those of the model."""
        if element is None or element.getMath() is None:
            raise refuse("it has no formula", "Give it one, or remove it.")
        try:
            return self._tree(element.getMath(), local or {})
        except RecursionError:
            raise too_large() from None

    def _tree(self, node: Any, local: Mapping[str, ast.expr]) -> ast.expr:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise refuse(
                f"written out, the model's formulas have over {MOST_STEPS:,} operations",
                "Use a smaller model.",
            )
        kind = node.getType()
        if kind == libsbml.AST_NAME:
            return self._name(node.getName(), local)
        if kind in _CONSTANTS:
            return _CONSTANTS[kind]
        if kind == libsbml.AST_REAL_E and math.isfinite(node.getMantissa()):
            # libSBML's own product of the two is not rounded well
            mantissa, _, power = f"{node.getMantissa()!r}".partition("e")
            return number(float(f"{mantissa}e{int(power or 0) + node.getExponent()}"))
        if node.isNumber():
            return number(node.getValue())
        if kind == libsbml.AST_FUNCTION_DELAY:
            raise refuse(
                "it has a delay, which a study cannot express",
                "Replace the delay by a chain of intermediate species.",
            )
        arguments = [self._tree(operand, local) for operand in _operands(node)]
        match arguments:
            case _ if kind == libsbml.AST_FUNCTION:
                return self._call(node.getName(), arguments)
            case [base, x] if kind == libsbml.AST_FUNCTION_LOG:
                return applied("log10", [x]) if as_number(base) == 10 else applied("log", [x, base])
            case [degree, x] if kind == libsbml.AST_FUNCTION_ROOT:
                if as_number(degree) == 2:
                    return applied("sqrt", [x])
                return applied("pow", [x, fill("1/n", n=degree)])
        return applied(_FUNCTIONS.get(kind) or str(node.getName()), arguments)

    def _name(self, name: str, local: Mapping[str, ast.expr]) -> ast.expr:
        if name in local:
            return local[name]
        if name not in self.ids:
            raise refuse(f"the model has no id {show(name)}", suggest(name, self.ids))
        return tree(study_name(name))

    def _call(self, name: str, arguments: list[ast.expr]) -> ast.expr:
        definition = self.definitions.get(name)
        if definition is None or definition.getBody() is None:
            raise refuse(f"the model defines no function {show(name)}", "Define it, or remove it.")
        wanted = [definition.getArgument(i).getName() for i in range(definition.getNumArguments())]
        if len(wanted) != len(arguments):
            raise refuse(
                f"the function {show(name)} takes {len(wanted)} arguments, not {len(arguments)}",
                "Correct the call.",
            )
        return self._tree(definition.getBody(), dict(zip(wanted, arguments, strict=True)))


def _operands(node: Any) -> list[Any]:
    """A sum may be held as pairs within pairs: it is opened, so that it does not nest deeply."""
    later: list[Any] = []
    while True:
        own = [node.getChild(i) for i in range(node.getNumChildren())]
        if not (own and node.getType() == own[0].getType() == libsbml.AST_PLUS):
            return [*own, *reversed(later)]
        node = own[0]
        later += reversed(own[1:])
