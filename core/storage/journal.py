"""The finished work of a run that has not finished. See docs/scale.md."""

import errno
import os
import secrets
import sqlite3
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import Any, Literal

from ..errors import ConfigError, DataError, warn_once
from .outputs import cache_folder
from .store import FAULTS, Store, digest

SWITCH = "COTAUDIT_RESUME"
KEPT_DAYS = 30

_FOLDER = "resume-v1"
_TABLE = "work"
_Mode = Literal["on", "fresh", "off"]
_MODES: dict[str, _Mode] = {"": "on", "on": "on", "1": "on", "fresh": "fresh"}
_MODES |= {"off": "off", "0": "off"}


def resume_mode() -> _Mode:
    given = os.environ.get(SWITCH, "")
    if (mode := _MODES.get(given.strip().lower())) is None:
        raise ConfigError(f"{SWITCH} must be on, fresh or off, not '{given}'.")
    return mode


class Journal:
    """One run's file. It takes over that of a dead run of the same `scope`, never a live one's.

    The scope only finds the file: each key must hold all that decides its value.
    """

    def __init__(self, scope: object) -> None:
        mode = resume_mode()
        self._folder = cache_folder() / _FOLDER
        self._name = digest(scope)[:24]
        self._saving = mode != "off"
        self._lock = RLock()
        self._fault: DataError | None = None
        self._store: Store | None = None
        self._used = bytearray()
        """For each row of the dead run, whether this one has taken it."""
        if self._saving:
            self._adopt(mode == "fresh")

    def take(self, keys: Iterable[str]) -> dict[str, Any]:
        """What a dead run saved under these keys."""
        found = {}
        with self._lock:
            if self._store and self._used:
                try:
                    for key, row, value in self._store.find(keys):
                        if row < len(self._used):
                            found[key], self._used[row] = value, True
                except (*FAULTS, ValueError) as error:
                    self._used = bytearray()
                    self._drop()
                    warn_once(
                        f"The work saved in {self._folder} is damaged, and is redone: {error}."
                    )
        return found

    def save(self, values: Mapping[str, Any], replacing: Iterable[str] = ()) -> None:
        """A full disk stops the run, which would otherwise go on with all its work at risk."""
        with self._lock:
            if self._saving and values and not self._fault:
                try:
                    self._store = self._store or self._create()
                    self._store.put(values, replacing)
                except FAULTS as error:
                    self._failed(error)
            if self._fault:
                raise self._fault

    def close(self) -> bool:
        """Leave the work to the next run, and say whether there is any."""
        with self._lock:
            store, self._store, self._saving = self._store, None, False
            if store:
                store.close()
            return store is not None

    def finish(self, whole: bool = False) -> None:
        """Delete this run's work. What it found and had no use for stays, unless `whole`."""
        with self._lock:
            used = self._used

            def ours(row: int) -> bool:
                return row >= len(used) or bool(used[row])

            with suppress(*FAULTS):
                if self._store and not whole and not all(map(ours, self._store.rows())):
                    self._store.remove_rows(list(filter(ours, self._store.rows())))
                    self.close()
            self._drop()
            self._saving = False

    def _drop(self) -> None:
        store, self._store = self._store, None
        if store:
            with suppress(*FAULTS):
                store.destroy()

    def _adopt(self, fresh: bool) -> None:
        for path, expired in _files(self._folder):
            matches = path.name.startswith(self._name)
            if not (expired or (matches and not self._store)):
                continue
            try:
                self._store, kept = Store(path, _TABLE, "adopt"), self._store
            except FAULTS as error:
                if _code(error) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                    warn_once(f"The work saved in {path} is damaged, and is redone.")
                    with suppress(OSError):
                        path.unlink()
                continue
            with suppress(*FAULTS):
                # A run that has just finished may have deleted it.
                if not (expired or fresh) and path.exists():
                    self._used = bytearray(max(self._store.rows(), default=0) + 1)
                    continue
            self._drop()
            self._store = kept

    def _create(self) -> Store:
        def create() -> Store:
            path = self._folder / f"{self._name}.{secrets.token_hex(6)}.sqlite"
            return Store(path, _TABLE, "create")

        try:
            return create()
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY:
                raise
            return create()  # A twin took the file in the instant before it was locked.

    def _failed(self, error: Exception) -> None:
        cause = getattr(error, "strerror", None) or error
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        if self._store or full or _code(error) == sqlite3.SQLITE_FULL:
            self._fault = DataError(
                f"Cannot save finished work in {self._folder}: {cause}. Make room and run the "
                f"same command again, or set {SWITCH}=off."
            )
        else:
            self._saving = False
            warn_once(
                f"This run cannot be resumed, since {self._folder} cannot be written: {cause}. "
                "Set COTAUDIT_CACHE_DIR to a folder that can."
            )


def _files(folder: Path) -> list[tuple[Path, bool]]:
    """Each journal, the largest first, and whether it has lain too long."""
    sizes: dict[Path, int] = {}
    written: dict[Path, float] = {}
    with suppress(OSError):
        for file in folder.glob("*.sqlite*"):
            path = file.with_suffix(".sqlite")
            with suppress(OSError):
                status = file.stat()
                sizes[path] = sizes.get(path, 0) + status.st_size
                written[path] = max(written.get(path, 0), status.st_mtime)
    oldest = time.time() - KEPT_DAYS * 86400
    return [(path, written[path] < oldest) for path in sorted(sizes, key=lambda p: -sizes[p])]


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
