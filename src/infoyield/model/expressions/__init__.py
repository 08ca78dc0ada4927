"""The language of formulas.

A formula is parsed through an allow-list (`syntax`), checked (`type_checking`) and evaluated over
arrays (`evaluation`). `laws` are formulas whose value is a distribution, and `repeatability` guards
a user's functions. `intervals`, `monotonicity` and `subdivision` are interval analysis, by which
quadrature and the solver find narrow peaks that sampling would miss. `tracing` turns formulas into
one `graph` of operations, of which `derivatives` gives Jacobians.
"""

from infoyield.model.expressions.evaluation import Function, Scope, in_order, reach
from infoyield.model.expressions.laws import Law, common_kind, read_law
from infoyield.model.expressions.repeatability import checked
from infoyield.model.expressions.syntax import NAME, WORDS, Formula, parse, with_operands
from infoyield.model.expressions.type_checking import NUMBER, UNKNOWN, Type, TypeChecker

__all__ = [
    "NAME",
    "NUMBER",
    "UNKNOWN",
    "WORDS",
    "Formula",
    "Function",
    "Law",
    "Scope",
    "Type",
    "TypeChecker",
    "checked",
    "common_kind",
    "in_order",
    "parse",
    "reach",
    "read_law",
    "with_operands",
]
