"""The task options that both frameworks take, and what they resolve to."""

from dataclasses import dataclass
from functools import cached_property

from ..core.config import Thinking
from ..core.errors import ConfigError, suggest
from ..tasks.registry import get_task
from ..tasks.spec import TaskSpec
from .models.catalog import load_config

DETAIL = ("main", "all")


@dataclass(frozen=True)
class TaskOptions:
    rfc_data: str | None = None
    """A folder from `cotaudit build`, in place of the embedded questions."""
    judge: str | None = None
    """A MODEL to judge with, or `nli:ID` for another NLI model."""
    thinking: str | None = None
    """A MODEL whose config gives the reasoning tags, for a backend that is not ours."""
    metrics: str = "main"
    """`all` puts every metric of every subset, with its interval, in the framework's table."""
    split: str | None = None
    """For the QA tasks: `test`, `train` or `all`."""
    shots: int | None = None
    """For the QA tasks: how many worked examples to show."""

    def __post_init__(self) -> None:
        if self.metrics not in DETAIL:
            raise ConfigError(f"metrics={self.metrics}: {suggest(str(self.metrics), DETAIL)}")

    def spec(self, task: str) -> TaskSpec:
        return get_task(task, self.rfc_data, split=self.split, shots=self.shots)

    @cached_property
    def tags(self) -> Thinking:
        return load_config(self.thinking).thinking if self.thinking else Thinking()
