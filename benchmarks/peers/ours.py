"""infoyield's side of each workload."""

import resource
import time

import numpy as np
from timing import BYTES_PER_RSS_UNIT

import infoyield
from infoyield.model.runs import Runs
from infoyield.planning.question import Question
from infoyield.planning.worth import worth, worth_of_each
from peers.dosing import DOSINGS, rmse
from peers.grids import ADAPTIVES, TRIALS, binomial_table, fastest, table_error

CARES = [2.0**power for power in range(-8, 1)]


def adaptive(name, quick):
    workload = ADAPTIVES[name]
    seconds, history = min(
        (_session(workload) for _ in range(1 if quick else 3)), key=lambda pair: pair[0]
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * BYTES_PER_RSS_UNIT / 1e6
    matrix = np.random.default_rng(0).random((200, 50_000), dtype=np.float32)
    vector = matrix[0].copy()
    product = fastest(3, lambda: [matrix @ vector for _ in range(TRIALS)])[1] / TRIALS
    found = {"seconds": seconds, "error": workload.regret(history), "setting": f"{TRIALS} trials"}
    return found | {"megabytes": peak, "product": product}


def table(name, quick):
    weights, likelihood = binomial_table()
    bits, seconds = fastest(2 if quick else 7, infoyield.expected_information, weights, likelihood)
    return {"seconds": seconds, "error": table_error(bits, weights, likelihood), "setting": "exact"}


def dosing(name, quick):
    """The least care that is accurate enough, over several sets of random numbers."""
    from peers.references import true_bits  # its SciPy must not count in a live session's memory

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

    def trial(care, repeats, plans):
        passes = []
        for seed in range(repeats):
            passes.append(score(care, seed, plans))
            error = rmse([bits for _, bits in passes], truth)
            if error**2 * len(passes) > workload.rmse**2 * repeats:
                break
        setting = f"care 1/{1 / care:g}" if care < 1 else "care 1"
        setting += f"; scaled from {plans} plans" if plans < len(truth) else ""
        return {"seconds": min(pair[0] for pair in passes), "error": error, "setting": setting}

    score(1, 0, 2)
    repeats = 9 if single else 1 if quick else 2
    for care in CARES:
        if (least := trial(care, repeats, len(truth)))["error"] <= workload.rmse:
            break
    plans = len(truth) if single else 10
    default = least if care == 1 else trial(1, repeats if single else 1, plans)
    return least | {"default": default}


def _session(workload):
    live, trials = infoyield.Study(**workload.study()).live(journal=None), []

    def ask():
        trials.append(live.ask())
        return trials[-1].settings

    return workload.session(ask, lambda answer: live.tell(trials[-1], response=answer), TRIALS)


def _runs(times):
    return Runs(np.ones(len(times), dtype=np.int64), {"time": times})
