"""A row of PEtab's parameter table as a number or a study's prior.

The bounds truncate every prior. With none given, a parameter is uniform between its bounds, in
PEtab 1 on its `parameterScale`. A prior for initialisation only guides an optimiser, and is unused.
"""

import math

from infoyield.checking.proposals.rewriting import fill, text
from infoyield.drafting.importing.files import TableRow, to_number
from infoyield.errors import refuse
from infoyield.spec.wording import show

_LAWS = {
    "uniform": "uniform(a, b)",
    "log-uniform": "loguniform(a, b)",
    "normal": "normal(a, b)",
    "laplace": "laplace(a, b)",
    "cauchy": "student_t(a, b, 1)",
    "log-normal": "lognormal(a, b)",
    "log-laplace": "loglaplace(a, b)",
    "gamma": "gamma(a, 1/b)",
    "chisquare": "gamma(a/2, 1/2)",
    "exponential": "exponential(1/a)",
    "rayleigh": "weibull(2, a*sqrt(2))",
}
_OF_ONE = ("chisquare", "exponential", "rayleigh")
_SIGNED = ("normal", "laplace", "cauchy")

_VERSION_1 = {
    "parameterScaleUniform": "uniform",
    "parameterScaleNormal": "normal",
    "parameterScaleLaplace": "laplace",
    "uniform": "uniform",
    "normal": "normal",
    "laplace": "laplace",
    "logNormal": "log-normal",
    "logLaplace": "log-laplace",
}
_BASES = {"lin": 0.0, "log": math.e, "log10": 10.0}


def read_parameter(row: TableRow, version: int, nominal: bool) -> float | str:
    if (estimate := row.text("estimate").lower()) not in ("1", "1.0", "true", "0", "0.0", "false"):
        raise refuse(f"estimate is {show(estimate)}", "Write true or false, or else 1 or 0.")
    if nominal or estimate[0] in "0f":
        return row.finite("nominalValue")
    low, high = row.number("lowerBound"), row.number("upperBound")
    if low == high:
        return row.finite("lowerBound")
    family, numbers = _first_version(row) if version == 1 else _second_version(row)
    if family.endswith("uniform"):
        if numbers:
            low, high = max(low, numbers[0]), min(high, numbers[1])
        if not (0 if family == "log-uniform" else -math.inf) < low < high < math.inf:
            raise refuse(
                f"there is no {family} prior from {low:g} to {high:g}",
                "Give finite bounds, the lower first, and above 0 on a log scale. Or add "
                "--nominal to fix every parameter.",
            )
        return text(fill(_LAWS[family], a=low, b=high))
    if low > high or numbers[-1] <= 0:
        raise refuse("its prior is impossible", "Put the lower bound first, and a scale above 0.")
    law = text(fill(_LAWS[family], a=numbers[0], b=numbers[-1]))
    ends = [f"low={low:.15g}"] if low > (-math.inf if family in _SIGNED else 0) else []
    ends += [f"high={high:.15g}"] if high < math.inf else []
    return f"truncated({', '.join([law, *ends])})" if ends else law


def _second_version(row: TableRow) -> tuple[str, list[float]]:
    family = row.one_of("priorDistribution", list(_LAWS))
    return family, _numbers(row, "priorParameters", family)


def _first_version(row: TableRow) -> tuple[str, list[float]]:
    """The same prior, as PEtab 2 would state it."""
    kind = row.one_of("objectivePriorType", list(_VERSION_1))
    family, base = _VERSION_1[kind], _BASES[row.one_of("parameterScale", list(_BASES))]
    numbers = _numbers(row, "objectivePriorParameters", family)
    if not (base and kind.startswith("parameterScale")):
        return family, numbers
    if family == "uniform":
        return "log-uniform", [base ** min(x, 300) for x in numbers]
    return f"log-{family}", [x * math.log(base) for x in numbers]


def _numbers(row: TableRow, column: str, family: str) -> list[float]:
    items = row.items(column)
    if not items and family.endswith("uniform"):
        return []
    numbers = [x for x in map(to_number, items) if x is not None and math.isfinite(x)]
    if not len(numbers) == len(items) == (count := 1 if family in _OF_ONE else 2):
        raise refuse(
            f"{column} is {show(';'.join(items))}",
            f"A {family} prior takes {'one number' if count == 1 else 'two numbers, as in 0;1'}.",
        )
    return numbers
