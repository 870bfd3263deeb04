"""Finding the same traces in several files, and joining what each file knows of them."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ...core.records import Trace
from ...core.records.detection import DetectorScores
from ...scorers.stats.labels import read_label
from ...scorers.stats.summary import model_of
from ...tasks.registry import CUSTOM
from .packing import Packed

_SETTINGS = ("revision", "shots", "system")
_RECORDS = {"scores": "detection", "audits": "audit", "edits": "edits"}
"""What the stages after grading are called in a message, and in a trace."""
_STAGES = ("verdicts", "labels", *_RECORDS)
_DIFFERENT = "the files give different {}. Those of {} are shown."
_RESPLIT = "{} are left out, as they rest on another split of the reasoning than that of {}."

Key = tuple[str, str, int]
"""`id`, `text` or both, its value, and the sample's number."""


@dataclass(frozen=True)
class Joined:
    """One trace, with all that the files know of it."""

    trace: Trace
    place: str
    detections: tuple[DetectorScores, ...]
    """The findings of each pass of `cotaudit detect` over it."""


@dataclass(frozen=True)
class Entry(Joined):
    """Joined from the traces' outlines."""

    whole: Callable[[], Joined]


@dataclass(eq=False)
class Piece:
    """What one source holds of one model's answers to one task, under the same settings."""

    source: str
    order: int
    model: str
    task: str
    settings: dict[str, Any]
    rows: dict[Key, Packed] = field(default_factory=dict)

    @property
    def traces(self) -> list[Trace]:
        return [row.outline for row in self.rows.values()]

    @property
    def graded(self) -> bool:
        return any(trace.verdict for trace in self.traces)


@dataclass(frozen=True, eq=False)
class _Copy:
    trace: Trace
    row: Packed
    piece: Piece

    def unpacked(self) -> "_Copy":
        return replace(self, trace=self.row.whole())

    def findings(self, stage: str) -> Any:
        if stage == "labels":
            label = read_label(self.trace.columns.get("label"), self.row.place)
            return {} if label is None else {"label": label}
        return self.trace.verdict if stage == "verdicts" else getattr(self.trace, _RECORDS[stage])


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
            _same_reply(self._named[key][0].trace, row.outline)
            for key, row in piece.rows.items()
            if key in self._named
        ]
        # With nothing shared, only a recorded model and settings show parts of one run.
        parts = bool(piece.model and piece.settings) and piece.task == first.task
        return len(same) if all(same) and (same or parts) else None

    def add(self, piece: Piece) -> None:
        self.pieces.append(piece)
        for key, row in piece.rows.items():
            if key not in self._named:
                self._named[key] = []
                self._copies.append(self._named[key])
            self._named[key].append(_Copy(row.outline, row, piece))
        for key, row in piece.rows.items():
            for alias in _keys(row.outline):
                self._named.setdefault(alias, self._named[key])

    def merged(self) -> tuple[list[Entry], list[str]]:
        """Each trace once, and what the files disagree on."""
        covered = Counter(
            (stage, copy.piece)
            for copies in self._copies
            for copy in copies
            for stage in _STAGES
            if copy.findings(stage)
        )
        disputes: Counter[str] = Counter()
        entries = []
        for copies in self._copies:
            # The fullest file wins, so that a table mixes two judges' work only to fill gaps.
            ranked = {
                stage: sorted(
                    (copy for copy in copies if copy.findings(stage)),
                    key=lambda copy: (covered[stage, copy.piece], copy.piece.order),
                )
                for stage in _STAGES
            }
            base = (ranked["verdicts"] or copies[:1])[-1]
            for stage in _RECORDS:
                # Offsets hold only for the split into reasoning and answer they were made on.
                kept = [c for c in ranked[stage] if c.trace.reasoning == base.trace.reasoning]
                if len(kept) < len(ranked[stage]):
                    disputes[_RESPLIT.format(stage, base.piece.source)] += 1
                ranked[stage] = kept
            whole = {copy: copy.unpacked() for copy in copies} if copies[1:] else {}
            for stage, rivals in ranked.items():
                if rivals[1:] and _disagree(stage, [whole[copy] for copy in rivals]):
                    disputes[_DIFFERENT.format(stage, rivals[-1].piece.source)] += 1
            join = partial(_joined, self.first.task, base, copies, ranked)
            entries.append(Entry(**vars(join(lambda c: c)), whole=partial(join, _Copy.unpacked)))
        return entries, [f"for {n:,} of its traces, {text}" for text, n in disputes.items()]


