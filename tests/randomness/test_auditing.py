import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from infoyield.randomness import LinearCongruential, audit


def switching(rng, length, rate):
    return np.cumsum(rng.random(length) < rate) % 2


def third_order(rng, length):
    bits = [0, 1, 1]
    for slip in rng.random(length - 3) < 0.1:
        bits.append(bits[-1] ^ bits[-3] ^ int(slip))
    return bits


KINDS = {
    "switches too often": lambda rng, n: switching(rng, n, 0.65),
    "runs in streaks": lambda rng, n: switching(rng, n, 0.3),
    "period of 7": lambda rng, n: np.resize([0, 1, 1, 0, 1, 0, 0], n) ^ (rng.random(n) < 0.1),
    "independent draws with unequal chances": lambda rng, n: rng.random(n) < 0.7,
    "drifts": lambda rng, n: rng.random(n) < np.linspace(0.25, 0.75, n),
    "too even": lambda rng, n: rng.permuted(np.resize([0, 1], (4, 2, n // 8)), axis=2).ravel(),
    "in a row": lambda rng, n: np.insert(rng.integers(2, size=n), 100, [1] * 30),
    "constant": lambda rng, n: "H" * n,
}


@pytest.mark.parametrize("length", [600, 5000])
@pytest.mark.parametrize("words", KINDS)
def test_each_kind_of_pattern_is_named(words, length):
    found = audit(KINDS[words](np.random.default_rng(1), length), rng=0)
    assert found.verdict == "patterned"
    assert found.p_value <= 0.05
    assert words in " ".join(found.diagnosis)


@pytest.mark.parametrize("length", [600, 5000])
def test_a_memory_that_pairs_do_not_show(length):
    found = audit(third_order(np.random.default_rng(0), length), rng=0)
    assert (found.markov_order, found.tests["H4"].failed) == (3, True)


def test_the_period_of_a_small_generator():
    digits = (LinearCongruential(21, 7, 1000).random(5000) * 10).astype(int)
    assert "period of 1,000" in audit(digits, rng=0).diagnosis[0]


@pytest.mark.parametrize("chances", [[0.5, 0.5], [1 / 6] * 6, [0.99, 0.01]])
@pytest.mark.parametrize("length", [100, 2100])
def test_independent_symbols_seldom_raise_an_alarm(chances, length):
    rng = np.random.default_rng(0)
    audits = [audit(rng.choice(len(chances), length, p=chances), rng=rng) for _ in range(40)]
    fair = len(set(chances)) == 1
    alarms = sum(each.verdict == "patterned" if fair else not each.independent for each in audits)
    assert alarms <= stats.binom.ppf(0.99, 40, 0.05)


def test_p_values_against_exact_ones():
    found = audit("1" * 10 + "0" * 10, rng=0)
    # Of the C(20, 10) orders, 11 keep the ones together and 11 the zeros.
    assert found.tests["streak"].p_value == pytest.approx(22 / 184_756)
    found = audit("1" * 15 + "0" * 5, rng=0)
    assert found.tests["frequency"].p_value == pytest.approx(stats.binomtest(5, 20).pvalue)


def test_a_symbol_that_never_comes_up():
    rolls = np.random.default_rng(0).integers(1, 6, 200)
    assert audit(rolls, rng=0).verdict == "random"
    assert audit(rolls, alphabet=range(1, 7), rng=0).tests["frequency"].failed


@pytest.mark.parametrize(
    ("sequence", "words"),
    [("HTTH", "at least 20"), (range(100), "at least 150"), ([0, np.nan] * 20, "missing")],
)
def test_refusals(sequence, words):
    with pytest.raises(ValueError, match=words):
        audit(sequence)


def test_the_package_does_not_wait_for_scipy_stats():
    code = "import sys, infoyield.randomness; sys.exit('scipy.stats' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
