"""What a run was asked for, checked before any work."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError
from ...core.storage.store import digest
from ...tasks.registry import CUSTOM, members
from ..models.catalog import load_config
from ..models.identity import file_identity, model_identity
from ..models.secrets import deciding_config, route_of
from ..options import TaskOptions
from ..solving import read_arguments
from ..sources.files import read_traces

_DEFAULT_TASK = "rfc_halluc"


@dataclass(frozen=True)
class Asked:
    """The command's flags."""

    models: Sequence[str]
    tasks: Sequence[str] = ()
    data: str | None = None
    columns: str | None = None
    methods: Sequence[str] = ()
    limit: int | None = None
    max_tokens: int | None = None
    samples: int | None = None
    judge: str | None = None
    audit_judge: str | None = None
    recorded: Path | None = None

    @property
    def task_names(self) -> list[str]:
        named = [task for name in self.tasks for task in members(name)]
        if not self.data and (self.columns or CUSTOM in named):
            raise ConfigError(f"{CUSTOM} and --columns need your questions: give --data FILE.")
        named += [CUSTOM] if self.data else []
        return list(dict.fromkeys(named or members(_DEFAULT_TASK)))

    @property
    def task_options(self) -> dict[str, Any]:
        given = {"data": self.data, "columns": self.columns, "judge": self.judge}
        return {name: value for name, value in given.items() if value}


@dataclass(frozen=True)
class Part:
    """One model with one method, or the recorded traces. It becomes one file."""

    name: str
    identity: str
    """A hash of all that makes its replies its own."""
    model: str | None = None
    search: Mapping[str, str] | None = None

    @property
    def stem(self) -> str:
        words = re.findall(r"[a-z0-9]+", self.name.lower())
        return "-".join([*words[-8:], self.identity[:6]])[-100:]


@dataclass(frozen=True)
class Plan:
    settings: Mapping[str, Any]
    """What all its parts share, by the names that a message gives them."""
    parts: Sequence[Part]


def make_plan(asked: Asked) -> Plan:
    """It reads the questions, the configs and the methods, and asks no server."""
    options = TaskOptions(**asked.task_options)
    specs = [options.spec(task) for task in sorted(asked.task_names)]
    questions = [
        [spec.version, [[own, spec.prompt(own)] for own in spec.load()[: asked.limit]]]
        for spec in specs
    ]
    judges = [name or "" for name in (asked.judge, asked.audit_judge)]
    settings = {
        "--task": [spec.name for spec in specs],
        "--limit": asked.limit,
        "--max-tokens": asked.max_tokens,
        "--samples": asked.samples,
        "other questions, or another version of a task": digest(questions),
        "another judge": digest([_identity(j) if os.path.isfile(j) else j for j in judges]),
    }
    parts: dict[str, Part] = {}
    for part in _parts(asked):
        if (twin := parts.setdefault(part.identity, part)) is not part:
            raise ConfigError(f"{twin.name} and {part.name} are the same. Leave one out.")
    return Plan(settings, list(parts.values()))


def _parts(asked: Asked) -> Iterator[Part]:
    searches = {method: _search(method) for method in asked.methods}
    for model in asked.models:
        identity = _identity(model)
        if not searches:
            yield Part(model, digest(identity), model)
        for method, search in searches.items():
            settings, path = read_arguments(search)
            probe = path or (load_config(model).probe if settings.needs_probe else None)
            if probe and not probe.exists():
                raise ConfigError(f"{model}: its probe {probe} does not exist.")
            files = [file_identity(file) for file in sorted(probe.glob("probe.*"))] if probe else []
            yield Part(f"{model} ({method})", digest(identity, settings, files), model, search)
    if asked.recorded:
        replies = [trace.response for trace, _ in read_traces([asked.recorded])]
        yield Part(f"{asked.recorded.name} (recorded)", digest(replies))


def _search(method: str) -> dict[str, str]:
    """From `guided` or `guided,beams=2`."""
    name, *pairs = re.split(r",(?=\s*\w+=)", method)
    settings = (pair.partition("=") for pair in pairs)
    return {"method": name.strip(), **{key.strip(): value for key, _, value in settings}}


def _identity(model: str) -> object:
    """A server is known by its address, since it may be gone once its part is done."""
    config = load_config(model)
    if not config.endpoint:
        return model_identity(config)
    sent = config.endpoint.model_dump(mode="json", include={"omit", "extra_body"})
    return deciding_config(config) | sent | {"endpoint": route_of(config.endpoint)}
