"""Judges' findings on disk, keyed on the judge and on what it was shown."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from typing import Any

from ...core.storage.journal import resume_mode
from ...core.storage.outputs import cache_folder
from ...core.storage.store import FAULTS, Store, digest

_FILE = "judges-v1.sqlite"


class JudgeCache:
    """Safe to share between threads and processes. If it is unusable, judging goes on without."""

    def __init__(self, judge: str) -> None:
        self._judge = judge
        self._broken = False
        self._own: set[str] = set()
        """A run that was told not to resume reads only what it has found itself."""

    def key(self, shown: object) -> str:
        return digest(self._judge, shown)

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        wanted = keys if resume_mode() == "on" else self._own.intersection(keys)
        found: dict[str, Any] = {}
        self._use(lambda store: found.update((key, value) for key, _, value in store.find(wanted)))
        return found

    def put(self, values: Mapping[str, Any]) -> None:
        if resume_mode() != "on":
            self._own.update(values)
        self._use(lambda store: store.put(values))

    def _use(self, action: Callable[[Store], None]) -> None:
        if self._broken:
            return
        try:
            with closing(Store(cache_folder() / _FILE, "findings")) as store:
                action(store)
        except FAULTS as error:
            self._broken = True
            logging.getLogger("cotaudit").warning(
                f"Judging without the cache in {cache_folder()}: {error}."
            )
