"""The table of runs, and the experiments that a design lists."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infoyield.errors import InputError
from infoyield.model.design_space.factors import Design, Factor
from infoyield.model.runs import Runs

ROWS = st.lists(
    st.tuples(st.integers(1, 5), st.sampled_from("ab"), st.sampled_from([0.0, 1.5, np.nan])),
    min_size=1,
)


def table(rows):
    counts, strains, values = map(np.array, zip(*rows, strict=True))
    return Runs(counts, {"strain": strains}, {"y": values})


def listing(runs):
    columns = runs.settings["strain"], runs.outcomes["y"].astype(str), runs.counts
    return list(zip(*columns, strict=True))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(ROWS)
def test_merging_keeps_every_run_whatever_the_order(rows):
    expected = Counter()
    for count, strain, value in rows:
        expected[strain, str(value)] += count
    merged = listing(table(rows).merged())
    assert sorted(merged) == sorted((*row, count) for row, count in expected.items())
    assert merged == listing(table(rows[::-1]).merged())


@settings(derandomize=True, deadline=None, max_examples=50)
@given(ROWS, st.integers(0, 9))
def test_joining_undoes_slicing(rows, cut):
    runs = table(rows)
    assert listing(Runs.join([runs[:cut], runs[cut:]])) == listing(runs)


def test_a_row_describes_itself():
    runs = Runs(np.array([2]), {"S": np.array([2.0]), "strain": np.array(["wild"])})
    assert repr(runs.setting(0)) == "{'S': 2, 'strain': 'wild'}"
    assert runs.describe(0) == "S = 2, strain = wild"
    assert runs.total == 2


def factors(count, levels):
    return {f"x{i}": Factor(f"x{i}", levels) for i in range(count)}


def test_named_experiments_are_crossed_with_factors():
    named = Runs(np.ones(2, int), {"experiment": np.array(["p", "q"])})
    runs = Design(factors(2, (1.0, 2.0)), named).experiments()
    found = [tuple(runs.setting(row).values()) for row in range(len(runs))]
    assert found == list(product("pq", (1, 2), (1, 2)))


@pytest.mark.parametrize("count", [0, 70])
def test_no_choice_makes_one_experiment(count):
    assert len(Design(factors(count, (1.0,))).experiments()) == 1


def test_too_many_experiments_can_be_sampled_but_not_listed():
    design = Design(factors(70, (0.0, 1.0)))
    assert len(design.at(design.spread(9, np.random.default_rng(0)))) == 9
    with pytest.raises(InputError, match="limit is 1,000,000"):
        design.experiments()
