"""The records that pass from stage to stage."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal, get_args

from .audit import Audit
from .detection import DetectorScores
from .edits import Edits
from .provenance import Provenance

Outcome = Literal["correct", "hallucinated", "abstained", "unscored"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

StopReason = Literal["stop", "length", "unknown"]

SELECTIONS = ("type1", "type1_control", "type2", "type2_control", "unassigned")

GIVEN = "given"
"""In a question's details: the fields of its row in a user's data that later stages read."""

RULES = "rules"
"""The judge's name in a verdict that no model was asked for."""


_STOP_REASONS: Mapping[str, StopReason] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
}


def stop_reason(name: object) -> StopReason:
    """Ours for any provider's word on why generation ended."""
    return _STOP_REASONS.get(str(name).strip().lower(), "unknown")


@dataclass(frozen=True)
class Question:
    """One item of a benchmark. `gold` and `details` hold JSON values only."""

    id: str
    text: str
    gold: Any = None
    subset: str = ""
    group: str = ""
    """What splits and bootstraps keep together: the RFC, or the question itself if empty."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further fields that `cotaudit questions` prints, such as `rfc` and `facts`."""


@dataclass(frozen=True)
class Verdict:
    """A grader's decision on one answer."""

    outcome: Outcome
    extracted: str | None = None
    """The answer in canonical form: two samples agree when theirs are equal."""
    reason: str = ""
    judge: str = RULES
    details: Mapping[str, Any] = field(default_factory=dict)
    """Task-specific findings, such as `completeness` or the stance on each fact."""


@dataclass(frozen=True)
class Trace:
    """One sampled response to a question, with whatever later stages have added."""

    question: Question
    response: str
    reasoning: str
    answer: str
    stop_reason: StopReason = "unknown"
    reasoning_cut: bool = False
    """The response ended before it got past its reasoning, so there is no answer to grade."""
    task: str = ""
    sample: int = 0
    provenance: Provenance = field(default_factory=Provenance)
    verdict: Verdict | None = None
    detection: DetectorScores | None = None
    audit: Audit | None = None
    edits: Edits | None = None
    selection: str | None = None
    """The one of `SELECTIONS` that `cotaudit select` put its question in."""
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the source row that no stage owns. They are written back unchanged."""

    @property
    def truncated(self) -> bool:
        return self.reasoning_cut or self.stop_reason == "length"

    @property
    def given(self) -> Mapping[str, Any]:
        """The user's fields: its columns, and those that came with its question."""
        details = self.question.details
        own = details.get(GIVEN)
        context = {"context": details["context"]} if "context" in details else {}
        return {**context, **(own if isinstance(own, Mapping) else {}), **self.columns}

    @property
    def extra(self) -> Mapping[str, Any]:
        """The columns, and what the stages after grading added, as a file has them."""
        added: dict[str, Any] = {}
        if self.detection:
            found = self.detection.as_json()
            added |= {
                name: found.pop(name) for name in ("scores", "statement_scores") if name in found
            }
            added |= {"detection": found} if found else {}
        if self.audit:
            found = self.audit.as_json()
            added |= {name: found.pop(name) for name in ("claims", "first_error") if name in found}
            added["audit"] = found
        if self.edits:
            found = self.edits.as_json()
            added |= {"edits": found.pop("edits"), "editing": found}
        if self.selection:
            added["selection"] = self.selection
        return MappingProxyType(set_aside(self.columns, added) | added)


def set_aside(columns: Mapping[str, Any], ours: Container[str]) -> dict[str, Any]:
    """A user's field survives beside one of ours that has its name, as `source_NAME`."""

    def free(name: str) -> str:
        while (name := f"source_{name}") in columns:
            pass
        return name

    return {free(name) if name in ours else name: value for name, value in columns.items()}
