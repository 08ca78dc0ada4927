"""infoyield's side of each workload."""

import time

import numpy as np

import infoyield
from infoyield.model.runs import Runs
from infoyield.planning.question import Question
from infoyield.planning.worth import worth, worth_of_each
from peers.dosing import DOSINGS, rmse
from peers.references import true_bits

CARES = [2.0**power for power in range(-8, 1)]


def dosing(name, quick):
    """The least care that is accurate enough, over several sets of random numbers."""
    workload, truth = DOSINGS[name], true_bits(name)
    belief = infoyield.Study(**workload.study()).belief
    single = workload.times.shape[1] == 1

    def score(care, seed, plans):
        began = time.process_time()
        question = Question.of(belief, "everything").afresh(str(seed))
        if single:
            found = worth_of_each(question, _runs(workload.times[:plans, 0]), (), care)
        else:
            found = [worth(question, _runs(times), (), care) for times in workload.times[:plans]]
        return (time.process_time() - began) * len(truth) / plans, [e.value for e in found]

    def trial(care, repeats, plans=len(truth)):
        passes = []
        for seed in range(repeats):
            passes.append(score(care, seed, plans))
            error = rmse([bits for _, bits in passes], truth)
            if error**2 * len(passes) > workload.rmse**2 * repeats:
                break
        return {"seconds": min(seconds for seconds, _ in passes), "error": error}

    score(1, 0, 2)
    repeats = 9 if single else 1 if quick else 2
    for care in CARES:
        if (least := trial(care, repeats))["error"] <= workload.rmse:
            break
    plans = len(truth) if single else 10
    default = least if care == 1 else trial(1, repeats if single else 1, plans)
    return least | {"setting": f"care {f'1/{1 / care:g}' if care < 1 else 1}", "default": default}


def _runs(times):
    return Runs(np.ones(len(times), dtype=np.int64), {"time": times})
