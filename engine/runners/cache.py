"""The forkable cache: chains of frozen segments, and pools that let forks read them once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import pad

from .attention import Products, Rule

_SHORTEST_COMMON = 64
_WASTEFUL = 0.7
"""With no more than this share of a pool in use, building it again will pay."""


@dataclass(eq=False)
class Segment:
    """Keys and values of consecutive tokens, for each attention call of a pass."""

    start: int
    length: int
    keys: list[Tensor] = field(default_factory=list)
    """Each [key heads, size, tokens]."""
    values: list[Tensor] = field(default_factory=list)
    """Each [key heads, tokens, size]."""


@dataclass(frozen=True)
class Chain:
    """A text's cache. Forking copies the tuple and none of the tensors."""

    segments: tuple[Segment, ...]
    prompt: Segment | None = None
    """The segment after which decoding began, once it has."""

    @property
    def length(self) -> int:
        return self.segments[-1].start + self.segments[-1].length

    @property
    def family(self) -> Segment:
        """Chains of one family share their whole prompt, and often more."""
        return self.prompt or self.segments[-1]


class Pool:
    """The segments behind a cohort's rows, stored once for each group of rows.

    The query heads of a group's rows that share a key head meet it in one product. A mask hides
    padding, and segments that belong only to other rows of the group.
    """

    def __init__(self, rows: Sequence[Sequence[Segment]], groups: Sequence[object]) -> None:
        contents: dict[object, dict[Segment, None]] = {}
        for segments, group in zip(rows, groups, strict=True):
            contents.setdefault(group, {}).update(dict.fromkeys(segments))
        numbers = {group: number for number, group in enumerate(contents)}
        self._groups = [numbers[group] for group in groups]
        self._count = len(contents)
        # A round width keeps the shapes few, and the CPU compiles a kernel for each shape.
        longest = max(sum(segment.length for segment in held) for held in contents.values())
        self.width = -(-longest // 16) * 16
        self._positions = torch.full((len(rows), 1, self.width), -1)
        for row, (segments, group) in enumerate(zip(rows, groups, strict=True)):
            own, at = set(segments), 0
            for segment in contents[group]:
                if segment in own:
                    span = torch.arange(segment.start, segment.start + segment.length)
                    self._positions[row, 0, at : at + segment.length] = span
                at += segment.length
        calls = range(len(next(segment for held in contents.values() for segment in held).keys))
        held = list(contents.values())
        self._keys = [self._pack([[s.keys[c] for s in h] for h in held], 2) for c in calls]
        self._values = [self._pack([[s.values[c] for s in h] for h in held], 1) for c in calls]
        self._routes: dict[tuple[int, int, torch.device], tuple[Tensor, Tensor]] = {}
        self._masks: dict[tuple[int | None, torch.device], Tensor] = {}

    @property
    def used(self) -> float:
        """The share of its groups that still have rows."""
        return len(set(self._groups)) / self._count

    def keep(self, rows: Sequence[int]) -> None:
        self._groups = [self._groups[row] for row in rows]
        self._positions = self._positions[list(rows)]
        self._routes, self._masks = {}, {}

    def advance(self) -> None:
        """Forget the masks that move with the rows."""
        self._masks = {key: mask for key, mask in self._masks.items() if key[0] is None}

    def scores(self, call: int, query: Tensor, rule: Rule, at: Tensor, product: Products) -> Tensor:
        """[rows, heads, width] for queries [rows, heads, size] at the positions `at`."""
        key = (rule.window, query.device)
        if key not in self._masks:
            first = (at - rule.window + 1).clamp(min=0).view(-1, 1, 1) if rule.window else 0
            self._masks[key] = torch.where(self._positions < first, -math.inf, 0).to(query)
        return rule.cap(self._apply(query, self._keys[call], product)).add_(self._masks[key])

    def mix(self, call: int, weights: Tensor, product: Products) -> Tensor:
        return self._apply(weights, self._values[call], product)

    def _apply(self, rows: Tensor, table: Tensor, product: Products) -> Tensor:
        count, heads, width = rows.shape
        groups, key_heads = table.shape[:2]
        there, back = self._route(heads, key_heads, rows.device)
        folded = rows.reshape(-1, width).index_select(0, there).view(groups * key_heads, -1, width)
        return product(folded, table).flatten(0, 1).index_select(0, back).view(count, heads, -1)

    def _route(self, heads: int, key_heads: int, device: torch.device) -> tuple[Tensor, Tensor]:
        """Indices from [rows, heads] to [groups, key heads, seats, heads a key head], and back."""
        key = (heads, key_heads, device)
        if key not in self._routes:
            sizes, seats = [0] * self._count, []
            for group in self._groups:
                seats.append(sizes[group])
                sizes[group] += 1
            shape = (self._count, key_heads, max(sizes), heads // key_heads)
            back = torch.arange(math.prod(shape)).view(shape)[self._groups, :, seats].flatten()
            there = torch.zeros(math.prod(shape), dtype=torch.long)
            there[back] = torch.arange(len(back))
            self._routes[key] = there.to(device), back.to(device)
        return self._routes[key]

    def _pack(self, groups: list[list[Tensor]], axis: int) -> Tensor:
        example = next(piece for pieces in groups for piece in pieces)
        shape = list(example.shape)
        shape[axis] = self.width
        packed = example.new_zeros(len(groups), *shape)
        for table, pieces in zip(packed, groups, strict=True):
            if pieces:
                joined = pieces[0] if len(pieces) == 1 else torch.cat(pieces, axis)
                table.narrow(axis, 0, joined.shape[axis]).copy_(joined)
        return packed


def _pools(chains: Sequence[Chain]) -> list[Pool]:
    """One pool by family, and another for a long start that several families share."""
    families = [chain.family for chain in chains]
    columns = zip(*(chain.segments for chain in chains), strict=False)
    common = [column[0] for column in columns if len(set(column)) == 1]
    if len(set(families)) == 1 or sum(segment.length for segment in common) < _SHORTEST_COMMON:
        return [Pool([chain.segments for chain in chains], families)]
    return [
        Pool([common] * len(chains), [None] * len(chains)),
        Pool([chain.segments[len(common) :] for chain in chains], families),
    ]


def _fill_gaps(slots: list[int]) -> list[int]:
    """These slots in the order that moves the fewest: the last ones take the empty places."""
    present, spare = set(slots), list(slots)
    return [slot if slot in present else spare.pop() for slot in range(len(slots))]


class Cohort:
    """Rows that started together, so that each has written as many tokens as the others.

    Rows that have read the same tokens share a slot, and go through the model as one.
    """

    def __init__(self, chains: Sequence[Chain]) -> None:
        numbers: dict[Chain, int] = {}
        self.slots = [numbers.setdefault(chain, len(numbers)) for chain in chains]
        """Each row's."""
        self._chains = list(numbers)
        """Each slot's."""
        self._pools = _pools(self._chains)
        self._written = 0
        self._keys: list[Tensor] = []
        """For each call, [rows, key heads, size, capacity]. The slots come first."""
        self._values: list[Tensor] = []
        self._product = Products()
        self._at = torch.empty(0)

    def advance(self, tokens: Sequence[int]) -> tuple[list[int], list[int]]:
        """Make ready for a token a row. This gives each slot's token, and its position."""
        texts = list(zip(self.slots, tokens, strict=True))
        staying = dict(reversed(texts))
        parting = [text for text in dict.fromkeys(texts) if text[1] != staying[text[0]]]
        distinct = [*sorted(staying.items()), *parting]
        if parting:
            self._arrange([slot for slot, _ in distinct])
            self.slots = [distinct.index(text) for text in texts]
        positions = [chain.length + self._written for chain in self._chains]
        self._at = torch.tensor(positions)
        self._written += 1
        self._product = Products()
        for pool in self._pools:
            pool.advance()
        return [token for _, token in distinct], positions

    def attend(self, call: int, query: Tensor, key: Tensor, value: Tensor, rule: Rule) -> Tensor:
        rows, heads, size = query.shape
        written, product = self._written, self._product
        keys, values = self._store(call, key, value)
        query = (query * rule.scale).contiguous()
        count = rows * key.shape[1]
        own = product(query.view(count, -1, size), keys).view(rows, heads, -1)
        own = rule.cap(own[..., :written])
        if rule.window and written > rule.window:
            own[..., : -rule.window] = -math.inf
        scores = [pool.scores(call, query, rule, self._at, product) for pool in self._pools]
        weights = rule.softmax(torch.cat([*scores, own], -1))
        *shared, own = weights.split_with_sizes([*(p.width for p in self._pools), written], -1)
        output = product(own.reshape(count, -1, written), values).view(rows, heads, -1)
        for pool, part in zip(self._pools, shared, strict=True):
            output += pool.mix(call, part, product)
        return output

    def snapshot(self, row: int) -> Chain:
        slot = self.slots[row]
        chain, written = self._chains[slot], self._written
        if not written:
            return chain
        keys = [keys[slot, :, :, :written].clone() for keys in self._keys]
        values = [values[slot, :, :written].clone() for values in self._values]
        return Chain((*chain.segments, Segment(chain.length, written, keys, values)), chain.family)

    def keep(self, rows: Sequence[int]) -> None:
        order = _fill_gaps(sorted({self.slots[row] for row in rows}))
        self._arrange(order)
        self.slots = [order.index(self.slots[row]) for row in rows]
        for tensors in (self._keys, self._values):
            tensors[:] = [tensor[: len(rows)] for tensor in tensors]
        if any(pool.used <= _WASTEFUL for pool in self._pools):
            self._pool_again()

    def compact(self) -> None:
        for tensors in (self._keys, self._values):
            for call, tensor in enumerate(tensors):
                if tensor.nbytes < tensor.untyped_storage().nbytes():
                    tensors[call] = tensor.clone()
        if any(pool.used < 1 for pool in self._pools):
            self._pool_again()

    def _arrange(self, sources: Sequence[int]) -> None:
        """Fill each slot from its source. No source is itself filled from another."""
        moves = [(slot, source) for slot, source in enumerate(sources) if slot != source]
        for tensor in (*self._keys, *self._values):
            for slot, source in moves:
                tensor[slot] = tensor[source]
        self._chains = [self._chains[source] for source in sources]
        for pool in self._pools:
            pool.keep(sources)

    def _pool_again(self) -> None:
        self._pools.clear()
        self._pools = _pools(self._chains)

    def _store(self, call: int, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        place, rows = self._written - 1, len(self.slots)
        count, heads, size = key.shape
        if call == len(self._keys):
            self._keys.append(key.new_zeros(rows, heads, size, 32))
            self._values.append(value.new_zeros(rows, heads, 32, value.shape[2]))
        elif place == self._keys[call].shape[3]:
            # Room for a quarter more: the keys' spare columns are multiplied too.
            more = max(1, place // 128) * 32
            self._keys[call] = pad(self._keys[call], (0, more))
            self._values[call] = pad(self._values[call], (0, 0, 0, more))
        keys, values = self._keys[call], self._values[call]
        keys[:count, :, :, place] = key
        values[:count, :, place] = value
        return keys, values