def pool_traces(sources: Iterable[tuple[str, Iterable[Packed]]]) -> list[Pool]:
    """Sort the traces of named sources into runs of one task, in the order they first appear."""
    pieces: list[Piece] = []
    for source, rows in sources:
        pieces += _split(source, rows, len(pieces))
    pools: list[Pool] = []
    # Whole runs go first, so that parts which share nothing with each other find their whole.
    for piece in sorted(pieces, key=lambda p: (not p.graded, -len(p.rows))):
        fitting = {pool: n for pool in pools if (n := pool.shared(piece)) is not None}
        if fitting:
            max(fitting, key=fitting.__getitem__).add(piece)
        else:
            pools.append(Pool(piece))
    return sorted(pools, key=lambda pool: min(piece.order for piece in pool.pieces))


def pass_of(found: DetectorScores) -> str:
    """Equal for scores that were made in the same way, and so may be evaluated together."""
    how = [found.part, found.reader, found.reader_settings, found.detectors, sorted(found.parts)]
    names = sorted(found.scores.keys() - {"combined"}) if found.parts or found.calibrated else []
    return json.dumps([how, names], sort_keys=True)


def _split(source: str, rows: Iterable[Packed], start: int) -> list[Piece]:
    """A sample that comes again starts a new piece, as where files were joined end to end."""
    pieces: list[Piece] = []
    filling: dict[str, list[Piece]] = defaultdict(list)
    before = None
    for row in rows:
        trace = row.outline
        model, settings, key = model_of(trace), _settings(trace), next(_keys(trace))
        alike = filling[json.dumps([model, trace.task, settings], sort_keys=True)]
        # Unless it follows its twin at once: then the runs' rows take turns.
        if alike and key in alike[0].rows and key != before:
            alike.clear()
        piece = next((piece for piece in alike if key not in piece.rows), None)
        if piece is None:
            piece = Piece(source, start + len(pieces), model, trace.task, settings)
            pieces.append(piece)
            alike.append(piece)
        piece.rows[key], before = row, key
    return pieces


def _settings(trace: Trace) -> dict[str, Any]:
    """As they were asked for, since what is in force may vary from trace to trace.

    A sampling setting of None is the server's own.
    """
    found: dict[str, Any] = {name: getattr(trace.provenance, name) for name in _SETTINGS}
    if search := trace.provenance.search:
        found["probe"] = search.probe
    return {
        name: value for name, value in found.items() if value is not None
    } | trace.provenance.as_asked


def _keys(trace: Trace) -> Iterator[Key]:
    """Its own key first, then those that it may have had before its question was looked up."""
    question, columns = trace.question, trace.columns
    # A user's id may only number the rows of one of several files.
    asked = trace.task == CUSTOM and trace.verdict and question.id
    names = [
        ("asked", asked and f"{question.id} {question.text}"),
        *(("id", name) for name in (question.id, columns.get("source_id"))),
        *(("text", text) for text in (question.text, columns.get("source_question"))),
    ]
    return iter([(kind, str(n), trace.sample) for kind, n in names if n] or [("id", "", 0)])


def _same_reply(one: Trace, other: Trace) -> bool:
    if one.response != other.response:
        return False
    # A server returns the reasoning apart. One that is missing may just not be split off yet.
    return one.reasoning == other.reasoning or not (one.reasoning and other.reasoning)


def _disagree(stage: str, ranked: Sequence[_Copy]) -> bool:
    found = [copy.findings(stage) for copy in ranked]
    if stage != "scores":
        return any(other != found[-1] for other in found[:-1])
    # Other detectors' scores stand beside these, and the time that a pass took is no finding.
    last = _passes(found)
    return any(
        not other.scores.items() <= last[pass_of(other)].scores.items() for other in found[:-1]
    )


def _passes(findings: Iterable[DetectorScores]) -> dict[str, DetectorScores]:
    """The last of each. A user's own scores are one pass, whichever file holds which."""
    passes: dict[str, DetectorScores] = {}
    for found in findings:
        if (name := pass_of(found)) in passes and not (found.parts or found.calibrated):
            found = found.but(scores=passes[name].scores | found.scores)
        passes[name] = found
    return passes


def _joined(
    task: str,
    base: _Copy,
    copies: Sequence[_Copy],
    ranked: dict[str, list[_Copy]],
    read: Callable[[_Copy], _Copy],
) -> Joined:
    own = {copy: read(copy) for copy in copies}
    best = {stage: own[rivals[-1]].findings(stage) for stage, rivals in ranked.items() if rivals}
    traces = [own[copy].trace for copy in (*copies, base)]
    joined = replace(
        traces[-1],
        task=task,
        detection=None,
        audit=best.get("audits"),
        edits=best.get("edits"),
        selection=next((trace.selection for trace in reversed(traces) if trace.selection), None),
        columns={k: v for t in traces for k, v in t.columns.items()} | best.get("labels", {}),
    )
    passes = _passes(own[copy].findings("scores") for copy in ranked["scores"])
    places = dict.fromkeys(copy.row.place for copy in copies)
    return Joined(joined, " or ".join(places), tuple(passes.values()))
