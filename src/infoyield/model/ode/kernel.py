"""The one compiled function: an interpreter that runs any tape on many cases side by side.

Each instruction is a short loop over lanes, which the compiler vectorises. A lane takes the next
case when its own pauses. Lanes never mix, and arithmetic is never reordered, so a case's numbers do
not depend on its neighbours, or on how the cases are shared among threads.

Boncz, Zukowski and Nes (2005), MonetDB/X100: hyper-pipelining query execution, CIDR.
"""

import math
from enum import IntEnum
from typing import Any

import numba
import numpy as np

from infoyield.arrays import Array


class Code(IntEnum):
    """The graph's operations, after k*a + b for a factor k, a*b + c, c - a*b, k*a and a copy.

    They are numbered in this file since Numba compiles again only when this file changes.
    """

    SCALE_ADD = 0
    MULTIPLY_ADD = 1
    MULTIPLY_SUBTRACT = 2
    SCALE = 3
    COPY = 4
    ADD = 5
    SUBTRACT = 6
    MULTIPLY = 7
    DIVIDE = 8
    NEGATIVE = 9
    ABS = 10
    SQRT = 11
    LESS = 12
    LESS_EQUAL = 13
    EQUAL = 14
    WHERE = 15
    MIN = 16
    MAX = 17
    CHAIN = 18
    EXP = 19
    POWER = 20
    LOG = 21
    MOD = 22
    FLOOR = 23
    EXPIT = 24
    SIN = 25
    COS = 26
    TAN = 27
    TANH = 28
    LOG2 = 29
    LOG10 = 30
    LOGIT = 31
    NORMAL_CDF = 32


def threads() -> int:
    """All the cores, or NUMBA_NUM_THREADS, which joblib sets for its worker processes."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def _compiled(function: Any) -> Any:
    """Kept beside this file or, if that folder is read-only, in the user's cache."""
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # neither can be written
        return numba.njit(function, nogil=True, error_model="numpy")


@numba.njit(error_model="numpy")
def _function(operation: int, x: float, y: float) -> Any:
    if operation == Code.EXP:
        return np.exp(x)
    if operation == Code.POWER:
        return x**y
    if operation == Code.LOG:
        return np.log(x)
    if operation == Code.MOD:
        return np.mod(x, y)
    if operation == Code.FLOOR:
        return np.floor(x)
    if operation == Code.EXPIT:
        return 1 / (1 + np.exp(-x))
    if operation == Code.SIN:
        return np.sin(x)
    if operation == Code.COS:
        return np.cos(x)
    if operation == Code.TAN:
        return np.tan(x)
    if operation == Code.TANH:
        return np.tanh(x)
    if operation == Code.LOG2:
        return np.log2(x)
    if operation == Code.LOG10:
        return np.log10(x)
    if operation == Code.LOGIT:
        return np.log(x / (1 - x))
    return 0.5 * math.erfc(-x / math.sqrt(2))


