"""Finding the same traces in several files, and joining what each file knows of them."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ...core.records import Trace
from ...scorers.summary import model_of
from .stages import FIELDS, Fields, fields_of

_SETTINGS = ("revision", "sampling", "task_version", "shots", "system")

Key = tuple[str, str, int]
"""`id` or `text`, its value, and the sample's number."""


@dataclass(frozen=True)
class Entry:
    trace: Trace
    place: str
    detections: tuple[Fields, ...]
    """The fields of each pass of `cotaudit detect` over it."""


@dataclass(eq=False)
class Piece:
    """What one source holds of one model's answers to one task, under the same settings."""

    source: str
    order: int
    model: str
    task: str
    settings: dict[str, Any]
    rows: dict[Key, list[tuple[Trace, str]]] = field(default_factory=dict)
    """A trace is there more than once if files were joined end to end."""

    @property
    def graded(self) -> bool:
        return any(trace.verdict for copies in self.rows.values() for trace, _ in copies)


@dataclass(frozen=True, eq=False)
class _Copy:
    trace: Trace
    place: str
    piece: Piece


class Pool:
    """The pieces that are one model's single run of one task."""

    def __init__(self, piece: Piece) -> None:
        self.first = piece
        self.pieces: list[Piece] = []
        self._graded = piece.graded
        self._copies: list[list[_Copy]] = []
        self._named: dict[Key, list[_Copy]] = {}
        self.add(piece)

    def shared(self, piece: Piece) -> int | None:
        """How many of its traces are here already, or None if it is of another run."""
        first = self.first
        if (piece.model, piece.settings) != (first.model, first.settings):
            return None
        # Until rows are graded, their task is unknown or a guess from their ids.
        if piece.task != first.task and self._graded and piece.graded:
            return None
        same = [
            _same_reply(self._named[key][0].trace, copies[0][0])
            for key, copies in piece.rows.items()
            if key in self._named
        ]
        # With nothing shared, only a recorded model and settings show parts of one run.
        parts = bool(piece.model and piece.settings) and piece.task == first.task
        return len(same) if all(same) and (same or parts) else None

    def add(self, piece: Piece) -> None:
        self.pieces.append(piece)
        for key, rows in piece.rows.items():
            if key not in self._named:
                self._named[key] = []
                self._copies.append(self._named[key])
            self._named[key] += (_Copy(trace, place, piece) for trace, place in rows)
        for key, rows in piece.rows.items():
            for alias in _keys(rows[0][0]):
                self._named.setdefault(alias, self._named[key])

    def merged(self) -> tuple[list[Entry], list[str]]:
        """Each trace once, and what the files disagree on."""
        readers: dict[str, Callable[[Trace], Any]] = {
            "verdicts": lambda trace: trace.verdict,
            **{stage: partial(fields_of, stage=stage) for stage in FIELDS},
        }
        covered = Counter(
            (stage, copy.piece)
            for copies in self._copies
            for copy in copies
            for stage, read in readers.items()
            if read(copy.trace)
        )
        differing: Counter[tuple[str, str]] = Counter()
        entries = []
        for copies in self._copies:
            found: dict[str, list[_Copy]] = {}
            for stage, read in readers.items():
                having = [copy for copy in copies if read(copy.trace)]
                # The fullest file wins, so that a table mixes two judges' work only to fill gaps.
                ranked = sorted(having, key=lambda c: (covered[stage, c.piece], c.piece.order))
                if ranked:
                    found[stage] = ranked
                    if any(read(c.trace) != read(ranked[-1].trace) for c in ranked[:-1]):
                        differing[stage, ranked[-1].piece.source] += 1
            entries.append(_joined(copies, found))
        return entries, [
            f"the files give different {stage} for {count:,} of the same traces. "
            f"Those of {source} are shown."
            for (stage, source), count in differing.items()
            if stage != "scores" or self._rescored(entries)
        ]

    def _rescored(self, entries: Sequence[Entry]) -> bool:
        return any(
            len({json.dumps(c.trace.extra["scores"]) for c in copies if _scored(c)})
            > len(entry.detections)
            for copies, entry in zip(self._copies, entries, strict=True)
        )


