"""Running detectors over traces, and the fields that this adds to them. See docs/detectors.md."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ...core.detector import PARTS, Case, Detection, Detector, Needs, Part, Sample, Tools
from ...core.engine import NO_TAPS
from ...core.reading import Reader, Signals
from ...core.records import Trace
from ...core.records.detection import (
    DETECTION_VERSION,
    Cost,
    DetectorScores,
    PartScores,
    ScoredStatement,
)
from ...core.statements import Statement
from .cases import Subject, part_of
from .guarding import MeteredTools, guarded
from .logged import alternatives_of, logged_signals
from .registry import BASELINE, COMBINED
from .shared_pass import SharedPass, as_wished, joint_wish

Findings = dict[tuple[str, Part], Detection]
"""One trace's, by detector and part."""


@dataclass
class _Spent:
    seconds: float = 0.0
    calls: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "_Spent") -> "_Spent":
        return _Spent(self.seconds + other.seconds, self.calls + other.calls)

    def share(self, traces: int) -> Cost:
        calls = {kind: count / traces for kind, count in self.calls.items() if count}
        return Cost(seconds=round(self.seconds / traces, 6), calls=calls)


def reads(needs: Needs) -> bool:
    return needs.reading is not None or needs.probe


def compares(needs: Needs) -> bool:
    return needs.samples or needs.any_samples


