"""Labels for the metrics of our scorers on another task, from that task's own scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inspect_ai.scorer import SampleScore
from inspect_ai.solver import TaskState

from ...core.errors import ConfigError, suggest
from ...core.records import Trace
from ..options import TaskOptions
from ..sources.inspect_outputs import is_our_sample, scored_traces, their_scores
from ..sources.task_scores import choose_score
from .samples import options_of

SETTINGS = ("label", "metrics")


@dataclass(frozen=True)
class Reporting:
    label: str | None = None
    """The score that gives the labels."""
    metrics: str | None = None

    def __post_init__(self) -> None:
        TaskOptions(metrics=self.metrics or "main")

    def record(self, state: TaskState) -> dict[str, Any]:
        """For a score's metadata, since a metric sees no other scorer's scores."""
        scores = {} if is_our_sample(state.metadata) else their_scores(state.scores)
        if self.label and self.label not in scores:
            hint = suggest(self.label, scores) if scores else "List its scorer before ours."
            raise ConfigError(f"There is no score '{self.label}' to take labels from. {hint}")
        metrics = self.metrics or options_of(state).metrics
        return {"scores": scores, "label": self.label, "metrics": metrics}


def split_settings(given: Mapping[str, Any]) -> tuple[Reporting, dict[str, Any]]:
    """Those of how a scorer reports, and the others."""
    own = {name: value for name, value in given.items() if name in SETTINGS}
    return Reporting(**own), {name: value for name, value in given.items() if name not in own}


def labelled(samples: Sequence[SampleScore]) -> list[Trace]:
    stored = [sample.score.metadata or {} for sample in samples]
    scores = [own.get("scores", {}) for own in stored]
    named = next((own["label"] for own in stored if own.get("label")), None)
    labeller = choose_score(scores, named and [named], "The task", flag="label=SCORE")
    return [
        labeller(trace, own)
        for sample, own in zip(samples, scores, strict=True)
        for trace in scored_traces([sample.score])
    ]


def detail_of(samples: Sequence[SampleScore]) -> str:
    return str((samples[0].score.metadata or {}).get("metrics", "main")) if samples else "main"
