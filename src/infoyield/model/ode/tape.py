"""A loop over an expression graph, flattened into a tape of instructions on reused registers.

Each row of a table is one case, which goes round the loop until it pauses. Numba runs the tape, in
`kernel`, on all cores. Where it is not installed, or the graph holds a user's function or text,
NumPy evaluates the same graph. No source code is made from a formula.

Registers are given out by linear scan: Poletto and Sarkar (1999), ACM TOPLAS 21.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType

import numpy as np

from infoyield.arrays import Array
from infoyield.model.expressions.graph import Evaluator, Node, needed

LANES, FEWEST_LANES, CACHED = 256, 8, 1 << 19
"""The cases that go side by side: as many as have registers within so many bytes."""
WORTH_A_THREAD = 100_000
"""Cases times instructions."""


@dataclass
class KnotLog:
    """Takes the first `width` columns of a case before each pass that moves its first column, the
    time. Once it has no `room` left, counted in knots, it takes only those before a pass that
    reaches one of the `marks`. These are row + 1j * time, in order, and end with infinity.

    Each of its `parts` is [knot, column], with two more columns: the row, and whether it reached a
    mark."""

    width: int = 0
    marks: Array = field(default_factory=lambda: np.array([np.inf + 0j]))
    room: int = 0
    parts: list[Array] = field(default_factory=list)


def places(rows: Array, times: Array) -> Array:
    """row + 1j * time, which NumPy sorts and searches by row and then by time."""
    found = np.empty(len(rows), dtype=complex)
    found.real, found.imag = rows, times
    return found


class Loop:
    """Each pass gives some of the `columns` the values of their `updates`, until one `pauses`."""

    def __init__(self, columns: Sequence[Node], updates: Mapping[Node, Node], pauses: Node) -> None:
        self.columns = {str(node.detail): at for at, node in enumerate(columns)}
        changed = {old: updates[old] for old in columns if updates.get(old, old) is not old}
        self._targets = [self.columns[old.detail] for old in changed]
        self._outputs = [*changed.values(), pauses]
        self._nodes = needed(self._outputs)
        inputs = (node.detail for node in self._nodes if node.operation == "input")
        self._fixed = [name for name in inputs if name not in self.columns]
        self._is_numeric = not any(
            node.operation == "opaque"
            or (node.operation == "constant" and type(node.detail) is str)
            for node in self._nodes
        )

    def run(
        self,
        table: Array,
        rows: Array,
        given: Mapping[str, Array],
        cases: Array | None = None,
        log: KnotLog | None = None,
    ) -> None:
        """Changes some `rows` of a table, [row, column]. The other inputs are `given` by case, and
        each row is its own case unless `cases` says otherwise."""
        cases, log = np.arange(len(table)) if cases is None else cases, log or KnotLog()
        fixed = [given[name] for name in self._fixed]
        if self._is_numeric and all(a.dtype.kind != "U" for a in fixed) and (kernel := _kernel()):
            self._compiled(kernel, table, rows, fixed, cases, log)
        else:
            self._interpreted(table, rows, fixed, cases, log)

    def _compiled(
        self,
        kernel: ModuleType,
        table: Array,
        rows: Array,
        fixed: list[Array],
        cases: Array,
        log: KnotLog,
    ) -> None:
        tape = self._tape
        values = np.array(fixed, dtype=float).T.copy() if fixed else np.empty((cases.max() + 1, 0))
        lanes = (
            min(max(CACHED // (8 * tape.registers), FEWEST_LANES), LANES, len(rows) + 7) // 8 * 8
        )
        most = min(len(rows) // FEWEST_LANES, len(rows) * len(tape.code) // WORTH_A_THREAD)
        threads = max(min(kernel.threads(), most), 1)
        room = max(log.room, 0) // threads

        def share(thread: int) -> tuple[Array, int]:
            own = np.ascontiguousarray(rows[thread::threads])
            knots = np.empty((room + len(log.marks), log.width + 2))
            marks = (
                log.marks.searchsorted(places(own, table[own, 0]), "right") if log.width else own
            )
            count, passes = kernel.run(
                *(
                    tape.code,
                    tape.factors,
                    tape.numbers,
                    tape.moves,
                    _aligned(tape.registers, lanes),
                ),
                *(
                    np.full(min(lanes, len(own)), -1),
                    table,
                    own,
                    values,
                    cases,
                    log.marks,
                    marks,
                    knots,
                    room,
                ),
            )
            return knots[:count].copy(), passes

        if threads == 1:
            shares = [share(0)]
        else:  # threads of its own, since a pool that is kept would not survive a fork
            with ThreadPoolExecutor(threads) as pool:
                shares = list(pool.map(share, range(threads)))
        log.parts += [knots for knots, _ in shares]
        log.room = min(log.room, threads * room) - threads * max(passes for _, passes in shares)

    def _interpreted(
        self, table: Array, rows: Array, fixed: list[Array], cases: Array, log: KnotLog
    ) -> None:
        while len(rows):
            columns = table[rows].T.copy()
            given = {name: a[cases[rows]] for name, a in zip(self._fixed, fixed, strict=True)}
            pauses = np.zeros(len(rows), dtype=bool)
            while not pauses.any():
                *new, asked = self._evaluator(given | dict(zip(self.columns, columns, strict=True)))
                before, columns = columns, columns.copy()
                for target, values in zip(self._targets, new, strict=True):
                    columns[target] = values
                pauses |= asked != 0
                if log.width:
                    ends = log.marks.searchsorted(
                        [places(rows, a[0]) for a in (before, columns)], "right"
                    )
                    is_read, moved = ends[1] > ends[0], columns[0] > before[0]
                    log.room -= int(moved.sum())
                    knots = np.vstack([before[: log.width], rows, is_read]).T
                    log.parts.append(knots[moved if log.room >= 0 else is_read])
            table[rows], rows = columns.T, rows[~pauses]

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self._outputs)

    @cached_property
    def _tape(self) -> "Tape":
        return _flattened(self._nodes, [*self.columns, *self._fixed], self._outputs, self._targets)


@dataclass(frozen=True)
class Tape:
    """The `code` is [instruction, 5]: one of the kernel's CODES, the result's register, and three
    operands'. Each has one of the `factors`. The registers begin with the columns, the fixed inputs
    and the `numbers`. The `moves`, [move, 2], end a pass by copying registers to columns, but the
    last only names the register that says whether to pause."""

    code: Array
    factors: Array
    numbers: Array
    moves: Array
    registers: int


_Instruction = tuple[str, Node | int, Sequence[Node], float]
"""An operation, its result, its operands and its factor. A copy has a position among the outputs
for its result."""


def _flattened(
    nodes: Sequence[Node], inputs: Sequence[str], outputs: Sequence[Node], targets: Sequence[int]
) -> Tape:
    from infoyield.model.ode.kernel import CODES

    steps = _fused(nodes, outputs)
    steps += [("copy", at, [node], 0.0) for at, node in enumerate(outputs) if not node.operands]
    last_use = {a: at for at, (_, _, operands, _) in enumerate(steps) for a in operands}
    numbers = [node for node in last_use if node.operation == "constant"]
    place = {name: at for at, name in enumerate(inputs)}
    registers: dict[Node | int, int] = {n: place[n.detail] for n in nodes if n.operation == "input"}
    registers |= {node: len(inputs) + at for at, node in enumerate(numbers)}
    count, free, code, kept = len(inputs) + len(numbers), list[int](), [], set(outputs)
    for at, (operation, result, operands, _) in enumerate(steps):
        spent = (a for a in dict.fromkeys(operands) if last_use[a] == at and a.operands)
        free += [registers[a] for a in spent if a not in kept]
        registers[result], count = (free.pop(), count) if free else (count, count + 1)
        sources = [registers[a] for a in operands]
        code.append([CODES[operation], registers[result], *(sources * 3)[:3]])
    results = [registers[node if node.operands else at] for at, node in enumerate(outputs)]
    return Tape(
        np.array(code, dtype=np.uint32),
        np.array([factor for *_, factor in steps], dtype=float),
        np.array([node.detail for node in numbers], dtype=float),
        np.array([*zip(results, [*targets, 0], strict=True)], dtype=np.uint32),
        count,
    )


def _fused(nodes: Sequence[Node], outputs: Sequence[Node]) -> list[_Instruction]:
    """A product that only one sum uses joins that sum's instruction."""
    uses = Counter([*outputs, *(operand for node in nodes for operand in node.operands)])
    steps: dict[Node, _Instruction] = {}
    for node in (node for node in nodes if node.operands):
        steps[node] = node.operation, node, node.operands, 0.0
        first, last = node.operands[0], node.operands[-1]
        for own, other in ((last, first), (first, last)):
            if node.operation == "multiply" and own.operation == "constant":
                steps[node] = "scale", node, [other], own.detail
            is_term = node.operation == "add" or (node.operation == "subtract" and own is last)
            if is_term and own.operation == "multiply" and uses[own] == 1:
                kind, _, operands, factor = steps.pop(own)
                sign = 1 if node.operation == "add" else -1
                name = "scale_add" if kind == "scale" else f"multiply_{node.operation}"
                steps[node] = name, node, [*operands, other], sign * factor
                break
    return list(steps.values())


def _aligned(registers: int, lanes: int) -> Array:
    """[register, lane], with each register at the start of a line of the processor's cache."""
    space = np.zeros(registers * lanes + 8)
    return space[-space.ctypes.data % 64 // 8 :][: registers * lanes].reshape(registers, lanes)


@cache
def _kernel() -> ModuleType | None:
    try:
        return import_module("infoyield.model.ode.kernel")
    except ImportError:
        return None
