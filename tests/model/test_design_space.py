"""The space of experiments: what a rule allows, and how a search gets about in it."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.errors import InputError
from infoyield.spec import build_study

ELEVEN = {name: {"from": 0, "to": 10, "steps": 21} for name in "abcdefghijk"}
TOTAL = " + ".join(ELEVEN)
CROSSES = {"p": {"share": 0.5}, "q": {"share": 0.25}, "r": {"share": 0.5}}


def design(factors, allow=None, **keys):
    written = {"factors": factors, "allow": allow, "predict": {"y": "normal(0, 1)"}, **keys}
    return build_study(written, {}).model.design


def rng(seed=0):
    return np.random.default_rng(seed)


def rows(space, positions):
    runs = space.at(positions)
    return [tuple(runs.setting(row).values()) for row in range(len(runs))]


def table(space, positions):
    """[experiment, factor], checked to be distinct."""
    found = np.array(rows(space, positions), dtype=float)
    assert len(np.unique(found, axis=0)) == len(found)
    return found


def position(space, *values):
    pairs = zip(space.factors.values(), values, strict=True)
    return np.array([0, *(factor.levels.index(value) for factor, value in pairs)])


@pytest.mark.parametrize(
    ("rule", "on_paper"),
    [
        ("a + b <= 0.3", lambda a, b: a + b <= 3),
        ("a + b > 0.3", lambda a, b: a + b > 3),
        ("a + b - 0.3 == 0", lambda a, b: a + b == 3),
        ("3*(0.8 - a - b) != 0", lambda a, b: a + b != 8),
        ("not spare < 0", lambda a, b: a + b <= 3),
        ("small or a == 0.9", lambda a, b: a + b <= 3 or a == 9),
        ("0.3 <= a + b <= 0.6 and a < b", lambda a, b: 3 <= a + b <= 6 and a < b),
        ("(a + b <= 0.3) + (b > 0.1) == 2", lambda a, b: a + b <= 3 and b > 1),
        ("(a + b) % 0.3 == 0", lambda a, b: (a + b) % 3 == 0),
        ("b / a <= 3", lambda a, b: a > 0 and Fraction(b, a) <= 3),
        ("sqrt(a - b) >= 0", lambda a, b: a >= b),
        ("a > 0.5 if b > 0.5 else a < 0.2", lambda a, b: a > 5 if b > 5 else a < 2),
        ("a + 1e-9 <= b", lambda a, b: a < b),
        ("a", lambda a, b: a > 0),
    ],
)
def test_a_rule_holds_as_it_does_in_whole_tenths(rule, on_paper):
    tenths = {"from": 0, "to": 1, "steps": 11}
    lets = {"small": "spare >= 0", "spare": "0.3 - a - b"}
    space = design({"a": tenths, "b": tenths}, rule, let=lets)
    expected = [(a / 10, b / 10) for a, b in product(range(11), repeat=2) if on_paper(a, b)]
    assert rows(space, space.listed()) == expected
    assert (space.size, len(space.experiments())) == (121, len(expected))


def test_three_thirds_make_one():
    space = design({name: {"from": 0, "to": 1, "steps": 4} for name in "abc"}, "a + b + c == 1")
    assert len(space.experiments()) == 10


def test_a_rule_may_use_text_and_named_experiments():
    rule = "experiment != 'p' and (strain == 'wild' or share < 0.3)"
    space = design({"strain": ["wild", "mutant"]}, rule, experiments=CROSSES)
    expected = [("q", 0.25, "wild"), ("q", 0.25, "mutant"), ("r", 0.5, "wild")]
    assert rows(space, space.listed()) == expected


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.permutations(range(7)), st.integers(0, 18), st.integers(1, 400), st.integers(0, 99))
def test_spreads_and_neighbours_are_distinct_and_allowed(levels, limit, count, seed):
    space = design(dict.fromkeys("abc", levels), f"a + b + c <= {limit}")
    allowed = {row for row in product(range(7), repeat=3) if sum(row) <= limit}
    spread = space.spread(count, rng(seed))
    assert len(set(rows(space, spread)) & allowed) == spread.shape[1] == min(count, len(allowed))
    moves = space.neighbours(spread[:, 0], rng(seed), count)
    others = allowed - set(rows(space, spread[:, :1]))
    assert len(set(rows(space, moves)) & others) == moves.shape[1] <= count
    assert np.array_equal(spread, space.spread(count, rng(seed)))


def test_a_spread_has_every_corner_and_leaves_no_hole():
    space = design({name: {"from": 0, "to": 1} for name in "abc"})
    found = table(space, space.spread(1000, rng()))
    assert set(product((0, 1), repeat=3)) <= set(map(tuple, found))
    inside = found[((found > 0) & (found < 1)).all(axis=1)]
    assert np.histogramdd(inside, bins=3, range=[(0, 1)] * 3)[0].min() >= 5


def test_a_spread_under_a_tight_rule_in_a_huge_grid():
    space = design(ELEVEN, f"{TOTAL} <= 3")
    found = table(space, space.spread(500, rng()))
    assert (space.size, len(found)) == (21**11, 500)
    assert found.sum(axis=1).max() == 3
    assert found.sum(axis=1).min() < 3
    assert (found.max(axis=0) == 3).all()
    assert (found > 0).sum(axis=1).max() >= 4


@pytest.mark.parametrize("total", [100, 1])
def test_a_spread_fills_a_mixture_of_continuous_shares(total):
    shares = {name: {"from": 0, "to": total} for name in "abc"}
    space = design(shares, f"a + b + c == {total}")
    found = table(space, space.spread(500, rng())) / total
    assert len(found) == 500
    assert found.sum(axis=1) == pytest.approx(1, abs=1e-11)
    assert (found.max(axis=0) == 1).all()
    assert (found.min(axis=1) > 0.2).sum() >= 20


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        (f"max({', '.join(ELEVEN)}) <= 1", lambda x: x.max(axis=1) <= 1),
        (" + ".join(f"({n} > 0)" for n in ELEVEN) + " <= 2", lambda x: (x > 0).sum(axis=1) <= 2),
        (f"not ({TOTAL} < 108)", lambda x: x.sum(axis=1) >= 108),
        (" < ".join(ELEVEN), lambda x: (np.diff(x) > 0).all(axis=1)),
    ],
)
def test_other_tight_rules(rule, holds):
    space = design(ELEVEN, rule)
    found = table(space, space.spread(50, rng()))
    assert len(found) == 50
    assert holds(found).all()


def test_neighbours_double_their_stride_in_order_of_value():
    space = design({"x": [*range(10, 21), *range(10)], "strain": ["u", "v", "w"]})
    found = set(rows(space, space.neighbours(position(space, 9, "v"), rng(), 99)))
    assert found == {(x, "v") for x in (0, 1, 5, 7, 8, 10, 11, 13, 17, 20)} | {(9, "u"), (9, "w")}


def test_few_neighbours_still_move_every_factor():
    space = design(ELEVEN)
    start = position(space, *[5] * 11)
    moved = space.neighbours(start, rng(), 11) != start[:, None]
    assert moved[1:].sum(axis=1).tolist() == [1] * 11


def test_neighbours_follow_the_edge_of_a_rule():
    space = design({"a": {"from": 0, "to": 100}, "b": {"from": 0, "to": 100}}, "a + 4*b <= 60")
    found = rows(space, space.neighbours(position(space, 20, 10), rng(), 500))
    assert {(0, 15), (60, 0), (20.2, 9.95)} <= set(found)


@pytest.mark.parametrize("sign", ["<=", "=="])
def test_a_climb_by_neighbours_reaches_the_best_corner_of_a_rule(sign):
    space = design(ELEVEN, f"{TOTAL} {sign} 25")
    gains = np.array([0, 3, 1, 1, 1, 2, 1, 1, 1, 1, 1, 1.5])
    here = space.spread(1, rng())[:, 0]
    for step in range(40):
        moves = np.column_stack([here, space.neighbours(here, rng(step), 200)])
        here = moves[:, (gains @ moves).argmax()]
    assert rows(space, here[:, None]) == [(10, 0, 0, 0, 10, 0, 0, 0, 0, 0, 5)]


def test_one_experiment_has_no_neighbours():
    space = design({"x": [1]}, "x > 0")
    assert space.neighbours(space.listed()[:, 0], rng(), 9).shape == (2, 0)


def test_fixing_keeps_the_rule_and_takes_any_number():
    space = design({"a": {"from": 0, "to": 9}, "b": [1, 2, 3]}, "a + b < 4", experiments=CROSSES)
    fixed = space.fixed({"a": 1.23456, "share": 0.5})
    assert rows(fixed, fixed.listed()) == [(e, 0.5, 1.23456, b) for e in "pr" for b in (1, 2)]
    assert not fixed.factors["a"].continuous
    assert space.fixed({"experiment": "q", "b": 0}).shape[::2] == (1, 1)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"aa": 1}, "Did you mean 'a'"),
        ({"a": "high"}, "a cannot be 'high'"),
        ({"a": float("nan")}, "finite number"),
        ({"strain": "Wild"}, "Did you mean 'wild'"),
        ({"experiment": "z"}, "Use one of: p, q, r"),
        ({"experiment": "q", "share": 0.5}, "no named experiment has experiment = q, share = 0.5"),
        ({"a": 3}, "with a = 3, the rule 'a < 3' allows no experiment"),
    ],
)
def test_what_cannot_be_fixed(settings, words):
    space = design({"a": [1, 2], "strain": ["wild", "mutant"]}, "a < 3", experiments=CROSSES)
    with pytest.raises(InputError, match=f"^fix: .*{words}"):
        space.fixed(settings)


def test_a_rule_that_allows_nothing_in_a_huge_grid():
    with pytest.raises(InputError, match=r"allow: a search found no experiment .* < 0' allows"):
        design(ELEVEN, f"{TOTAL} < 0")
    with pytest.raises(InputError, match="with a = 4, a search found no experiment"):
        design(ELEVEN, f"{TOTAL} <= 3").fixed({"a": 4})
