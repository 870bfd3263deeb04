"""What a run was asked for, checked before any work."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError
from ...core.records import Question
from ...core.storage.store import digest
from ...solvers.search.settings import METHODS, SHAPE
from ...tasks.registry import CUSTOM, members
from ...tasks.spec import TaskSpec
from ..models.catalog import load_config
from ..models.identity import file_identity, model_identity
from ..models.secrets import deciding_config, route_of
from ..options import TaskOptions
from ..solving import read_arguments
from ..sources.earlier import Earlier, Key, key_of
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
    left_out: frozenset[Key] = frozenset()
    """The questions that some threshold is fitted on. No part is asked them."""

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
    follows: "Part | None" = None
    """The search whose tokens it spends."""

    @property
    def stem(self) -> str:
        words = re.findall(r"[a-z0-9]+", self.name.lower())
        return "-".join([*words[-8:], self.identity[:6]])[-100:]


@dataclass(frozen=True)
class Plan:
    settings: Mapping[str, Any]
    """What all its parts share, by the names that a message gives them."""
    parts: Sequence[Part]
    left_out: frozenset[Key] = frozenset()


def make_plan(asked: Asked) -> Plan:
    """It reads the questions, the configs and the methods, and asks no server."""
    options = TaskOptions(**asked.task_options)
    specs = [options.spec(task) for task in sorted(asked.task_names)]
    parts: dict[str, Part] = {}
    earlier: list[Earlier] = []
    for part in _parts(asked, earlier):
        if (twin := parts.setdefault(part.identity, part)) is not part:
            raise ConfigError(f"{twin.name} and {part.name} are the same. Leave one out.")
    left_out = frozenset(k for e in earlier for own in e.validation.values() for k in own.questions)
    questions = [
        [spec.version, [[own, spec.prompt(own)] for own in _kept(spec, asked, left_out, earlier)]]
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
    return Plan(settings, list(parts.values()), left_out)


def _kept(
    spec: TaskSpec, asked: Asked, left_out: frozenset[Key], earlier: Sequence[Earlier]
) -> Sequence[Question]:
    if not (kept := [own for own in spec.load() if key_of(spec.name, own) not in left_out]):
        raise ConfigError(f"The validation run has every question of {spec.name}. None is left.")
    for runs, question in product(earlier, kept[: asked.limit]):
        runs.check(spec.name, question)
    return kept[: asked.limit]


def _parts(asked: Asked, earlier: list[Earlier]) -> Iterator[Part]:
    """The runs that they name are added to `earlier`."""
    searches = {method: _search(method) for method in asked.methods}
    ordered = (
        m for name in ("guided", "unguided") for m in searches if searches[m]["method"] == name
    )
    lead = next(ordered, None)
    for model in asked.models:
        identity = _identity(model)
        if not searches:
            yield Part(model, digest(identity), model)
        made: dict[str | None, Part] = {}
        for method in sorted(searches, key=lambda own: own != lead):
            search, follows = searches[method], made.get(lead)
            if lead and (searches[lead]["method"], search["method"]) == ("guided", "unguided"):
                search = {k: v for k, v in searches[lead].items() if k in SHAPE} | search
            settings, path = read_arguments(search)
            if "samples" not in METHODS[settings.method] or {"samples", "budget_from"} & {*search}:
                follows = None
            earlier.append(Earlier(settings, load_config(model).id, matched=bool(follows)))
            probe = path or (load_config(model).probe if settings.needs_probe else None)
            if probe and not probe.exists():
                raise ConfigError(f"{model}: its probe {probe} does not exist.")
            files = [file_identity(file) for file in sorted(probe.glob("probe.*"))] if probe else []
            if settings.needs_probe and (reader := search.get("reader", load_config(model).reader)):
                files.append(_identity(reader))
            own = digest(
                identity, settings, files, earlier[-1].identity, follows and follows.identity
            )
            made[method] = Part(f"{model} ({method})", own, model, search, follows)
        yield from (made[method] for method in searches)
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
    sent |= {"tokenizer": name} if (name := config.endpoint.tokenizer) else {}
    return deciding_config(config) | sent | {"endpoint": route_of(config.endpoint)}
