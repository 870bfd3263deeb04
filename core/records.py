"""The records that pass from stage to stage."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Outcome = Literal["correct", "hallucinated", "abstained", "unscored"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

StopReason = Literal["stop", "length", "unknown"]

RULES = "rules"
"""The judge's name in a verdict that no model was asked for."""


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
    provenance: Mapping[str, Any] = field(default_factory=dict)
    verdict: Verdict | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the source row that no stage owns. They are written back unchanged."""

    @property
    def truncated(self) -> bool:
        return self.reasoning_cut or self.stop_reason == "length"
