"""The tables in a result, as data frames: one row for each thing, and one column for each field.

A factor has a column under its own name, unless the table uses that name: then `setting_cost`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from infoyield.checking.results import Finding, Measures, OtherPrior, Surprise
from infoyield.commands.claim import ClaimTest
from infoyield.commands.curve import Curve, Growth
from infoyield.commands.forecast import Forecast
from infoyield.commands.plan import Experiment, Plan
from infoyield.commands.predict import Prediction, Predictions
from infoyield.commands.propose import Proposal, Proposals
from infoyield.commands.score import PlanScore, Scores
from infoyield.commands.simulate import Simulation, Strategy
from infoyield.commands.status import HypothesisStatus, Status
from infoyield.display.result import Result
from infoyield.errors import refuse, suggest
from infoyield.inference.summaries import Shares, Summary
from infoyield.report.document import Report

Row = Mapping[str, Any]
_PLAIN: dict[Any, type] = {
    float: float,
    float | None: float,
    int: int,
    int | None: float,
    bool: bool,
}
_FIGURES = ("log_likelihood", "entropy", "potential")


@dataclass(frozen=True)
class Table:
    """`columns` has each one's type. A row may lack some, and may have `settings` besides."""

    columns: Mapping[str, type]
    rows: Sequence[Row]


def to_frame(result: Result, name: str | None) -> Any:
    tables = TABLES.get(type(result))
    if tables is None:
        raise refuse(f"a {type(result).__name__} has no tables", "Read its fields instead.")
    if name is not None and name not in tables:
        raise refuse(f"a {type(result).__name__} has no table {name!r}", suggest(name, tables))
    try:
        import pandas  # type: ignore[import-untyped]
    except ImportError:
        raise ImportError("to_frame needs pandas. Install it with: pip install pandas") from None
    table = tables[name or next(iter(tables))](result)
    own = {
        column: pandas.Series(
            [row.get(column) for row in table.rows], dtype=None if kind is str else kind
        )
        for column, kind in table.columns.items()
    }
    settings = [row.get("settings", {}) for row in table.rows]
    factors = dict.fromkeys(factor for one in settings for factor in one)
    first: dict[str, list[Any]] = {}
    for factor in factors:
        column = factor
        while column in own or column in first or (column != factor and column in factors):
            column = f"setting_{column}"
        first[column] = [one.get(factor) for one in settings]
    return pandas.DataFrame(first | own)


def _columns(kind: Any, *without: str) -> dict[str, type]:
    """A result class's fields. Those that are neither numbers nor yes or no are text."""
    left_out = (*without, "settings", "title", "notes")
    return {f.name: _PLAIN.get(f.type, str) for f in fields(kind) if f.name not in left_out}


def _listed(kind: type, items: Iterable[Any], *without: str) -> Table:
    return Table(_columns(kind, *without), [vars(item) for item in items])


def _pairs(name: str, value: str, numbers: Mapping[str, float]) -> Table:
    return Table({name: str, value: float}, [{name: k, value: v} for k, v in numbers.items()])


def _spread(keys: Sequence[str], kind: type, items: Mapping[tuple[str, ...], Any]) -> Table:
    """A row for each number, and one for each label of whatever has labels instead."""
    rows = []
    for names, item in items.items():
        row = dict(zip(keys, names, strict=True)) | vars(item)
        shares = row.get("probabilities") or {}
        rows += [row | {"label": k, "probability": p} for k, p in shares.items()] or [row]
    columns = _columns(kind, "probabilities") | {"label": str, "probability": float}
    return Table(dict.fromkeys(keys, str) | columns, rows)


def _hypotheses(status: Status) -> Table:
    rows = [{"hypothesis": name, **vars(one)} for name, one in status.hypotheses.items()]
    return Table({"hypothesis": str, **_columns(HypothesisStatus, "parameters")}, rows)


def _parameters(status: Status) -> Table:
    items: dict[tuple[str, ...], Summary | Shares] = {
        (hypothesis, name): summary
        for hypothesis, one in status.hypotheses.items()
        for name, summary in one.parameters.items()
    }
    return _spread(("hypothesis", "parameter"), Summary, items)


def _quantities(result: Status | Plan) -> Table:
    """For a label, `probability` is that the quantity exists and has that label."""
    table = _spread(("quantity",), Summary, {(n,): one for n, one in result.quantities.items()})
    rows = [
        {**row, "probability": row["probability"] * result.quantities[row["quantity"]].probability}
        if "label" in row
        else row
        for row in table.rows
    ]
    return Table(table.columns, rows)


def _measures(status: Status) -> Table:
    columns = _columns(Measures) | {
        column: float for name in _FIGURES for column in (name, f"{name}_error")
    }
    rows = [dict(vars(one)) for one in status.measures]
    for row in rows:
        for name in _FIGURES:
            if figure := row[name]:
                row |= {name: figure.value, f"{name}_error": figure.error}
    return Table(columns, rows)


