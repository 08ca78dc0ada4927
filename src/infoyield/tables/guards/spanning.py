"""Headings that span several columns, as replicates and conditions have in Prism's tables."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from infoyield.tables.cells.fields import Field
from infoyield.tables.cells.grid import Row, as_text, column_letters, show
from infoyield.tables.cells.names import fold, split_unit
from infoyield.tables.layout import Layout
from infoyield.tables.table import Table
from infoyield.words import first_few

_UNNAMED = r"Unnamed: \d+|_duplicated_\d+|__UNNAMED__\d+|\.\.\.\d+|Column\d+"
"""What pandas, polars, R and Excel call a column that had no heading."""
_REPEAT = re.compile(r"(?:r|rep|replicate|repeat|trial|run|read|reading)[.#]?\d\d?")
_REMARK = re.compile(r"(?:date|by|operator|user|analyst|instrument|protocol|file|notes?):?|#.*")
ROWS_OF_HEADINGS = 4
"""So many filled rows above the header may hold further headings."""


def refuse_spanning_headings(table: Table, layout: Layout) -> None:
    for name, field in layout.outcome_fields.items():
        if name in table and (beside := list(_unheaded_beside(table, field))):
            letters = first_few([column_letters(at) for at in beside])
            table.mistakes.add(
                f"{show(table.headings[table.positions[name]])} seems to span replicates side by "
                f"side, since there are readings with no heading of their own in column {letters}",
                "Give each column its own heading. If they are replicates, list them under "
                f'[columns] in the study: {layout.owners[name]} = ["rep1", "rep2"].',
                table.header_place,
            )
    for outcome, names in layout.side_by_side.items():
        positions = sorted(table.positions[name] for name in names if name in table)
        for above in range(max(table.top - ROWS_OF_HEADINGS, 0), table.top):
            if labels := _conditions(table.grid.rows[above], positions, outcome):
                table.mistakes.add(
                    f"headings ({first_few([*map(show, labels)])}) set apart some columns of "
                    f"{outcome}, which would be pooled as replicates of one another",
                    "To compare these conditions, put their rows one below another, with a column "
                    "that names each row's condition. To pool them, delete this row of headings.",
                    table.grid.place(table.grid.lines[above]),
                )


def _unheaded_beside(table: Table, field: Field) -> Iterator[int]:
    """The columns of readings that follow the field's own with no heading. A few stray numbers
    are not such a column, unless they are of the readings' size or the heading is merged."""
    start, header = table.positions[field.name], table.grid.lines[table.top]
    unnamed = re.compile(rf"{re.escape(table.headings[start])}\.\d+|{_UNNAMED}|")
    merged = [s.positions for s in table.grid.formatting.merged if header in s.lines]
    for at in takewhile(
        lambda at: unnamed.fullmatch(table.headings[at]) and at not in table.positions.values(),
        range(start + 1, len(table.headings)),
    ):
        filled = [(row, cell) for row, cell in enumerate(table.written(at)) if cell != ""]
        readings = [row for row, cell in filled if field.accepts(cell)]
        is_spanned = any(start in span and at in span for span in merged)
        if readings and (
            is_spanned
            or (2 * len(readings) > len(filled) and 3 * len(readings) >= len(table))
            or all(_are_alike(table, field, row, at) for row, _ in filled)
        ):
            yield at


def _are_alike(table: Table, field: Field, row: int, at: int) -> bool:
    own, other = (field.spelling(table.cell(row, n)) for n in (table.positions[field.name], at))
    return bool(own and other and abs(own.value - other.value) <= abs(own.value) / 2)


def _conditions(row: Row, positions: Sequence[int], outcome: str) -> list[str]:
    """The different headings that a row has over these columns, each reaching as far as the next.

    A title in the first column is none of them, and nor are remarks such as `Date, 3 May, By, AB`.
    One heading is enough if it starts a later block of columns, as beside an unnamed control.
    """
    texts = [as_text(cell) for cell in row]
    over = [next(filter(None, reversed(texts[1 : at + 1])), "") for at in positions]
    labels = [label for label in dict.fromkeys(over) if label]
    is_remark = any(_REMARK.fullmatch(fold(text)) for text in texts)
    is_remark |= any(label.endswith(":") for label in labels)
    is_numbering = all(_REPEAT.fullmatch(fold(label)) for label in labels)
    bare = over.count("")
    is_block = 2 <= bare <= len(over) - 2 and (bare >= len(over) / 2 or len(over) % bare == 0)
    is_apart = len(labels) > 1 or (
        is_block
        and (not texts[0] or labels[0].startswith("+"))
        and fold(outcome) != fold(split_unit(labels[0])[0])
    )
    return labels if is_apart and not is_remark and not is_numbering else []
