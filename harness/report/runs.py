"""The runs that some files hold, each with a name that tells it from the others."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.records import Trace
from ...scorers.stats.summary import model_id, system_name
from .merging import Entry, Pool, pool_traces
from .packing import Packed, Packer
from .paths import hiding, paths_in


@dataclass(frozen=True, eq=False)
class Run:
    """One model and method, with at most one set of answers to each task."""

    name: str
    model: str
    sources: Sequence[str]
    settings: str
    entries: Sequence[Entry]
    warnings: Sequence[str]

    @property
    def traces(self) -> Iterator[Trace]:
        """Whole, and so one at a time."""
        return (entry.whole().trace for entry in self.entries)

    @property
    def caption(self) -> str:
        """What an export says of where its figures come from."""
        model = f"model {self.model or 'not recorded'}"
        about = filter(None, (model, self.settings, f"from {', '.join(self.sources)}"))
        return f"Run {self.name}: {'; '.join(about)}."

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(entry.trace.task for entry in self.entries))


def gather_runs(sources: Iterable[tuple[str, Iterable[tuple[Trace, str]]]]) -> list[Run]:
    pools = pool_traces(_packed(sources))
    times = Counter((pool.first.model, pool.first.task) for pool in pools)
    rerun = {model for (model, _), count in times.items() if count > 1 or not model}
    groups: list[list[Pool]] = []
    for pool in pools:
        fitting = [
            group
            for group in groups
            if group[0].first.model == pool.first.model
            and all(other.first.task != pool.first.task for other in group)
            and (pool.first.model not in rerun or set(_sources([pool])) & set(_sources(group)))
        ]
        if fitting:
            max(fitting, key=lambda g: g[0].first.settings == pool.first.settings).append(pool)
        else:
            groups.append([pool])
    return [_run(name, group) for name, group in zip(_names(groups), groups, strict=True)]


def _packed(
    sources: Iterable[tuple[str, Iterable[tuple[Trace, str]]]],
) -> list[tuple[str, list[Packed]]]:
    paths: set[str] = set()
    packer = Packer()

    def pack(trace: Trace, place: str) -> Packed:
        paths.update(paths_in(trace))
        return packer.pack(trace, place)

    read = [(name, [pack(*found) for found in own]) for name, own in sources]
    hide = hiding(paths)
    return [(name, [row.changed(hide) for row in rows] if paths else rows) for name, rows in read]


def _run(name: str, pools: Sequence[Pool]) -> Run:
    entries: list[Entry] = []
    warnings: list[str] = []
    for pool in pools:
        merged, disputes = pool.merged()
        entries += merged
        warnings += (f"{name}: {dispute}" for dispute in disputes)
    settings = ", ".join(dict.fromkeys(t for pool in pools for t in _described(pool).values()))
    return Run(name, pools[0].first.model, _sources(pools), settings, entries, warnings)


def _sources(pools: Sequence[Pool]) -> list[str]:
    pieces = sorted((piece for pool in pools for piece in pool.pieces), key=lambda p: p.order)
    return list(dict.fromkeys(piece.source for piece in pieces))


def _described(pool: Pool) -> dict[str, str]:
    """Each setting as it was in force, by its name."""
    used = [trace.provenance.sampling or {} for piece in pool.pieces for trace in piece.traces]
    return {
        name: f"{name}={_setting(asked, [own.get(name, asked) for own in used])}"
        for name, asked in pool.first.settings.items()
        if asked != []
    }


def _setting(asked: object, used: Sequence[Any]) -> str:
    if all(value == asked for value in used):
        return _brief(asked)
    values = sorted(set(map(_brief, used)))
    if len(values) > 1 and all(isinstance(value, int | float) for value in used):
        values = [f"{min(used)} to {max(used)}"]
    return f"{' or '.join(values)} ({_brief(asked)} asked)"


def _brief(value: object) -> str:
    if value is None:
        return "the server's own"
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    if isinstance(value, dict):
        # Such as a probe's description, whose start is the same for all probes.
        return f"#{zlib.crc32(text.encode()):08x}"
    return text if len(text) <= 24 else f"{text[:16]}…"


def _names(groups: Sequence[Sequence[Pool]]) -> list[str]:
    """The shortest form that no other run has: model, then settings or file, then a number.

    An address names a run, so the order of the files has no say.
    """
    forms = [_forms(group, groups) for group in groups]
    names = []
    for place, own in enumerate(forms, 1):
        number = sum(other[-1] == own[-1] for other in forms[:place])
        unique = (n for i, n in enumerate(own) if n and sum(f[i] == n for f in forms) == 1)
        names.append(next(unique, f"{own[-1]} #{number}"))
    return [f"{n} #{i}" if names.count(n) > 1 else n for i, n in enumerate(names, 1)]


def _forms(group: Sequence[Pool], groups: Sequence[Sequence[Pool]]) -> list[str]:
    first = group[0].first
    source = min(_sources(group))
    if not first.model:
        return ["", "", "", "", source]
    trace = first.traces[0]
    stem = model_id(trace).rstrip("/").rpartition("/")[2] or model_id(trace)
    record = trace.provenance
    full = system_name(stem, record)
    if search := record.search:
        record = record.but(search=search.brief())
    short = system_name(stem, record)
    twins = [other[0].first.settings for other in groups if other[0].first.model == first.model]
    own = [
        text
        for name, text in _described(group[0]).items()
        if any(name not in twin or twin[name] != first.settings[name] for twin in twins)
    ]
    differing = f"{short}, {', '.join(own)}" if own else ""
    return [short, full, first.model, differing, f"{short}, {source}"]