@numba.njit(error_model="numpy")
def _one_pass(code: Array, factors: Array, r: Array, lanes: int) -> None:
    """`r` is [register, lane]."""
    for at in range(len(code)):
        operation, to, factor = code[at, 0], code[at, 1], factors[at]
        a, b, c = code[at, 2], code[at, 3], code[at, 4]
        if operation == Code.SCALE_ADD:
            for i in range(lanes):
                r[to, i] = factor * r[a, i] + r[b, i]
        elif operation == Code.MULTIPLY_ADD:
            for i in range(lanes):
                r[to, i] = r[a, i] * r[b, i] + r[c, i]
        elif operation == Code.MULTIPLY_SUBTRACT:
            for i in range(lanes):
                r[to, i] = r[c, i] - r[a, i] * r[b, i]
        elif operation == Code.SCALE:
            for i in range(lanes):
                r[to, i] = factor * r[a, i]
        elif operation == Code.COPY:
            for i in range(lanes):
                r[to, i] = r[a, i]
        elif operation == Code.ADD:
            for i in range(lanes):
                r[to, i] = r[a, i] + r[b, i]
        elif operation == Code.SUBTRACT:
            for i in range(lanes):
                r[to, i] = r[a, i] - r[b, i]
        elif operation == Code.MULTIPLY:
            for i in range(lanes):
                r[to, i] = r[a, i] * r[b, i]
        elif operation == Code.DIVIDE:
            for i in range(lanes):
                r[to, i] = r[a, i] / r[b, i]
        elif operation == Code.NEGATIVE:
            for i in range(lanes):
                r[to, i] = -r[a, i]
        elif operation == Code.ABS:
            for i in range(lanes):
                r[to, i] = abs(r[a, i])
        elif operation == Code.SQRT:
            for i in range(lanes):
                r[to, i] = np.sqrt(r[a, i])
        elif operation == Code.LESS:
            for i in range(lanes):
                r[to, i] = r[a, i] < r[b, i]
        elif operation == Code.LESS_EQUAL:
            for i in range(lanes):
                r[to, i] = r[a, i] <= r[b, i]
        elif operation == Code.EQUAL:
            for i in range(lanes):
                r[to, i] = r[a, i] == r[b, i]
        elif operation == Code.WHERE:
            for i in range(lanes):
                test, yes, no = r[a, i], r[b, i], r[c, i]
                r[to, i] = yes if test != 0 else no
        elif operation == Code.MIN:
            for i in range(lanes):
                x, y = r[a, i], r[b, i]
                r[to, i] = x if (x < y) | (x != x) else y
        elif operation == Code.MAX:
            for i in range(lanes):
                x, y = r[a, i], r[b, i]
                r[to, i] = x if (x > y) | (x != x) else y
        elif operation == Code.CHAIN:
            for i in range(lanes):
                x, y = r[a, i], r[b, i]
                r[to, i] = 0.0 if (x == 0) | (y == 0) else x * y
        else:
            for i in range(lanes):
                r[to, i] = _function(operation, r[a, i], r[b, i])


@_compiled
def run(
    code: Array,
    factors: Array,
    numbers: Array,
    moves: Array,
    r: Array,
    lanes: Array,
    table: Array,
    rows: Array,
    fixed: Array,
    cases: Array,
    marks: Array,
    next_marks: Array,
    knots: Array,
    room: int,
) -> tuple[int, int]:
    """See `Tape`, `Loop.run` and `KnotLog`. `lanes` holds the position in `rows` of each lane's
    case. Returns the number of knots written, and of the passes that moved a time."""
    columns, inputs, width = table.shape[1], table.shape[1] + fixed.shape[1], knots.shape[1] - 2
    pauses, new_time = moves[-1, 0], moves[0, 0]
    for at in range(len(numbers)):
        for lane in range(len(lanes)):
            r[inputs + at, lane] = numbers[at]
    active, taken, written, moved = len(lanes), 0, 0, 0
    while True:
        for lane in range(active - 1, -1, -1):
            if lanes[lane] >= 0:
                if r[pauses, lane] == 0:
                    continue
                for at in range(columns):
                    table[rows[lanes[lane]], at] = r[at, lane]
            if taken < len(rows):
                lanes[lane], row = taken, rows[taken]
                taken += 1
                for at in range(columns):
                    r[at, lane] = table[row, at]
                for at in range(columns, inputs):
                    r[at, lane] = fixed[cases[row], at - columns]
            else:
                active -= 1
                lanes[lane] = lanes[active]
                for at in range(inputs):
                    r[at, lane] = r[at, active]
        if not active:
            return written, moved
        # Idle lanes come along, up to a multiple of 8, since a ragged end is not vectorised.
        _one_pass(code, factors, r, active if active < 3 else (active + 7) // 8 * 8)
        for lane in range(active if width else 0):
            time = r[new_time, lane]
            if time > r[0, lane]:
                own = lanes[lane]
                row, mark = rows[own], next_marks[own]
                moved += 1
                while marks[mark].real == row and marks[mark].imag <= time:
                    mark += 1
                if mark > next_marks[own] or moved <= room:
                    for at in range(width):
                        knots[written, at] = r[at, lane]
                    knots[written, width], knots[written, width + 1] = row, mark > next_marks[own]
                    next_marks[own] = mark
                    written += 1
        for at in range(len(moves) - 1):
            source, target = moves[at, 0], moves[at, 1]
            for lane in range(active):
                r[target, lane] = r[source, lane]
