"""A study is a snapshot: it does its costly work once, and threads may share it."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest

from infoyield import Study
from infoyield.caching import once
from infoyield.checking.verdict import check
from infoyield.commands import state

THREADS = 6
KEYS = {
    "factors": {"x": [0, 1, 2]},
    "parameters": {"slope": "normal(0, 1)"},
    "hypotheses": {
        "line": {"predict": {"y": "normal(slope * x, 1)"}},
        "flat": {"predict": {"y": "normal(0, 1)"}},
    },
}
DATA = {"x": [0, 1, 2, 2], "y": [0.1, 0.4, 1.3, 0.2]}
QUESTIONS = [
    lambda study: study.status(),
    lambda study: study.plan(top=2),
    lambda study: study.score([{"plan": "mine", "x": 2}]),
    lambda study: study.predict(x=1),
    lambda study: study.curve(x=1, replicates=2),
    lambda study: study.test("slope == 0"),
]


@pytest.fixture
def calls(monkeypatch):
    """The names of the costly steps, as they are taken."""
    made = []
    for name in ("fit_belief", "check"):

        def counted(*arguments, name=name, work=getattr(state, name)):  # noqa: B008
            made.append(name)
            return work(*arguments)

        monkeypatch.setattr(state, name, counted)
    return made


def together(tasks):
    """Start them all at the same moment, and switch between them often."""
    start, usual = Barrier(len(tasks)), sys.getswitchinterval()

    def run(task):
        start.wait()
        return task()

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(tasks)) as pool:
            return list(pool.map(run, tasks))
    finally:
        sys.setswitchinterval(usual)


def test_threads_share_one_belief_and_one_fit_check_and_get_the_answers_of_one_thread(calls):
    shared = Study(**KEYS, data=DATA)
    assert calls == []
    found = together([lambda ask=ask: ask(shared).to_json() for ask in QUESTIONS * 2])
    assert calls == ["fit_belief", "check"]
    assert found == [ask(Study(**KEYS, data=DATA)).to_json() for ask in QUESTIONS] * 2


def test_runs_recorded_at_the_same_time_are_all_seen_afterwards(calls, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Study(**KEYS, data=DATA)
    before = study.belief
    ids = together([lambda y=y: study.record(x=1, y=y / 10) for y in range(THREADS)])
    assert len(set(ids)) == THREADS
    assert study.status().rows == study.plan(top=1).fit.runs == 4 + THREADS
    assert before.runs.total == 4
    assert calls == ["fit_belief", "fit_belief", "check"]


def test_an_answer_under_way_keeps_the_runs_that_it_started_with(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study, usual = Study(**KEYS, data=DATA), check

    def interrupted(belief):
        monkeypatch.setattr(state, "check", usual)
        study.record(x=1, y=0.5)
        return usual(belief)

    monkeypatch.setattr(state, "check", interrupted)
    report = study.report()
    assert report.status.rows == report.plan.fit.runs == 4
    assert study.status().rows == 5


def test_a_study_can_be_pickled_with_its_work_done(calls):
    study = Study(**KEYS, data=DATA)
    status = study.status()
    assert pickle.loads(pickle.dumps(study)).status() == status
    assert calls == ["fit_belief", "check"]


class Lazy:
    def __init__(self, work):
        self.work = work

    @once
    def value(self):
        return self.work()


def test_one_object_does_not_wait_for_another():
    begun, done = Event(), Event()
    slow = Lazy(lambda: begun.set() or done.wait(30))
    quick = Lazy(done.set)
    assert together([lambda: slow.value, lambda: begun.wait(30) and quick.value]) == [True, None]


def test_a_failure_is_not_remembered():
    divisors = [2, 0]
    lazy = Lazy(lambda: 1 / divisors.pop())
    with pytest.raises(ZeroDivisionError):
        _ = lazy.value
    assert lazy.value == lazy.value == 0.5