class Runner:
    """Some detectors, on one part of each trace or on `all` three."""

    def __init__(
        self,
        detectors: Sequence[Detector],
        tools: Tools,
        part: str = "both",
        reader: Reader | None = None,
        reader_name: str | None = None,
        settings: Mapping[str, Any] | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        """`settings` are each detector's, as the traces are to record them."""
        self._settings = settings or {d.name: {"version": d.version} for d in detectors}
        self._detectors = detectors
        self._tools = tools
        self._parts = [each for each in PARTS if part in (each, "all")]
        self._part = self._parts[-1]
        self._pass = SharedPass(reader) if reader else None
        self._reader_name = reader_name
        self._clock = clock

    def __call__(self, subjects: Sequence[Subject]) -> list[Trace]:
        """Each subject's trace, with its scores."""
        signals, reading, sampling = self._read(subjects)
        findings: list[Findings] = [{} for _ in subjects]
        costs = {}
        for detector in self._detectors:
            needs, tools = detector.needs, MeteredTools(self._tools)
            # A shared pass counts in full for each detector, as each would need it alone.
            cost = _Spent() + (reading if reads(needs) or needs.logprobs else _Spent())
            cost += sampling if needs.logprobs else _Spent()
            slots = [(index, part) for part in self._parts for index in range(len(subjects))]
            cases = [self._case(subjects[i], part, detector, signals[i]) for i, part in slots]
            before = _own_calls(detector)
            with self._timed(cost):
                found = iter(guarded(detector, [c for c in cases if isinstance(c, Case)], tools))
            for (index, part), case in zip(slots, cases, strict=True):
                finding = next(found) if isinstance(case, Case) else Detection(error=case)
                findings[index][detector.name, part] = finding
            costs[detector.name] = cost + _Spent(
                calls=tools.calls + (_own_calls(detector) - before)
            )
        return [
            self._scored(subject, own, {n: cost.share(len(subjects)) for n, cost in costs.items()})
            for subject, own in zip(subjects, findings, strict=True)
        ]

    def _is_read(self, detector: Detector) -> bool:
        # The baseline counts the reader's tokens, whichever other detectors are run.
        optional = detector.needs.logprobs or detector.name == BASELINE
        return reads(detector.needs) or (optional and self._pass is not None)

    @contextmanager
    def _timed(self, cost: _Spent) -> Iterator[None]:
        start = self._clock()
        yield
        cost.seconds += self._clock() - start

    def _read(self, subjects: Sequence[Subject]) -> tuple[Sequence[Signals | str], _Spent, _Spent]:
        """Each subject's signals, with the cost of reading the traces and of their samples."""
        needs = [detector.needs for detector in self._detectors]
        reading, sampling = _Spent(), _Spent()
        if self._pass is None or not any(map(self._is_read, self._detectors)):
            return ["there is no reading model"] * len(subjects), reading, sampling
        taps = self._tools.probe.taps if any(need.probe for need in needs) else NO_TAPS
        with self._timed(reading):
            signals = self._pass.traces(subjects, joint_wish(needs, self._parts, taps))
        reading.calls["read"] = sum(not isinstance(found, str) for found in signals)
        if any(need.logprobs for need in needs):
            with self._timed(sampling):
                sampling.calls["read"] = self._pass.samples(subjects)
        return signals, reading, sampling

    def _case(
        self, subject: Subject, part: Part, detector: Detector, read: Signals | str
    ) -> Case | str:
        """What a detector is shown, which is no more than it asked for, or why there is nothing."""
        needs, text = detector.needs, part_of(subject.trace, part)
        if not text.strip():
            return f"the {'response' if part == 'both' else part} is empty"
        signals = None
        if self._is_read(detector):
            if self._pass is None and needs.logged is not None:
                read = logged_signals(subject, part)
                count, usual = alternatives_of(subject), self._settings[detector.name]
                unlike = count < needs.logged or count != usual.get("alternatives", count)
                if isinstance(read, Signals) and unlike:
                    return f"the server gave {count} alternatives a token, unlike for the others"
            if isinstance(read, str):
                return read
            signals = as_wished(read, needs)
        samples = self._samples(subject, part, needs) if compares(needs) else ()
        if isinstance(samples, str):
            if needs.samples:
                return samples
            samples = ()
        every = _statements(subject, needs)
        statements = tuple(subject.within(every, part))
        before = len(every) - len(statements) if part == "answer" else 0
        start, _ = subject.span(part)
        return Case(subject.trace, part, text, start, statements, samples, signals, before)

    def _samples(self, subject: Subject, part: Part, needs: Needs) -> tuple[Sample, ...] | str:
        samples = []
        for response in subject.samples:
            if not (text := part_of(response, part)):
                continue
            logprob = None
            if needs.logprobs and self._pass:
                likelihood = self._pass.likelihood(subject, response)
                if isinstance(likelihood, str):
                    return f"a sample cannot be read: {likelihood}"
                logprob = likelihood.get(part)
            samples.append(Sample(text, logprob, response.answer))
        if not subject.samples:
            return "there is no other sample of its question"
        return tuple(samples) or f"no sample has any {'text' if part == 'both' else part}"

    def _scored(self, subject: Subject, findings: Findings, cost: dict[str, Cost]) -> Trace:
        listed = subject.statements
        if subject.given is None:
            listed = subject.within(listed, self._part)
        statement_scores: dict[str, list[float | None]] = {}
        for detector in self._detectors:
            shown = subject.within(_statements(subject, detector.needs), self._part)
            finding = findings[detector.name, self._part]
            # Without a score there are nulls. A detector that scores no statement is left out.
            if finding.statements is not None or finding.score is None:
                by_statement = dict(zip(shown, finding.statements or (), strict=False))
                statement_scores[detector.name] = [by_statement.get(s) for s in listed]
        parts = {part: _part_record(findings, part) for part in self._parts}
        detection = DetectorScores(
            version=DETECTION_VERSION,
            scores=parts[self._part].scores,
            statement_scores=statement_scores,
            part=self._part,
            reader=self._reader_name,
            detectors=dict(self._settings),
            statements=[
                ScoredStatement(text=s.text, start=s.start, end=s.end, part=subject.part_at(s))
                for s in listed
            ],
            parts=parts,
            cost=cost,
            raised=any(finding.raised for finding in findings.values()),
        )
        return replace(subject.trace, detection=detection, columns=_columns(subject.trace))


def _columns(trace: Trace) -> Mapping[str, Any]:
    """The user's own `scores` must survive beside ours, without what a calibration added."""
    if not (own := trace.detection) or own.parts:
        return trace.columns
    added = (COMBINED,) if own.calibrated else ()
    return {**trace.columns, "scores": {k: v for k, v in own.scores.items() if k not in added}}


def _own_calls(detector: Detector) -> Counter[str]:
    calls = getattr(detector, "calls", None)
    return calls.copy() if isinstance(calls, Counter) else Counter()


def _statements(subject: Subject, needs: Needs) -> list[Statement]:
    return subject.anchored if reads(needs) else subject.statements


def _part_record(findings: Findings, part: Part) -> PartScores:
    own = {name: finding for (name, where), finding in findings.items() if where == part}
    return PartScores(
        scores={name: finding.score for name, finding in own.items()},
        layers={
            name: {str(layer): score for layer, score in finding.layers.items()}
            for name, finding in own.items()
            if finding.layers
        },
        errors={name: finding.error for name, finding in own.items() if finding.error},
    )
