"""The memory that is left for caches, counted in tokens, and the caches that can be given up."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from ..memory import free_memory, give_back, mapped_memory
from ..text import Tokens
from .runner import Runner
from .stems import Stem

_WORKSPACE = 512 << 20
"""Bytes kept for a pass's own tensors."""
_LAST_BYTES = 64 << 20
_LOGIT_COPIES = 4

Spared = Callable[[], Collection[Stem]]


class Room:
    """A stem keeps its tokens, so one that has given up its state is simply read again."""

    def __init__(self, runner: Runner, tokens: Tokens, hidden: int) -> None:
        """Sizes are measured on a few `tokens`, since configs do not tell them all."""
        short, long = runner.read([(None, tokens[:1]), (None, tokens[:2])])
        assert short.logits is not None
        first = tensor_bytes(short.cache)
        self._token_bytes = tensor_bytes(long.cache) - first
        if not runner.cached:
            # Each pass holds the activations of whole texts.
            self._token_bytes[short.logits.device] += 16 * hidden * short.logits.itemsize
        self._devices = list(self._token_bytes or first or [short.logits.device])
        token = self._token_bytes.total()
        fixed = max(0, first.total() - token) + _LOGIT_COPIES * 4 * len(short.logits)
        self.row = fixed // max(1, token)
        """What a row takes besides its tokens: logits, and any recurrent state."""
        self.width = float("inf")
        """The most rows at once. Running out of memory lowers it, and rows that end raise it."""
        self._kept: WeakKeyDictionary[Stem, None] = WeakKeyDictionary()

    def free(self) -> int:
        """How many more tokens fit with ease. Below zero, some should go."""
        return self._tokens(lambda device: _WORKSPACE + mapped_memory(device))

    def keep(self, stems: Iterable[Stem]) -> None:
        """Note that these are in use. Those used longest ago give up their states first."""
        for stem in stems:
            self._kept.pop(stem, None)
            self._kept[stem] = None

    def drop(self, stems: Iterable[Stem]) -> None:
        for stem in stems:
            stem.state = None
        for device in self._devices:
            give_back(device)

    def make(self, wanted: float, spared: Spared) -> int:
        """Drop states until `wanted` tokens fit or only the spared are left, and give `free`."""
        return self._clear(wanted, spared, self.free)

    def insist(self, wanted: int, spared: Spared) -> None:
        """As `make`, for work that cannot wait, and so may use nearly all the memory."""
        free = self._clear(wanted, spared, lambda: self._tokens(lambda _: _LAST_BYTES))
        # CUDA raises an error of its own if it must. Elsewhere the process might be killed.
        if free < wanted and any(device.type != "cuda" for device in self._devices):
            raise MemoryError

    def _clear(self, wanted: float, spared: Spared, measure: Callable[[], int]) -> int:
        if (free := measure()) >= wanted:
            return free
        needed = spared()
        idle = deque(stem for stem in self._kept if stem.state and stem not in needed)
        leaving: list[Stem] = []
        while True:
            self.drop(leaving)
            if (free := measure()) >= wanted or not idle:
                return free
            # States share much of their caches, so this may free less than it counts on.
            leaving = []
            while free < wanted and idle:
                leaving.append(idle.popleft())
                free += leaving[-1].length + self.row

    def _tokens(self, reserve: Callable[[torch.device], int]) -> int:
        return min(
            (free_memory(device) - reserve(device)) // max(1, self._token_bytes[device])
            for device in self._devices
        )


def tensor_bytes(*caches: object) -> Counter[torch.device]:
    """The memory of all the tensors in these objects, by device."""
    sizes: dict[tuple[torch.device, int], int] = {}
    waiting, seen = list(caches), set()
    while waiting:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, nn.Module | type):
            continue
        seen.add(id(item))
        if isinstance(item, Tensor):
            storage = item.untyped_storage()
            sizes[item.device, storage.data_ptr()] = storage.nbytes()
        elif isinstance(item, list | tuple):
            waiting += item
        else:
            waiting += (item if isinstance(item, dict) else getattr(item, "__dict__", {})).values()
    total: Counter[torch.device] = Counter()
    for (device, _), size in sizes.items():
        total[device] += size
    return total
