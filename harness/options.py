"""The options that the commands and both frameworks take, and what they resolve to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..core.config import Thinking
from ..core.detector import PARTS
from ..core.errors import ConfigError, suggest
from ..core.records import Question
from ..core.storage.columns import spelt
from ..scorers.detectors.registry import parse_names
from ..tasks.registry import data_for, get_task
from ..tasks.spec import TaskSpec
from .models.catalog import load_config

DETAIL = ("main", "all")
_PARTS = (*PARTS, "all")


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
    data: str | None = None
    """custom_qa's questions: a file, or a hub data set."""
    columns: str | None = None
    """What `data` calls our fields, as in `question=q,gold=a`."""

    def __post_init__(self) -> None:
        # Inspect hands over whatever has a comma as a list.
        for name in ("data", "columns"):
            object.__setattr__(self, name, spelt(getattr(self, name)) or None)
        if self.metrics not in DETAIL:
            raise ConfigError(f"metrics={self.metrics}: {suggest(str(self.metrics), DETAIL)}")

    def spec(self, task: str) -> TaskSpec:
        data = data_for(task, self.rfc_data, self.data)
        return get_task(task, data, split=self.split, shots=self.shots, columns=self.columns)

    @cached_property
    def tags(self) -> Thinking:
        return reasoning_tags(self.thinking)


@dataclass(frozen=True)
class DetectOptions:
    """What `cotaudit detect` and the `_detect` tasks take. See docs/detectors.md."""

    detectors: str | Sequence[str] | None = None
    reader: str | None = None
    """The MODEL whose weights read the responses."""
    part: str | None = None
    """Unset: the calibration's, or else `both`."""
    nli: str | None = None
    detector_judge: str | None = None
    """The chat MODEL that detectors ask. It does not grade."""
    probe: str | None = None
    samples: int | None = None
    """The most other responses that one is compared with."""
    calibration: str | None = None

    def __post_init__(self) -> None:
        if self.part not in (None, *_PARTS):
            raise ConfigError(f"There is no part '{self.part}'. {suggest(str(self.part), _PARTS)}")
        if self.samples is not None and (type(self.samples) is not int or self.samples < 1):
            raise ConfigError(f"samples must be a whole number from 1 up, not {self.samples!r}.")
        _ = self.names

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The detectors that were asked for. Empty leaves the choice to the run."""
        given = self.detectors
        if given is None:
            return ()
        return parse_names(given if isinstance(given, list | tuple) else str(given))


def as_path(given: object) -> Path | None:
    return Path(str(given)).expanduser() if given else None


def reasoning_tags(model: str | None, opened: bool = False) -> Thinking:
    """Those of the MODEL that wrote some responses. `opened` says that its prompt opened them."""
    tags = load_config(model).thinking if model else Thinking()
    return tags.model_copy(update={"opened": True}) if opened else tags


def in_turns(specs: Sequence[TaskSpec]) -> list[tuple[TaskSpec, Question]]:
    """Several tasks' questions, in turns, so that a --limit takes the same number from each."""
    columns = [[(spec, question) for question in spec.load()] for spec in specs]
    return [entry for row in zip_longest(*columns) for entry in row if entry is not None]


def version_of(specs: Sequence[TaskSpec]) -> int | str:
    return ".".join(str(spec.version) for spec in specs) if len(specs) > 1 else specs[0].version


def prompt_record(spec: TaskSpec, system: str | None) -> dict[str, Any]:
    """What a trace's provenance needs for its prompt to be worded again."""
    shots = {} if spec.shots == get_task(spec.name).shots else {"shots": spec.shots}
    return shots | ({"system": system} if system else {})
