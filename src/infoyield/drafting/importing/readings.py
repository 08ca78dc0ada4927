"""A problem's observables as one outcome, and a factor that says which of them a run reads."""

import ast
from statistics import median_low, mode

from infoyield.checking.proposals.rewriting import fill, tree
from infoyield.drafting.importing.formulas import by_level, replaced
from infoyield.drafting.importing.problem import OBSERVABLE, TIME, Measurement
from infoyield.drafting.importing.translation import RowFactor, Translation


def add_readings(study: Translation, clock: ast.expr) -> None:
    """`clock` is the model's own time."""
    problem = study.problem
    rows: dict[str, list[Measurement]] = {identifier: [] for identifier in problem.observables}
    for row in problem.measurements:
        rows[row.observable].append(row)
    spreads = {}
    for identifier, own in problem.observables.items():
        parts = {TIME: clock} | {
            name: _placeholder(study, name, position, rows[identifier])
            for position, name in enumerate(own.placeholders)
        }
        study.lets[own.name] = replaced(own.formula, parts)
        study.comments[own.name] = own.label or "an observable"
        spreads[identifier] = replaced(own.noise, parts)
    value, spread = study.fresh("expected"), study.fresh("spread")
    values = {identifier: tree(own.name) for identifier, own in problem.observables.items()}
    study.lets |= {value: by_level(OBSERVABLE, values), spread: by_level(OBSERVABLE, spreads)}
    laws = {
        identifier: fill(own.law, value=value, spread=spread)
        for identifier, own in problem.observables.items()
    }
    study.law = by_level(OBSERVABLE, laws)


def _placeholder(study: Translation, name: str, position: int, rows: list[Measurement]) -> ast.expr:
    """What stands in its place: one value, one for each experiment, or one for each row."""
    given = [row.overrides[position] for row in rows]
    if len(distinct := list(dict.fromkeys(given))) == 1:
        return tree(given[0])
    name = study.fresh(name)
    each = dict(zip((row.experiment for row in rows), given, strict=True))
    if all(each[row.experiment] == own for row, own in zip(rows, given, strict=True)):
        study.define(name, study.by_experiment(name, {e: tree(own) for e, own in each.items()}))
        if len(each) < len(study.problem.experiments):
            study.remarks.append(
                "An observable's own scale or noise may differ between experiments. In one that "
                "has not measured it, it has its commonest."
            )
        return tree(name)
    numbers = [own for own in given if isinstance(own, float)]
    if is_number := len(numbers) == len(given):
        factor, level = study.column(name), median_low(numbers)
        codes: dict[float | str, float] = {own: own for own in numbers}
        study.comments[factor] = "differs from row to row; this is the median"
    else:
        codes = {own: float(code) for code, own in enumerate(distinct, 1)}
        factor, level = study.column(study.fresh(f"{name}_choice")), codes[mode(given)]
        study.comments[factor] = f"differs from row to row, and picks the value of {name}"
        study.lets[name] = by_level(factor, {code: tree(own) for own, code in codes.items()})
    values = [
        codes[row.overrides[position]] if row.observable == rows[0].observable else level
        for row in study.problem.measurements
    ]
    study.factors[factor] = RowFactor(level, values)
    study.remarks.append(
        "Some scales or noises differ from row to row, so they are columns of the table. Under "
        "[factors], give each the value that your next measurements will have."
    )
    return tree(factor if is_number else name)
