import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from time_courses import lets_of, scope_of, solved

from infoyield.model.expressions.graph import OPERATIONS, ExpressionGraph
from infoyield.model.ode import equations, tape

kernel = pytest.importorskip("infoyield.model.ode.kernel")

START = {"S": 100, "C": 0}
RATES = {"S": "off*C - on*(1 - C)*S + (t % 9 < 1)", "C": "on*(1 - C)*S - off*C - max(C - 0.5, 0)"}
TIMES = [0.3, 5, 20]
ON, OFF = 10 ** np.random.default_rng(0).uniform(-2, 3, (2, 600))


def binding(part=slice(None)):
    return solved(START, RATES, TIMES, on=ON[part], off=OFF[part])


def once(build, table):
    """The first column of a table, after it has been given a value made of all three."""
    graph, table = ExpressionGraph(), table.copy()
    columns = [graph.input(name) for name in "abc"]
    loop = tape.Loop(columns, {columns[0]: build(*columns)}, graph.constant(1))
    with np.errstate(all="ignore"):
        loop.run(table, np.arange(len(table)), {})
    return table[:, 0]


VALUES = [-np.inf, -800, -2.5, -1, 0, 1e-300, 0.3, 1, 2, 7.5, 800, np.inf, np.nan]
TABLE = np.array(np.meshgrid(VALUES, VALUES, VALUES)).reshape(3, -1).T.copy()
BINARY = "add subtract multiply divide power mod chain less less_equal equal min max"


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_compiled_operation_is_numpys(name):
    count = 3 if name == "where" else 2 if name in BINARY.split() else 1
    found = once(lambda *columns: columns[0].graph.apply(name, *columns[:count]), TABLE)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found, OPERATIONS[name](*TABLE.T[:count]), 1e-13)


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b, c: a * b + c - 3 * b,
        lambda a, b, c: c - a * b + 0.1 * a,
        lambda a, b, c: a * b - c * c,
        lambda a, b, c: (a * b + c) * (a * b) * 2,
        lambda a, b, c: b,
    ],
)
def test_instructions_that_are_joined_keep_every_digit(formula):
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(once(formula, TABLE), formula(*TABLE.T))


def test_numbers_depend_on_neither_the_cores_nor_the_other_draws(monkeypatch):
    monkeypatch.setattr(tape, "WORTH_A_THREAD", 1)
    found = []
    for cores in (1, 2, 7):
        monkeypatch.setattr(kernel, "threads", lambda cores=cores: cores)
        found.append(binding())
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(found[1:], found[:-1])
    np.testing.assert_array_equal(binding(slice(5, 8)), found[0][..., 5:8])


def test_numpy_takes_the_same_steps_where_there_is_no_numba(monkeypatch):
    compiled = binding(slice(4))
    monkeypatch.setattr(tape, "_kernel", lambda: None)
    np.testing.assert_array_equal(binding(slice(4)), compiled)


def test_several_threads_may_solve_the_same_equations_at_once():
    lets, parts = lets_of(START, RATES, 20.0), [slice(at, at + 100) for at in (0, 0, 50, 300) * 3]

    def first_state(part):
        with np.errstate(all="ignore"):
            return scope_of(lets, TIMES, on=ON[part], off=OFF[part])["S"]

    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(first_state, parts))
    alone = binding()[0]
    np.testing.assert_array_equal(found, [alone[:, part] for part in parts])


def forked(found):
    sys.exit(0 if np.array_equal(binding(), found) else 1)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_that_is_forked_after_a_solve_solves_too(monkeypatch):
    monkeypatch.setattr(kernel, "threads", lambda: 2)
    child = multiprocessing.get_context("fork").Process(
        target=forked, args=[binding()], daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_closed_form_or_linear_study_never_imports_numba():
    program = """
import sys, infoyield
keys = {"factors": {"t": [1, 2]}, "parameters": {"k": [1, 2]}, "data": {"t": [1], "y": [0.3]}}
infoyield.Study(**keys, predict={"y": "normal(exp(-k*t), 1)"}).plan()
ode = {"along": "t", "start": {"x": 1}, "rates": {"x": "-k*x"}}
infoyield.Study(**keys, ode=ode, predict={"y": "normal(x, 1)"}).plan()
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_text_reaches_a_function_of_a_state():
    functions = {"loss": lambda x, strain: np.where(strain == "wild", x, 2 * x)}
    rates = {"x": "-loss(x, strain)"}
    found = solved({"x": 1}, rates, [1], functions=functions, strain=["wild", "mutant"])
    np.testing.assert_allclose(found[0, 0], np.exp([-1, -2]), 1e-6)


def test_draws_that_are_asked_about_again_are_then_ready_for_any_time(monkeypatch):
    solve, calls = equations.solve, []
    monkeypatch.setattr(equations, "solve", lambda *a, **k: calls.append(1) or solve(*a, **k))
    lets, k = lets_of({"x": 1}, {"x": "-k*x^2"}, 10.0), np.linspace(1, 9, 3000)
    for time in (1, 7, 2, 10):
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(
                scope_of(lets, [time], k=k)["x"][0], 1 / (1 + k * time), 1e-6
            )
    assert len(calls) == 2


def test_200_states_and_1000_stiff_reactions_agree_with_scipy():
    rng, count = np.random.default_rng(0), 200
    sources = np.arange(1000) % count
    helpers, targets = (sources + rng.integers(1, 4, (2, 1000))) % count
    speeds, start = 10 ** rng.uniform(-2, 3, 1000), rng.uniform(0.5, 2, count)
    lets, rates = {}, {f"x{at}": "0" for at in range(count)}
    for at, (a, b, c, speed) in enumerate(zip(sources, helpers, targets, speeds, strict=True)):
        lets[f"v{at}"] = f"{speed}*x{a}*(1 + x{b})"
        rates[f"x{a}"] += f" - v{at}"
        rates[f"x{c}"] += f" + v{at}"

    def slopes(_, x):
        flows = speeds * x[sources] * (1 + x[helpers])
        return np.bincount(targets, flows, count) - np.bincount(sources, flows, count)

    found = solved(dict(zip(rates, start.tolist(), strict=True)), rates, [0.01, 0.3], lets=lets)
    truth = solve_ivp(slopes, (0, 0.3), start, "LSODA", [0.01, 0.3], rtol=1e-10, atol=1e-20).y
    np.testing.assert_allclose(found[..., 0], truth, 1e-5, 1e-18)
