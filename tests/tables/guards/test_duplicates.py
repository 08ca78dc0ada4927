"""A table that was saved twice is refused, and an honest repeat is not."""

import numpy as np
import pytest

from infoyield.model.outcomes import Outcome

COPY = "seems to be a copy of"
ROWS = [(1 / 3, 81.274), (1, 60.518), (3, 41.733), (9, 22.049), (27, 9.862), (81, 3.117)]


def text(rows, headings="conc,rate", form="{},{}"):
    return "\n".join([headings, *(form.format(*row) for row in rows)]) + "\n"


@pytest.mark.parametrize(
    "copy",
    [
        text(ROWS),
        text(ROWS[::-1], "rate;note;conc", "{1};x;{0}"),
        text(ROWS, form="{:.2f},{:.1f}"),
        text(ROWS, form="{:.3g},{:.2E}"),
        text(ROWS, form="{},{:.0f}"),
        text(ROWS[:3]),
        text([*ROWS[:5], (81, 4.2)]),
        text([*ROWS[2:], (1 / 3, 79.05), (1, 58.113), (3, 44.902)]),
        text([(n, *row) for n, row in enumerate(ROWS)], "run,conc,rate", "r{},{},{}"),
    ],
)
def test_copies_are_found_however_they_were_saved(bench, copy):
    assert f"t2.csv: this {COPY} t1.csv" in bench.refusal(text(ROWS), copy)
    assert COPY in bench.refusal(copy, bench.save(text(ROWS), "old/results.csv"))


def test_workbooks_frames_and_a_second_pasting_are_compared_too(bench):
    book = bench.workbook(S={(n, 0): row for n, row in enumerate([("conc", "rate"), *ROWS])})
    assert COPY in bench.refusal(book, text(ROWS))
    assert COPY in bench.refusal(book, [{"conc": conc, "rate": rate} for conc, rate in ROWS])
    assert f"t1.csv, line 8: this {COPY} t1.csv, line 1" in bench.refusal(2 * text(ROWS))


def test_different_ids_or_plates_are_different_runs(bench):
    def named(column, form):
        rows = [(n, *row) for n, row in enumerate(ROWS)]
        return [text(rows, f"{column},conc,rate", own + form) for own in "ab"]

    assert bench.read(*named("run", "{0},{1},{2}")).runs.total == 12
    bench.study(groups=("plate",))
    assert bench.read(*named("plate", ",{1},{2}")).runs.total == 12


def test_yes_and_no_may_match_by_chance_but_not_at_length(bench):
    bench.study(outcomes=[Outcome("rate", "binary")])
    tosses = [(1, toss) for toss in np.random.default_rng(0).integers(2, size=60)]
    data = bench.read(text(tosses[:12]), text(tosses[:12]))
    assert data.runs.total == 24
    assert "t2.csv: has the same results of rate as t1.csv" in data.notes[0]
    assert bench.read(text(sorted(tosses)), text(sorted(tosses))).runs.total == 120
    assert COPY in bench.refusal(text(tosses), text(tosses[:40]))


def test_a_long_shuffled_copy_of_coarse_readings_is_found(bench):
    rng = np.random.default_rng(1)
    rows = [(n % 4, value) for n, value in enumerate(rng.normal(50, 4, 400).round())]
    assert COPY in bench.refusal(text(rows), text(rng.permutation(rows)))


CONCS = np.array([1, 2, 4, 8, 16, 32, 64, 128])
HONEST = {
    "precise": ("real", lambda rng, x: rng.normal(100 / (1 + x / 8), 1).round()),
    "relative": ("real", lambda rng, x: (1000 / x * rng.lognormal(0, 0.05, len(x))).round()),
    "bounded": ("real", lambda rng, x: rng.normal(3 * x - 10, 4).clip(0, 100).round()),
    "tens": ("real", lambda rng, x: 10 * rng.binomial(10, x**3 / (x**3 + 1000))),
    "dilutions": ("real", lambda rng, x: x * 2.0 ** rng.normal(0, 0.5, len(x)).round()),
    "twelfths": ("real", lambda rng, x: rng.binomial(12, x / (x + 10)) / 12),
    "logs": ("real", lambda rng, x: np.log10(1e4 * rng.poisson(20 + x))),
    "dead": ("count", lambda rng, x: rng.binomial(20, x**2 / (x**2 + 100))),
    "yes": ("binary", lambda rng, x: rng.binomial(1, x / (x + 10))),
}


@pytest.mark.parametrize("replicates", [1, 3, 20])
@pytest.mark.parametrize("name", HONEST)
def test_honest_rounds_are_never_taken_for_copies(bench, name, replicates):
    kind, draw = HONEST[name]
    bench.study(outcomes=[Outcome("rate", kind)])
    rng, concs = np.random.default_rng(2), np.repeat(CONCS, replicates)
    rounds = [{"conc": concs, "rate": draw(rng, concs)} for _ in range(12)]
    assert bench.read(*rounds).runs.total == 12 * len(concs)
