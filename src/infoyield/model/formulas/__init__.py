"""The formula language: parsed through an allow-list, checked, then evaluated over arrays."""

from infoyield.model.formulas.evaluation import Function, Scope, in_order, reach
from infoyield.model.formulas.laws import Law, common_kind, read_law
from infoyield.model.formulas.meaning import NUMBER, UNKNOWN, Checker, Type
from infoyield.model.formulas.repeatability import checked
from infoyield.model.formulas.syntax import NAME, WORDS, Formula, parse, with_operands

__all__ = [
    "NAME",
    "NUMBER",
    "UNKNOWN",
    "WORDS",
    "Checker",
    "Formula",
    "Function",
    "Law",
    "Scope",
    "Type",
    "checked",
    "common_kind",
    "in_order",
    "parse",
    "reach",
    "read_law",
    "with_operands",
]
