"""`Frame`: a result's table of plain values, with a row for each thing and a column for each field.

A factor has a column under its own name, unless the table uses that name: then `setting_cost`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

_NUMERIC: dict[Any, type] = {
    float: float,
    float | None: float,
    int: int,
    int | None: float,
    bool: bool,
}


@dataclass(frozen=True)
class Frame:
    """`columns` has each one's type. A row may lack some, and may have `settings` besides."""

    columns: Mapping[str, type]
    rows: Sequence[Mapping[str, Any]]

    @classmethod
    def of(cls, kind: type, items: Iterable[Any], *without: str) -> "Frame":
        """A row for each of the `items`, which are dataclasses of one `kind`."""
        return cls(columns_of(kind, *without), [vars(item) for item in items])

    @classmethod
    def of_numbers(cls, name: str, value: str, numbers: Mapping[str, float]) -> "Frame":
        return cls({name: str, value: float}, [{name: k, value: v} for k, v in numbers.items()])

    @classmethod
    def of_summaries(
        cls, keys: Sequence[str], kind: type, items: Mapping[tuple[str, ...], Any]
    ) -> "Frame":
        """A row for each number, and one for each label of whatever has `probabilities` instead."""
        rows = []
        for names, item in items.items():
            row = dict(zip(keys, names, strict=True)) | vars(item)
            shares = row.get("probabilities") or {}
            rows += [row | {"label": k, "probability": p} for k, p in shares.items()] or [row]
        columns = columns_of(kind, "probabilities") | {"label": str, "probability": float}
        return cls(dict.fromkeys(keys, str) | columns, rows)

    def to_pandas(self) -> Any:
        try:
            import pandas  # type: ignore[import-untyped]
        except ImportError:
            message = "to_frame needs pandas. Install it with: pip install pandas"
            raise ImportError(message) from None
        own = {
            column: pandas.Series(
                [row.get(column) for row in self.rows], dtype=None if kind is str else kind
            )
            for column, kind in self.columns.items()
        }
        settings = [row.get("settings", {}) for row in self.rows]
        factors = dict.fromkeys(factor for one in settings for factor in one)
        first: dict[str, list[Any]] = {}
        for factor in factors:
            column = factor
            while column in own or column in first or (column != factor and column in factors):
                column = f"setting_{column}"
            first[column] = [one.get(factor) for one in settings]
        return pandas.DataFrame(first | own)


def columns_of(kind: Any, *without: str) -> dict[str, type]:
    """A dataclass's fields. Those that are neither numbers nor yes or no are text."""
    left_out = (*without, "settings", "title", "notes")
    return {f.name: _NUMERIC.get(f.type, str) for f in fields(kind) if f.name not in left_out}
