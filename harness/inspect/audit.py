"""The audit as an Inspect scorer, for our tasks and anyone else's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import SampleScore, Score, Scorer, Target
from inspect_ai.solver import TaskState

from ...core.errors import ConfigError
from ...core.records import Question, Trace
from ...core.traces import trace_to_row
from ...scorers.audit.tables import AuditTally
from ...tasks.registry import TASKS
from ..auditing.auditor import AuditOptions, open_auditor
from ..options import TaskOptions, as_path
from ..run.metrics import flatten_audit
from ..sources.inspect_outputs import PREPARED, TRACE_KEY, TRACES_KEY, output_trace, scored_traces
from ..sources.questions import open_finder
from .errors import plain_errors
from .saving import Staged


def audit_scorer(settings: Mapping[str, Any]) -> Scorer:
    with plain_errors():
        options = _options(settings)
        # Whatever is wrong with a setting should show before any generation starts.
        open_auditor(options)

    @cache
    def auditor(data: Path | None) -> tuple[Staged, Callable[[Trace, str], Trace]]:
        return Staged(open_auditor(replace(options, rfc_data=data))), open_finder(None, data)

    async def score(state: TaskState, target: Target) -> Score:
        ours = state.metadata.get("task") in tuple(TASKS) and "options" in state.metadata
        run = TaskOptions(**state.metadata["options"]) if ours else TaskOptions()
        with plain_errors():
            audit, find = auditor(options.rfc_data or as_path(run.rfc_data))
            traces = scored_traces((state.scores or {}).values()) or [_ungraded(state, run, ours)]
            return _score(await audit([find(t, f"Sample {t.question.id}") for t in traces]))

    return score


def audit_metrics(scores: Sequence[SampleScore]) -> dict[str, float]:
    tally = AuditTally()
    for sample in scores:
        for trace in scored_traces([sample.score]):
            tally.add(trace)
    return flatten_audit(tally)


def _options(settings: Mapping[str, Any]) -> AuditOptions:
    known = [field.name for field in fields(AuditOptions)]
    if unknown := sorted(settings.keys() - known):
        raise ConfigError(f"The audit has no setting '{unknown[0]}'. It has {', '.join(known)}.")
    # Inspect's command line may hand `judge=none` over as None.
    judge = str(settings["judge"] or "none") if "judge" in settings else None
    return AuditOptions.of({**settings, "judge": judge})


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
