"""Judges' findings on disk, keyed on the judge and on what it was shown."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from ...core.files import cache_folder

_FILE = "judges-v1.sqlite"


class JudgeCache:
    """Safe to share between threads and processes. If it is unusable, judging goes on without."""

    def __init__(self, judge: str) -> None:
        self._judge = judge
        self._broken = False

    def key(self, shown: object) -> str:
        return hashlib.sha256(json.dumps([self._judge, shown]).encode()).hexdigest()

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        found = {}
        with self._guard(), self._connect() as db:
            for key in keys:
                if row := db.execute("SELECT value FROM findings WHERE key = ?", (key,)).fetchone():
                    found[key] = json.loads(row[0])
        return found

    def put(self, values: Mapping[str, Any]) -> None:
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        with self._guard(), self._connect() as db, db:
            db.executemany("INSERT OR REPLACE INTO findings VALUES (?, ?)", rows)

    def _connect(self) -> closing[sqlite3.Connection]:
        db = None
        if not self._broken:
            with self._guard():
                cache_folder().mkdir(parents=True, exist_ok=True)
                db = _with_table(sqlite3.connect(cache_folder() / _FILE, timeout=60))
        return closing(db or _with_table(sqlite3.connect(":memory:")))

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._broken = True
            logging.getLogger("cotaudit").warning(
                f"Judging without the cache in {cache_folder()}: {error}."
            )


def _with_table(db: sqlite3.Connection) -> sqlite3.Connection:
    db.execute("CREATE TABLE IF NOT EXISTS findings (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
    return db