def pool_traces(sources: Iterable[tuple[str, Iterable[tuple[Trace, str]]]]) -> list[Pool]:
    """Sort the traces of named sources into runs of one task, in the order they first appear."""
    pieces: list[Piece] = []
    for source, traces in sources:
        pieces += _split(source, traces, len(pieces))
    pools: list[Pool] = []
    # Whole runs go first, so that parts which share nothing with each other find their whole.
    for piece in sorted(pieces, key=lambda p: (not p.graded, -len(p.rows))):
        fitting = {pool: n for pool in pools if (n := pool.shared(piece)) is not None}
        if fitting:
            max(fitting, key=fitting.__getitem__).add(piece)
        else:
            pools.append(Pool(piece))
    return sorted(pools, key=lambda pool: min(piece.order for piece in pool.pieces))


def pass_of(detection: Fields) -> str:
    """Equal for scores that were made in the same way, and so may be evaluated together."""
    record = detection.get("detection")
    known = record if isinstance(record, dict) else {}
    how = [known.get(key) for key in ("part", "reader", "detectors")]
    names = sorted(detection["scores"].keys() - {"combined"}) if known else []
    return json.dumps([how, sorted(known.get("parts") or ()), names], sort_keys=True)


def _split(source: str, traces: Iterable[tuple[Trace, str]], start: int) -> list[Piece]:
    pieces: list[Piece] = []
    for trace, place in traces:
        model, key = model_of(trace), next(_keys(trace))
        settings = _settings(trace)
        for piece in pieces:
            alike = (piece.model, piece.task, piece.settings) == (model, trace.task, settings)
            if alike and (key not in piece.rows or _same_reply(piece.rows[key][0][0], trace)):
                break
        else:
            piece = Piece(source, start + len(pieces), model, trace.task, settings)
            pieces.append(piece)
        piece.rows.setdefault(key, []).append((trace, place))
    return pieces


def _settings(trace: Trace) -> dict[str, Any]:
    found = {name: trace.provenance.get(name) for name in _SETTINGS}
    if isinstance(found["sampling"], dict):
        found |= found.pop("sampling")
    if isinstance(search := trace.provenance.get("search"), dict):
        found["probe"] = search.get("probe")
    return {name: value for name, value in found.items() if value is not None}


def _keys(trace: Trace) -> Iterator[Key]:
    """Its own key first, then those that it may have had before its question was looked up."""
    question, extra = trace.question, trace.extra
    names = [
        *(("id", name) for name in (question.id, extra.get("source_id"))),
        *(("text", text) for text in (question.text, extra.get("source_question"))),
    ]
    return iter([(kind, str(n), trace.sample) for kind, n in names if n] or [("id", "", 0)])


def _same_reply(one: Trace, other: Trace) -> bool:
    if one.response != other.response:
        return False
    # A server returns the reasoning apart. One that is missing may just not be split off yet.
    return one.reasoning == other.reasoning or not (one.reasoning and other.reasoning)


def _scored(copy: _Copy) -> bool:
    return bool(fields_of(copy.trace, "scores"))


def _joined(copies: Sequence[_Copy], found: dict[str, list[_Copy]]) -> Entry:
    base = found.get("verdicts", copies[:1])[-1]
    # Offsets hold only for the split into reasoning and answer that they were made on.
    fitting = {
        stage: kept
        for stage in FIELDS
        if (kept := [c for c in found.get(stage, ()) if c.trace.reasoning == base.trace.reasoning])
    }
    owned = {key for keys in FIELDS.values() for key in keys}
    extra = {k: v for c in (*copies, base) for k, v in c.trace.extra.items() if k not in owned}
    for stage in ("audits", "edits"):
        extra |= fields_of(fitting[stage][-1].trace, stage) if stage in fitting else {}
    scored = (fields_of(copy.trace, "scores") for copy in fitting.get("scores", ()))
    passes = {pass_of(fields): fields for fields in scored}
    places = dict.fromkeys(copy.place for copy in copies)
    return Entry(replace(base.trace, extra=extra), " or ".join(places), tuple(passes.values()))
