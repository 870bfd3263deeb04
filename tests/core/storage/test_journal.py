import os
import resource
import sqlite3
import time

import pytest

from cotaudit.core.errors import ConfigError, DataError
from cotaudit.core.storage.journal import KEPT_DAYS, Journal
from cotaudit.core.storage.outputs import cache_folder
from cotaudit.scorers.judges.cache import JudgeCache


def files():
    return list(cache_folder().glob("resume-*/*"))


def dead(scope="run", **values):
    journal = Journal(scope)
    journal.save(values)
    journal.close()


def test_a_dead_runs_work_goes_to_one_run_of_its_scope():
    dead(a=1, b=[2])
    assert Journal("other").take("ab") == {}
    first, twin = Journal("run"), Journal("run")
    assert first.take("abc") == {"a": 1, "b": [2]}
    assert twin.take("ab") == {}
    for journal in (first, twin):
        journal.save({"c": 3})
        assert journal.take("c") == {}
    first.finish()
    twin.close()
    assert Journal("run").take("abc") == {"c": 3}


def test_finishing_deletes_only_the_work_that_was_used():
    dead(a=1, b=2)
    short = Journal("run")
    short.take("a")
    short.save({"c": 3})
    short.finish()
    whole = Journal("run")
    assert whole.take("abc") == {"b": 2}
    whole.finish()
    assert not files()


@pytest.mark.parametrize(("mode", "left"), [("fresh", {"b": 2}), ("off", {"a": 1})])
def test_the_switch(monkeypatch, mode, left):
    dead(a=1)
    cache = JudgeCache("judge")
    cache.put({"old": 1})
    monkeypatch.setenv("COTAUDIT_RESUME", mode)
    journal = Journal("run")
    assert journal.take("a") == {}
    journal.save({"b": 2})
    journal.close()
    cache.put({"new": 2})
    assert cache.get(["old", "new"]) == {"new": 2}
    monkeypatch.setenv("COTAUDIT_RESUME", "maybe")
    with pytest.raises(ConfigError, match="on, fresh or off"):
        Journal("run")
    monkeypatch.delenv("COTAUDIT_RESUME")
    assert Journal("run").take("ab") == left


def test_old_and_damaged_work_is_deleted():
    dead("abandoned", a=1)
    [old] = files()
    dead(a=1)
    [damaged] = set(files()) - {old}
    os.utime(old, (time.time() - (KEPT_DAYS + 1) * 86400,) * 2)
    damaged.write_text("not a database" * 100)
    assert Journal("run").take("a") == {}
    assert not files()


def test_a_full_disk_stops_the_run_and_keeps_what_was_saved():
    journal, limits = Journal("run"), resource.getrlimit(resource.RLIMIT_FSIZE)
    journal.save({"a": 1})
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(DataError, match="Cannot save finished work"):
            journal.save({"b": "x" * (2 << 20)})
        journal.close()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Journal("run").take("ab") == {"a": 1}


def test_a_cache_that_cannot_be_written_stops_nothing(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("COTAUDIT_CACHE_DIR", str(tmp_path / "file"))
    journal = Journal("run")
    journal.save({"a": 1})
    assert not journal.close()


def test_a_released_judge_cache_still_opens():
    key = "9cd55d31dff86255eec8acd0218ab13e9e9d5e6cc05541e7a4eb225138ba2a7d"
    with sqlite3.connect(cache_folder() / "judges-v1.sqlite") as db:
        db.execute("CREATE TABLE findings (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        db.execute("INSERT INTO findings VALUES (?, '[1]')", (key,))
    cache = JudgeCache("nli")
    assert cache.get([cache.key(("é", "b"))]) == {key: [1]}
