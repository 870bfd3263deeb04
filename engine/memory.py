"""What the machine says of its memory."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil  # type: ignore[import-untyped, unused-ignore]
import torch

_GROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")
# By controller, which version 2 leaves empty: the limit, the usage, and how statistics start.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def free_memory(device: torch.device) -> int:
    """Bytes left on a device, within a container's or a job's limit if there is one."""
    if device.type == "cuda":
        unclaimed, total = torch.cuda.mem_get_info(device)
        allowed = int(total * torch.cuda.get_per_process_memory_fraction(device))
        ours = min(allowed, unclaimed + torch.cuda.memory_reserved(device))
        return ours - torch.cuda.memory_allocated(device)
    free: int = psutil.virtual_memory().available
    if device.type == "mps":
        return min(free, torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory())
    return min([free, *_left_in_groups()])


def mapped_memory(device: torch.device) -> int:
    """Bytes of files in use, such as weights. They count as free, but would be read again."""
    return getattr(psutil.Process().memory_info(), "shared", 0) if device.type == "cpu" else 0


def give_back(device: torch.device) -> None:
    """Hand freed memory to the system, which until then counts it as used."""
    if device.type == "mps":
        torch.mps.empty_cache()
    elif device.type == "cpu":
        with suppress(OSError, AttributeError, TypeError):  # Only glibc has it.
            ctypes.CDLL(None).malloc_trim(0)


def clear_failed_pass() -> None:
    """Free what a pass that ran out of memory has left. Call it outside the error's handler."""
    gc.collect()
    torch.cuda.empty_cache()


def out_of_memory(error: BaseException) -> bool:
    signs = ("out of memory", "can't allocate memory", "not enough memory", "invalid buffer size")
    typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return typed or any(sign in str(error).lower() for sign in signs)


def _left_in_groups() -> Iterator[int]:
    """What each control group above this process still allows. Cached files can be dropped."""
    with suppress(OSError, ValueError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controller, name = line.split(":", 2)
            if controller not in _GROUP_FILES:
                continue
            limit, usage, start = _GROUP_FILES[controller]
            own = Path(name.lstrip("/"))
            for folder in (_GROUPS / controller / group for group in (own, *own.parents)):
                with suppress(OSError, ValueError, KeyError):
                    left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                    counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield left + sum(int(counts[f"{start}{a}active_file"]) for a in ("", "in"))
