import numpy as np
import pytest
from studies import line, rows

from infoyield.inference.summaries import parameters


@pytest.mark.parametrize("noise", [1, 0.01])
def test_run_by_run_agrees_with_all_at_once(noise):
    rng = np.random.default_rng(0)
    xs = rng.uniform(-2, 3, 25)
    whole = line(noise, rows(x=xs, y=0.5 - xs + noise * rng.normal(size=25))).belief
    belief = line(noise).belief
    for row in range(25):
        belief = belief.updated(whole.runs[[row]])
    assert belief.log_evidences[0] == pytest.approx(whole.log_evidences[0], abs=0.04)
    stepwise, at_once = (parameters(own, 0)["b"] for own in (belief, whole))
    assert stepwise.mean == pytest.approx(at_once.mean, abs=0.06 * at_once.sd)
