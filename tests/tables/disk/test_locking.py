import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from infoyield import InputError, load
from infoyield.tables.disk import locking

fcntl = pytest.importorskip("fcntl")

COIN = '[factors]\nx = [1, 2]\n[parameters]\np = [0.3, 0.6]\n[predict]\ny = "bernoulli(p)"\n'


def failing(code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_writers_take_turns_on_a_drive_without_locks(tmp_path, monkeypatch, code):
    (tmp_path / "study.toml").write_text(COIN)
    (tmp_path / ".journal.csv.lock").touch()  # as in a folder copied from another drive
    monkeypatch.setattr(fcntl, "flock", failing(code))
    with ThreadPoolExecutor(3) as pool:
        ids = set(pool.map(lambda _: load(tmp_path).record(x=1, y=1), range(9)))
    assert ids == load(tmp_path).data.ids == {f"journal_r{n}" for n in range(1, 10)}


def test_a_turn_that_never_ends_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOLCK))
    monkeypatch.setattr(locking, "PATIENCE", 0.1)

    def wait():
        with locking.locked(tmp_path / "j.csv"):
            pass

    with locking.locked(tmp_path / "j.csv"), ThreadPoolExecutor(1) as pool:
        error = pool.submit(wait).exception()
    assert isinstance(error, InputError)
    assert ".j.csv.turn" in str(error)


def test_macos_is_asked_to_empty_the_drives_cache(tmp_path, monkeypatch):
    asked = []
    with (tmp_path / "file").open("wb") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        patch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
        patch.setattr(os, "fsync", lambda _: asked.append("fsync"))
        locking.sync(file)
        patch.setattr(fcntl, "fcntl", failing(errno.ENOTSUP))
        locking.sync(file)
        patch.setattr(fcntl, "fcntl", failing(errno.EIO))
        with pytest.raises(OSError, match="error"):
            locking.sync(file)
    assert asked == [51, "fsync"]
