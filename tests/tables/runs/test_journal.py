import contextlib
import csv
import itertools
import multiprocessing
import os
import random
import stat
import time

import pytest

from infoyield import InputError, load
from infoyield.tables.formats.writing import is_formula

STUDY = """
groups = ["bench"]
[factors]
x = [1, 2]
kind = ["a, \\"é\\"", "=1+1", "end"]
[parameters]
m = [0, 1]
[predict]
y = "normal(m*x, 1)"
"""
COIN = '[factors]\nx = [1, 2]\n[parameters]\np = [0.3, 0.6]\n[predict]\ny = "bernoulli(p)"\n'

forks = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY, encoding="utf-8")
    return tmp_path


def test_a_journal_cut_at_any_byte_gives_only_whole_rows_and_can_go_on(folder):
    path, study = folder / "journal.csv", load(folder)
    study.record(x=1, kind='a, "é"', y=0.53)
    study.record(x=2, kind="end", y=0.53)
    whole = path.read_bytes()
    ends = [at for at in range(len(whole)) if whole[:at].endswith(b",end") and whole[at] == 13]
    for cut in range(len(whole)):
        path.write_bytes(whole[:cut])
        expected = [0.53] * sum(end <= cut for end in ends)
        study = load(folder)
        assert study.data.runs.outcomes["y"].tolist() == expected
        study.record(x=1, kind="end", y=7)
        assert study.data.runs.outcomes["y"].tolist() == [*expected, 7]
        assert path.read_bytes().startswith(whole[:cut])
        is_torn = cut not in (0, 3) and not whole[:cut].endswith((b"\r", b"\n", b"_end"))
        assert cut < 4 or any("cut short" in n for n in study.data.notes) == (
            is_torn and cut not in ends
        )


def test_a_torn_row_is_not_read_when_data_finds_the_journal(folder):
    load(folder).live("data/trials.csv").tell({"x": 1, "kind": "end"}, y=1)
    with (folder / "data/trials.csv").open("a") as file:
        file.write("trials_r2,1,end,,0.5")
    data = load(folder).data
    assert data.runs.total == 1
    assert "not read: line 3" in data.notes[-1]


@pytest.mark.parametrize("level", ["=SUM(A1)", "2024-01-05", "'quoted", 'µ, "x"', "@a"])
def test_text_stays_text_and_reads_back(folder, level):
    load(folder).record(x=1.234, kind="=1+1", bench=level, y="<-0.1")
    runs = load(folder).data.runs
    assert runs.setting(0) == {"x": 1.234, "kind": "=1+1"}
    assert (runs.groups["bench"][0], runs.outcomes["y"][0], runs.sides["y"][0]) == (level, -0.1, -1)
    with (folder / "journal.csv").open(encoding="utf-8-sig") as file:
        assert not any(is_formula(cell) for row in csv.reader(file) for cell in row)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_journal_saved_by_a_spreadsheet_is_read_but_not_added_to(folder, encoding):
    text = "run;x;kind;bench;y;exclude;Journal End\nr1;1;end;µ;0,5;;End\nr2;1;end;µ;0,"
    (folder / "journal.csv").write_text(text, encoding=encoding)
    study = load(folder)
    assert study.data.runs.outcomes["y"].tolist() == [0.5]
    with pytest.raises(InputError, match="never rewritten"):
        study.record(x=1, kind="end", y=1)
    assert (folder / "journal.csv").read_text(encoding=encoding) == text


def test_a_journal_of_another_study_is_refused_untouched(folder):
    load(folder).live("trials.csv").tell({"x": 1, "kind": "end"}, y=1)
    before = (folder / "trials.csv").read_bytes()
    (folder / "study.toml").write_text(COIN)
    with pytest.raises(InputError, match=r"its headings are .*'kind'"):
        load(folder).live("trials.csv")
    assert (folder / "trials.csv").read_bytes() == before


def test_the_row_and_a_new_files_folder_are_synced(folder, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file)))
    load(folder).record(x=1, kind="end", y=1)
    assert synced[-1].st_size == (folder / "journal.csv").stat().st_size
    assert any(stat.S_ISDIR(file.st_mode) for file in synced) == (os.name == "posix")


def _append(live, first, count, report):
    for x in itertools.islice(itertools.count(first), count):
        live.tell({"x": x}, y=x % 2)
        report.send(x)


def _writer(live, first, count):
    receiver, sender = multiprocessing.Pipe(duplex=False)
    context = multiprocessing.get_context("fork")
    process = context.Process(target=_append, args=(live, first, count, sender), daemon=True)
    process.start()
    sender.close()
    return process, receiver


def _written(folder):
    runs = load(folder).data.runs
    numbers = [int(run.removeprefix("journal_r")) for run in runs.ids]
    assert numbers == sorted(set(numbers))
    assert (runs.outcomes["y"] == runs.settings["x"] % 2).all()
    return runs.settings["x"].tolist()


@forks
def test_two_processes_lose_and_mix_nothing(tmp_path):
    (tmp_path / "study.toml").write_text(COIN)
    live = load(tmp_path).live()
    for process, _ in [_writer(live, first, 100) for first in (0, 100)]:
        process.join()
    assert sorted(_written(tmp_path)) == list(range(200))


@forks
def test_a_writer_killed_at_random_loses_no_acknowledged_trial(tmp_path):
    chance = random.Random(1)
    for batch in range(10):
        (folder := tmp_path / str(batch)).mkdir()
        (folder / "study.toml").write_text(COIN)
        live, acknowledged = load(folder).live(), set()
        load(folder).live(None).tell({"x": 0}, y=0)  # so that no child has anything left to import
        for kill in range(20):
            process, receiver = _writer(live, 1000 * kill, None)
            acknowledged.add(receiver.recv())
            time.sleep(chance.uniform(0, 0.005))
            process.kill()
            process.join()
            with receiver, contextlib.suppress(EOFError):
                acknowledged.update(iter(receiver.recv, None))
        written = _written(folder)
        assert acknowledged <= set(written)
        assert len(set(written)) == len(written) <= len(acknowledged) + 20
