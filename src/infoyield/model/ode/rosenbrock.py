"""One step of the Rosenbrock method Rodas5P, of order 5, as nodes of an expression graph.

With W = I/(γh) - J, each of eight stages solves

    W k_i = f(t + c_i h, y + Σ a_ij k_j) + Σ (C_ij / h) k_j + d_i h df/dt

The last three stages stand at the step's end, and each corrects the one before, so the last
corrections estimate the error. However stiff the rates, the step is stable.

Steinebach (2023), BIT Numerical Mathematics 63, 27. W is factorised in the order of Markowitz
(1957), Management Science 3, which keeps it sparse.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from infoyield.model.expressions.graph import Node
from infoyield.model.ode.traced_rates import Point, TracedRates

GAMMA = 0.21193756319429014
SHARES = (
    0,
    0.6358126895828704,
    0.4095798393397535,
    0.9769306725060716,
    0.4288403609558664,
    1,
    1,
    1,
)
DRIFTS = (GAMMA, -0.42387512638858027, -0.3384627126235924, 1.8046452872882734, 2.325825639765069)
# fmt: off
A: tuple[tuple[float, ...], ...] = (
    (),
    (3.0,),
    (2.849394379747939, 0.45842242204463923),
    (-6.954028509809101, 2.489845061869568, -10.358996098473584),
    (2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641),
    (-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256,
     0.030198172008377946),
)
C: tuple[tuple[float, ...], ...] = (
    (),
    (-14.155112264123755,),
    (-17.97296035885952, -2.859693295451294),
    (147.12150275711716, -1.41221402718213, 71.68940251302358),
    (165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306),
    (24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125,
     -0.6610691825249471),
    (30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783,
     -19.097331116725623, -28.087943162872662),
    (37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047,
     -40.06618937091002, -54.66780262877968, -9.48861652309627),
)
# fmt: on


@dataclass(frozen=True)
class RosenbrockStep:
    """Its `first` and `last` points lie just inside it. For each state: the errors of results of
    order 4 and of order 3, and how far it would move if its rate were wrong by all its terms.
    The `diagonal` is what the Jacobian has of one."""

    first: Point
    last: Point
    errors: list[Node]
    coarse_errors: list[Node]
    leverage: list[Node]
    diagonal: list[Node]


def rodas(
    rates: TracedRates, start: Point, length: Node, margin: Node, peaks: Sequence[Node]
) -> RosenbrockStep:
    """The rates are taken no nearer than the `margin` to either end."""
    begin, span, inverse = start.time + margin, length - 2 * margin, 1 / length
    first, count = Point(begin, start.states, start.held), len(start.states)
    rows = rates.jacobian(first)
    drifts = [row.pop(count, None) for row in rows]
    matrix = _SparseLU(rows, inverse * (1 / GAMMA))
    stages: list[list[Node]] = []
    states = list(start.states)
    for stage, share in enumerate(SHARES):
        if stage < len(A):
            states = [_sum(A[stage], [k[i] for k in stages], y) for i, y in enumerate(start.states)]
        sides = rates.slopes(
            Point(begin + share * span if share else begin, states, start.held), peaks
        )
        for i, drift in enumerate(drifts):
            if stage:
                weights, earlier = C[stage], [k[i] for k in stages]
                sides[i] += inverse * _sum(weights[1:], earlier[1:], weights[0] * earlier[0])
            if drift is not None and stage < len(DRIFTS):
                sides[i] += DRIFTS[stage] * span * drift
        stages.append(matrix.solve(sides))
        if stage >= len(A) - 1:
            states = [y + k for y, k in zip(states, stages[-1], strict=True)]
    zero = rates.graph.constant(0)
    terms = [sum((abs(a * start.states[j]) for j, a in row.items()), zero) for row in rows]
    last = Point(begin + span, states, start.held)
    diagonal = [row[at] for at, row in enumerate(rows) if at in row]
    return RosenbrockStep(first, last, stages[-1], stages[-2], matrix.solve(terms), diagonal)


def _sum(weights: Sequence[float], terms: Sequence[Node], total: Node) -> Node:
    for weight, term in zip(weights, terms, strict=True):
        total += weight * term
    return total


class _SparseLU:
    """Gaussian elimination of shift*I - J, with pivots on the diagonal. The entries off it are
    kept with the sign that they have in J. A poor pivot only spoils a step, which is then taken
    shorter, and that makes the diagonal larger."""

    def __init__(self, jacobian: Sequence[dict[int, Node]], shift: Node) -> None:
        rows = {i: {j: a for j, a in row.items() if j != i} for i, row in enumerate(jacobian)}
        diagonal = [shift - row[i] if i in row else shift for i, row in enumerate(jacobian)]
        columns = {j: {i for i in rows if j in rows[i]} for j in rows}
        self._pivots: list[tuple[int, Node, dict[int, Node], dict[int, Node]]] = []
        while rows:
            pivot = min(rows, key=lambda i: len(rows[i]) * len(columns[i]))
            upper, inverse = rows.pop(pivot), 1 / diagonal[pivot]
            lower = {i: rows[i].pop(pivot) * inverse for i in sorted(columns.pop(pivot))}
            for j, entry in upper.items():
                columns[j].remove(pivot)
                for i, factor in lower.items():
                    if i == j:
                        diagonal[i] -= factor * entry
                    else:
                        rows[i][j] = rows[i].get(j, 0.0) + factor * entry
                        columns[j].add(i)
            self._pivots.append((pivot, inverse, lower, upper))

    def solve(self, sides: Sequence[Node]) -> list[Node]:
        found = list(sides)
        for pivot, _, lower, _ in self._pivots:
            for i, factor in lower.items():
                found[i] += factor * found[pivot]
        for pivot, inverse, _, upper in reversed(self._pivots):
            found[pivot] = sum((a * found[j] for j, a in upper.items()), found[pivot]) * inverse
        return found
