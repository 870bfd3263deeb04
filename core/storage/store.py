"""JSON values by key, in a SQLite file that a kill or a full disk leaves whole."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, Literal

FAULTS = (OSError, sqlite3.Error)
"""What a store may raise."""


def digest(*parts: object) -> str:
    """A key for JSON values and records."""
    return hashlib.sha256(to_json(parts).encode()).hexdigest()


def _plain(value: object) -> object:
    if is_dataclass(value):
        return vars(value)
    return dict(value) if isinstance(value, Mapping) else repr(value)


to_json = json.JSONEncoder(default=_plain).encode


class Store:
    """One connection, for one thread at a time.

    Processes take turns at a `shared` file. One that is opened to `create` or `adopt` it is locked
    until it is closed or its process dies, and opening it meanwhile fails.
    """

    def __init__(
        self, path: Path, table: str, mode: Literal["shared", "create", "adopt"] = "shared"
    ) -> None:
        self.path, self._table = path, table
        path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode={'rw' if mode == 'adopt' else 'rwc'}",
            timeout=60 if mode == "shared" else 0.2,
            check_same_thread=False,
            uri=True,
        )
        try:
            if mode != "shared":
                # Held exclusively, the log needs no shared memory, which network disks lack.
                for setting in ("locking_mode=EXCLUSIVE", "synchronous=NORMAL", "journal_mode=WAL"):
                    self._db.execute(f"PRAGMA {setting}")
            self._db.execute(
                f"CREATE TABLE IF NOT EXISTS {table} (key TEXT PRIMARY KEY, value TEXT NOT NULL)"
            )
        except BaseException:
            self._db.close()
            raise

    def find(self, keys: Iterable[str]) -> Iterator[tuple[str, int, Any]]:
        """The key, row number and value of each that is stored. Later rows have higher numbers."""
        query = f"SELECT rowid, value FROM {self._table} WHERE key = ?"
        for key in keys:
            if row := self._db.execute(query, (key,)).fetchone():
                yield key, row[0], json.loads(row[1])

    def put(self, values: Mapping[str, Any], remove: Iterable[str] = ()) -> None:
        """Store `values` and remove other keys: all of it, or none."""
        rows = [(key, to_json(value)) for key, value in values.items()]
        with self._db:
            self._db.executemany(f"INSERT OR REPLACE INTO {self._table} VALUES (?, ?)", rows)
            self._db.executemany(f"DELETE FROM {self._table} WHERE key = ?", zip(remove))

    def rows(self) -> Iterator[int]:
        return (row for (row,) in self._db.execute(f"SELECT rowid FROM {self._table}"))

    def remove_rows(self, rows: Iterable[int]) -> None:
        with self._db:
            self._db.executemany(f"DELETE FROM {self._table} WHERE rowid = ?", zip(rows))

    def close(self) -> None:
        self._db.close()

    def destroy(self) -> None:
        """Delete the file while it is still locked, where the system allows that."""
        try:
            self.path.unlink(missing_ok=True)
        except PermissionError:
            self.close()
            self.path.unlink(missing_ok=True)
        finally:
            self.close()
        self.path.with_name(f"{self.path.name}-wal").unlink(missing_ok=True)