def _experiments(plan: Plan) -> Table:
    rows = [vars(one) | {"controls": ", ".join(one.controls)} for one in plan.experiments]
    return Table(_columns(Experiment), rows)


def _round(plan: Plan) -> Table:
    return Table({}, [vars(run) for run in plan.round.runs] if plan.round else [])


def _predictions(by_hypothesis: Mapping[str, Mapping[str, Prediction]]) -> Table:
    items: dict[tuple[str, ...], Prediction] = {
        (hypothesis, outcome): prediction
        for hypothesis, outcomes in by_hypothesis.items()
        for outcome, prediction in outcomes.items()
    }
    return _spread(("hypothesis", "outcome"), Prediction, items)


def _controls(scores: Scores) -> Table:
    rows = [
        {"plan": one.plan, "control": control, "bits": bits}
        for one in scores.plans
        for control, bits in one.control_bits.items()
    ]
    return Table({"plan": str, "control": str, "bits": float}, rows)


def _growths(curve: Curve) -> list[tuple[str, Growth]]:
    bare = [("", curve.without_controls)] if curve.without_controls else []
    return [(", ".join(curve.controls), curve), *bare]


def _yields(curve: Curve) -> Table:
    columns = {"controls": str, "replicates": int, "bits": float, "error": float, "cost": float}
    rows = [
        dict(zip(columns, (controls, replicates, *figures), strict=True))
        for controls, one in _growths(curve)
        for replicates, figures in enumerate(zip(one.bits, one.errors, one.costs, strict=True), 1)
    ]
    return Table(columns, rows)


def _limits(curve: Curve) -> Table:
    rows = [vars(one) | {"controls": controls, "settings": {}} for controls, one in _growths(curve)]
    return Table({"controls": str, **_columns(Growth, "bits", "errors", "costs")}, rows)


def _strategies(simulation: Simulation) -> Table:
    columns = _columns(Strategy, "median_range", "runs_quantiles", "cost_quantiles")
    ends = ("median_runs_low", "median_runs_high")
    rows = [
        {"strategy": name, **vars(one), **dict(zip(ends, one.median_range, strict=True))}
        for name, one in simulation.strategies.items()
    ]
    return Table({"strategy": str, **columns, **dict.fromkeys(ends, float)}, rows)


def _quantiles(simulation: Simulation) -> Table:
    rows = [
        {"strategy": name, "quantile": float(at), "runs": runs, "cost": one.cost_quantiles[at]}
        for name, one in simulation.strategies.items()
        for at, runs in one.runs_quantiles.items()
    ]
    return Table({"strategy": str, "quantile": float, "runs": float, "cost": float}, rows)


Tables = Mapping[str, Callable[[Any], Table]]
_CHECKS: Tables = {
    "surprises": lambda result: _listed(Surprise, result.fit.surprises),
    "findings": lambda result: _listed(Finding, result.fit.findings),
    "sensitivity": lambda result: _listed(
        OtherPrior, result.sensitivity.tried if result.sensitivity else ()
    ),
}
TABLES: dict[type, Tables] = {
    Status: {
        "hypotheses": _hypotheses,
        "parameters": _parameters,
        "quantities": _quantities,
        "measures": _measures,
        **_CHECKS,
    },
    Plan: {
        "experiments": _experiments,
        "round": _round,
        "quantities": _quantities,
        "hypotheses": lambda plan: _pairs("hypothesis", "probability", plan.probabilities),
        "predictions": lambda plan: _predictions(plan.predictions),
        "forecast": lambda plan: _listed(Forecast, [plan.forecast] if plan.forecast else []),
        **_CHECKS,
    },
    Scores: {
        "plans": lambda scores: _listed(PlanScore, scores.plans, "control_bits"),
        "controls": _controls,
    },
    Curve: {"yields": _yields, "limits": _limits},
    Predictions: {
        "predictions": lambda result: _predictions(result.hypotheses),
        "mixture": lambda result: _spread(
            ("outcome",), Prediction, {(name,): one for name, one in result.mixture.items()}
        ),
        "hypotheses": lambda result: _pairs("hypothesis", "probability", result.probabilities),
    },
    ClaimTest: {
        "test": lambda test: _listed(ClaimTest, [test], "closest"),
        "closest": lambda test: _pairs("parameter", "value", test.closest),
    },
    Proposals: {"proposals": lambda result: _listed(Proposal, result.proposals)},
    Simulation: {"strategies": _strategies, "quantiles": _quantiles},
}
"""Each result's tables by name, the main one first."""


def _within(part: str, tables: Tables) -> dict[str, Callable[[Any], Table]]:
    def table(name: str, result: Result) -> Table:
        return tables[name](getattr(result, part))

    return {name: partial(table, name) for name in tables}


TABLES[Report] = _within("plan", TABLES[Plan]) | _within("status", TABLES[Status])
TABLES[Report] = {**TABLES[Report], "quantities": lambda report: _quantities(report.plan)}
