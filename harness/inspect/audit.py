"""The audit as an Inspect scorer, for our tasks and anyone else's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from inspect_ai.scorer import SampleScore, Score, Scorer, Target
from inspect_ai.solver import TaskState

from ...core.errors import ConfigError
from ...core.records import Trace
from ...core.traces import trace_to_row
from ...scorers.audit.measures import OPINIONS
from ...scorers.audit.tables import AuditTally
from ..auditing.auditor import AuditOptions, open_auditor
from ..options import as_path
from ..run.metrics import flatten_audit
from ..sources.inspect_outputs import TRACE_KEY, TRACES_KEY
from ..sources.questions import open_finder
from .errors import plain_errors
from .labelling import SETTINGS, detail_of, labelled, split_settings
from .samples import options_of, traces_of
from .saving import Staged


def audit_scorer(settings: Mapping[str, Any]) -> Scorer:
    with plain_errors():
        reporting, others = split_settings(settings)
        options = _options(others)
        # Whatever is wrong with a setting should show before any generation starts.
        open_auditor(options)

    @cache
    def auditor(data: Path | None) -> tuple[Staged, Callable[[Trace, str], Trace]]:
        return Staged(open_auditor(replace(options, rfc_data=data))), open_finder(None, data)

    async def score(state: TaskState, target: Target) -> Score:
        with plain_errors():
            audit, find = auditor(options.rfc_data or as_path(options_of(state).rfc_data))
            traces = [find(t, f"Sample {t.question.id}") for t in traces_of(state, target)]
            return _score(await audit(traces), reporting.record(state))

    return score


def audit_metrics(scores: Sequence[SampleScore]) -> dict[str, float]:
    tally = AuditTally()
    for trace in labelled(scores):
        tally.add(trace)
    flat, every = flatten_audit(tally, detail_of(scores)), flatten_audit(tally, "all")
    opinions = {name: value for name, value in every.items() if name.split("/")[0] == OPINIONS}
    if any(value > 0 for value in opinions.values()):
        return flat | opinions
    return {name: value for name, value in flat.items() if not name.startswith(OPINIONS)}


def _options(settings: Mapping[str, Any]) -> AuditOptions:
    known = [*(field.name for field in fields(AuditOptions)), *SETTINGS]
    if unknown := sorted(settings.keys() - known):
        raise ConfigError(f"The audit has no setting '{unknown[0]}'. It has {', '.join(known)}.")
    # Inspect's command line may hand `judge=none` over as None.
    judge = str(settings["judge"] or "none") if "judge" in settings else None
    return AuditOptions.of({**settings, "judge": judge})


def _score(traces: Sequence[Trace], record: dict[str, Any]) -> Score:
    """A sample of a `_detect` task holds several responses, and gets their sums."""
    audits = [trace.audit for trace in traces if trace.audit]
    false = [claim for audit in audits for claim in audit.claims if claim.truth is False]
    checked = sum(audit.coverage.checked for audit in audits)
    assertions = sum(audit.coverage.assertions for audit in audits)
    explanation = f"Checked {checked} of {assertions} assertions."
    if opinions := sum(claim.opinion for audit in audits for claim in audit.claims):
        explanation += (
            f" Of those verdicts, {opinions} are an annotator's opinion, with no evidence."
        )
    final = [claim for audit in audits for claim in audit.answer_claims if claim.truth is False]
    if final:
        explanation += f" False claims in the final answer, counted apart: {len(final)}."
    for error in [*false, *final][:1]:
        whose = f", in the opinion of {error.checker}" if error.opinion else ""
        explanation += f" First error ({error.fate}{whose}): {error.text}\n\n{error.evidence}"
    rows = [trace_to_row(trace) for trace in traces]
    return Score(
        value={"false_claims": len(false), "checked": checked, "assertions": assertions},
        explanation=explanation,
        metadata=record | ({TRACES_KEY: rows} if len(rows) > 1 else {TRACE_KEY: rows[0]}),
    )
