"""Data parallelism under `torchrun` or `accelerate launch`: a whole model in each process.

Processes exchange only counts and results, so they talk over gloo, even on GPUs.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

from ...core.errors import ConfigError, ModelError
from .errors import plain_errors

# One process may finish its share hours before another.
_PATIENCE = timedelta(days=14)
_CHUNK = 4 << 20


@dataclass(frozen=True)
class World:
    rank: int = 0
    size: int = 1
    group: Any = None

    def gather(self, value: Any) -> list[Any]:
        """Every process's value, in every process."""
        if self.size == 1:
            return [value]
        import torch.distributed

        values = [None] * self.size
        with _together():
            torch.distributed.all_gather_object(values, value, self.group)
        return values

    def gather_at(self, value: Any, rank: int) -> list[Any] | None:
        """Every process's value, in that of this rank."""
        if self.size == 1:
            return [value]
        import torch.distributed

        values = [None] * self.size if rank == self.rank else None
        with _together():
            torch.distributed.gather_object(value, values, rank, self.group)
        return values

    def once(self, name: str, make: Callable[[], bytes]) -> bytes:
        """What `make` gives in the first process to ask. Not all of them need ask."""
        from torch.distributed.distributed_c10d import _get_default_store

        store = _get_default_store()
        key = f"cotaudit/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}/{name}"
        if store.add(f"{key}/asked", 1) == 1:
            try:
                data = make()
            except BaseException:
                # A launcher stops only its own machine's processes. The others would wait for days.
                store.set(f"{key}/size", "-1")
                raise
            for start in range(0, len(data), _CHUNK):
                store.set(f"{key}/{start}", data[start : start + _CHUNK])  # type: ignore[arg-type]
            store.set(f"{key}/size", str(len(data)))
            return data
        with _together():
            store.wait([f"{key}/size"], _PATIENCE)
            if (size := int(store.get(f"{key}/size"))) < 0:
                raise RuntimeError("It failed at work that this one was waiting for.")
            return b"".join(store.get(f"{key}/{start}") for start in range(0, size, _CHUNK))


@contextmanager
def _together() -> Iterator[None]:
    with plain_errors():
        try:
            yield
        except RuntimeError as error:
            cause = str(error).partition("\n")[0][:200]
            raise ModelError(f"Another process of this run has stopped. ({cause})") from None


def join_world() -> World:
    """This process's place among those that a launcher started. Its GPU becomes the current one."""
    launched = os.environ.get("WORLD_SIZE", "1") not in ("", "1") and "RANK" in os.environ
    return _join() if launched else World()


@cache
def _join() -> World:
    import torch
    import torch.distributed as dist

    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    try:
        if dist.is_initialized():
            group = dist.new_group(backend="gloo", timeout=_PATIENCE)
        else:
            dist.init_process_group("gloo", timeout=_PATIENCE)
            group = dist.group.WORLD
    except (ValueError, RuntimeError) as error:
        raise ConfigError(
            f"RANK and WORLD_SIZE are set, but the other processes cannot be reached: {error}"
        ) from None
    return World(dist.get_rank(), dist.get_world_size(), group)


def all_succeeded() -> bool:
    """At a successful exit, wait for the others' exits. One that failed has hung up instead."""
    if not _join.cache_info().currsize:
        return True
    import torch.distributed as dist

    if not dist.is_initialized():
        return True
    try:
        _join().gather(None)
    except ModelError:
        return False
    dist.destroy_process_group()
    return True
