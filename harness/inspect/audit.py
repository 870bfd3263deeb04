"""The audit as an Inspect scorer, for our tasks and anyone else's."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import SampleScore, Score, Scorer, Target
from inspect_ai.solver import TaskState

from ...core.errors import ConfigError
from ...core.records import Question, Trace
from ...core.traces import trace_from_row, trace_to_row
from ...scorers.audit.tables import AuditTally
from ...tasks.registry import TASKS
from ..auditing.auditor import AuditOptions, open_auditor, open_finder
from ..options import TaskOptions
from ..run.metrics import flatten_audit
from .batching import Batcher
from .errors import plain_errors
from .outputs import output_trace
from .prepared import PREPARED
from .scoring import TRACE_KEY, TRACES_KEY


def audit_scorer(settings: Mapping[str, Any]) -> Scorer:
    with plain_errors():
        options = _options(settings)
        # Whatever is wrong with a setting should show before any generation starts.
        open_auditor(options)

    @cache
    def auditor(data: Path | None) -> Batcher[list[Trace], list[Trace]]:
        work, find = open_auditor(replace(options, rfc_data=data)), open_finder(None, data)

        def audit(samples: Sequence[list[Trace]], _: object) -> list[list[Trace]]:
            done = iter(work([find(t, f"Sample {t.question.id}") for s in samples for t in s]))
            return [[next(done) for _ in traces] for traces in samples]

        return Batcher(audit)

    async def score(state: TaskState, target: Target) -> Score:
        ours = state.metadata.get("task") in tuple(TASKS) and "options" in state.metadata
        run = TaskOptions(**state.metadata["options"]) if ours else TaskOptions()
        data = options.rfc_data or (Path(run.rfc_data) if run.rfc_data else None)
        with plain_errors():
            return _score(await auditor(data)(_graded(state) or [_ungraded(state, run, ours)]))

    return score


def audit_metrics(scores: Sequence[SampleScore]) -> dict[str, float]:
    tally = AuditTally()
    for sample in scores:
        for trace in _stored(sample.score):
            tally.add(trace)
    return flatten_audit(tally)


def _options(settings: Mapping[str, Any]) -> AuditOptions:
    known = [field.name for field in fields(AuditOptions)]
    if unknown := sorted(settings.keys() - known):
        raise ConfigError(f"The audit has no setting '{unknown[0]}'. It has {', '.join(known)}.")
    # Inspect's command line may hand `judge=none` over as None.
    judge = str(settings["judge"] or "none") if "judge" in settings else None
    sources = settings.get("sources") or []
    paths = {k: Path(str(settings[k])) for k in ("index", "rfc_data", "probe") if settings.get(k)}
    return AuditOptions(
        judge=judge,
        sources=tuple(
            Path(str(s)) for s in (sources if isinstance(sources, list | tuple) else [sources])
        ),
        model=settings.get("model"),
        **paths,
    )


def _stored(score: Score) -> list[Trace]:
    stored = score.metadata or {}
    rows = stored.get(TRACES_KEY) or [stored.get(TRACE_KEY)]
    # Another scorer may keep something else under these names.
    ours = isinstance(rows, list) and all(
        isinstance(r, dict) and "trace_version" in r for r in rows
    )
    return list(map(trace_from_row, rows)) if ours else []


def _graded(state: TaskState) -> list[Trace]:
    return next(filter(None, map(_stored, reversed((state.scores or {}).values()))), [])


def _ungraded(state: TaskState, run: TaskOptions, ours: bool) -> Trace:
    asked = state.input
    if not isinstance(asked, str):
        asked = next((m.text for m in reversed(asked) if isinstance(m, ChatMessageUser)), "")
    # Our prompts hold instructions too, so the id alone finds the question.
    question = Question(str(state.sample_id), "" if ours else asked)
    prepared: dict[str, Any] = state.store.get(PREPARED, {})
    trace = output_trace(
        question, state.output, state.epoch, state.model.name, prepared, run.tags.delimiters
    )
    return replace(trace, task=state.metadata["task"]) if ours else trace


def _score(traces: Sequence[Trace]) -> Score:
    """A sample of a `_detect` task holds several responses, and gets their sums."""
    audits = [trace.audit for trace in traces if trace.audit]
    false = [claim for audit in audits for claim in audit.claims if claim.truth is False]
    checked = sum(audit.coverage.checked for audit in audits)
    assertions = sum(audit.coverage.assertions for audit in audits)
    explanation = f"Checked {checked} of {assertions} assertions."
    for error in false[:1]:
        explanation += f" First error ({error.fate}): {error.text}\n\n{error.evidence}"
    rows = [trace_to_row(trace) for trace in traces]
    return Score(
        value={"false_claims": len(false), "checked": checked, "assertions": assertions},
        explanation=explanation,
        metadata={TRACES_KEY: rows} if len(rows) > 1 else {TRACE_KEY: rows[0]},
    )
