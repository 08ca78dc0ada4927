import numpy as np
import pytest
from scipy import stats
from studies import rows

from infoyield import Study
from infoyield.inference.summaries import EXACT, SHARES, median_and_range

N = stats.norm


def misses(found, truth):
    """Of the median and each end, in stated errors."""
    return [(found[name] - truth.ppf(p)) / found[f"{name}_error"] for name, p in SHARES.items()]


def test_errors_are_those_of_independent_draws():
    rng, sets = np.random.default_rng(0), np.arange(4096) % 8
    samples = 1.5 * rng.standard_normal((100, 4096))
    found = [median_and_range(x, N.pdf(x) / N.pdf(x, 0, 1.5), sets) for x in samples]
    for name in SHARES:
        stated = np.mean([one[f"{name}_error"] for one in found])
        assert stated == pytest.approx(np.std([one[name] for one in found]), rel=0.25)


def test_exact_and_listed_values_have_no_error():
    values = np.random.default_rng(0).normal(size=800)
    exact = median_and_range(values, np.ones(800), np.full(800, EXACT))
    listed = median_and_range(np.sign(values), np.ones(800), np.arange(800) % 8)
    assert [found[f"{name}_error"] for found in (exact, listed) for name in SHARES] == [0] * 6
    assert exact["low"] == np.quantile(values, 0.025, method="inverted_cdf")


@pytest.mark.parametrize("per", ["run", "experiment", "plate"])
def test_ranges_with_a_nuisance_are_within_their_stated_errors(per):
    """One reading of 2, whose offset a further run shares only if it is that of the experiment."""
    variance = 1 - 1 / 2.25
    shared = per == "experiment"
    truth = (
        N(4 / 2.25, np.sqrt(2.25 - 4 / 2.25)) if shared else N(2 / 2.25, np.sqrt(variance + 1.25))
    )
    found = []
    for seed in range(4):
        study = Study(
            factors={"x": [0]},
            parameters={"a": "normal(0, 1)"},
            nuisance={"u": {"prior": "normal(0, 1)", "per": per}},
            predict={"y": "normal(a + u, 0.5)"},
            data=rows(x=[0], y=[2], **({"plate": ["p"]} if per == "plate" else {})),
            seed=seed,
        )
        prediction = vars(study.predict(x=0).mixture["y"])
        estimate = vars(study.status().hypotheses["model"].parameters["a"])
        found += misses(prediction, truth) + misses(estimate, N(2 / 2.25, np.sqrt(variance)))
        assert prediction["high_error"] < 0.02 * truth.std()
    assert np.median(np.abs(found)) < 1.2
    assert np.abs(found).max() < 5


def test_a_prediction_over_a_skewed_nuisance_is_printed_as_far_as_it_holds():
    study = Study(
        factors={"x": [0]},
        nuisance={"u": {"prior": "normal(0, 1.6)", "per": "run"}},
        predict={"y": "lognormal(3 + u, 1.2)"},
        data=[],
    )
    words = str(study.predict(x=0)).replace(")", " ").split()
    truth = stats.lognorm(2, scale=np.exp(3)).ppf([0.025, 0.975])
    low, high = words[words.index("range") + 1 :][0:3:2]
    assert float(low) == pytest.approx(truth[0], abs=10.0 ** -len(low.partition(".")[2]))
    assert float(high) == pytest.approx(truth[1], rel=0.03)
    assert high.endswith("0")
