"""Model configs: all that cotaudit knows of a model."""

import datetime
import os
from pathlib import Path
from typing import Any, Literal, get_args

import yaml
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, field_validator

from .errors import ConfigError, DataError, suggest
from .generation import Messages
from .reasoning import THINK, Delimiters
from .storage.decoding import read_text

CONFIG_VERSION = 1
MAX_BYTES, MAX_VALUES, MAX_DEPTH = 100_000, 10_000, 20
DEFAULT_DATE = datetime.date(2026, 8, 21)
"""The day as of which the embedded RFC facts hold."""


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Thinking(_Section):
    open: str = Field(default=THINK.open, min_length=1)
    close: str = Field(default=THINK.close, min_length=1)
    opened: bool | None = None
    """Whether a server's template supplies the opening tag. Local models read it off the prompt."""

    @property
    def delimiters(self) -> Delimiters:
        return Delimiters(self.open, self.close)


class SamplingDefaults(_Section):
    """Settings that replace a task's defaults. The user's own flags replace both."""

    temperature: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    top_p: float | None = Field(default=None, gt=0, le=1)
    top_k: int | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, gt=0)


class Endpoint(_Section):
    base_url: str = Field(pattern=r"^https?://")
    api_key_env: str | None = None
    concurrency: int = Field(default=8, gt=0)
    timeout: float | None = Field(default=None, gt=0)
    """Seconds for a whole reply. Unset: it grows with the reply's token limit."""
    retries: int = Field(default=5, ge=0)
    omit: tuple[str, ...] = ()
    """Fields to leave out of every request."""
    extra_body: dict[str, JsonValue] = {}
    """Fields to add to every request, such as `reasoning_effort`."""
    logprobs: bool | int | None = None
    """How many alternatives to keep for each token. Unset: a few, where the server is known."""
    tokenizer: str | None = Field(default=None, min_length=1)
    """A MODEL with the served one's tokenizer and template, for search. Unset: its `id`."""

    @field_validator("logprobs", mode="before")
    @classmethod
    def _is_a_count(cls, given: object) -> object:
        if given is False or given == "off":
            return False
        if given is not None and (type(given) is not int or given < 0):
            raise ValueError("give a number of alternatives from 0 up, or off")
        return given

    @field_validator("omit", "extra_body")
    @classmethod
    def _spares_the_question(cls, names: Any) -> Any:
        if own := sorted({"model", "messages", "prompt", "stream", "n"}.intersection(names)):
            raise ValueError(f"'{own[0]}' cannot be changed")
        return names

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not name.isidentifier():
            raise ValueError("give the name of an environment variable, not the key itself")
        return name

    def api_key(self) -> str | None:
        if self.api_key_env is None:
            return None
        if not os.environ.get(self.api_key_env):
            raise ConfigError(f"Set {self.api_key_env} to the key for {self.base_url}.")
        return os.environ[self.api_key_env]


class ModelConfig(_Section):
    version: Literal[1] = 1
    id: str = Field(min_length=1)
    """A hub id or a model folder; with an endpoint, the name that the server knows."""
    revision: str | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    device_map: str | None = None
    trust_remote_code: bool = False
    chat: bool | None = None
    """Whether prompts go through the chat template. Unset: whenever the model has one."""
    template_args: dict[str, bool | int | str] = {}
    """Variables for the chat template, such as `enable_thinking`."""
    date: datetime.date = DEFAULT_DATE
    """The day that a chat template takes for today."""
    system: str | None = None
    """A system prompt for every chat, for a model that must be told to reason."""
    thinking: Thinking = Thinking()
    sampling: SamplingDefaults = SamplingDefaults()
    probe: Path | None = None
    endpoint: Endpoint | None = None
    reader: str | None = Field(default=None, min_length=1)
    """A local MODEL that reads a served one's statements for the probe, which is then its own."""

    @field_validator("revision", mode="before")
    @classmethod
    def _is_text(cls, revision: object) -> object:
        if not isinstance(revision, str | None):
            raise ValueError("put it in quotes, or it is read as a number and may lose digits")
        return revision

    def with_system(self, turns: Messages) -> list[dict[str, str]]:
        """These turns, with the config's system prompt before any of their own."""
        chat = [dict(turn) for turn in turns]
        if not self.system:
            return chat
        own = [chat.pop(0)["content"]] if chat and chat[0]["role"] == "system" else []
        return [{"role": "system", "content": "\n\n".join([self.system, *own])}, *chat]

    def untemplated(self, turns: Messages) -> str:
        """These turns as a model without a chat template reads them."""
        return "\n\n".join(turn["content"] for turn in self.with_system(turns))


def parse_config(fields: Any, source: str) -> ModelConfig:
    """Validate a config's fields. `source` says in errors where they came from."""
    if not isinstance(fields, dict):
        raise ConfigError(f"{source}: a model config is a mapping with at least the key 'id'.")
    version = fields.get("version", CONFIG_VERSION)
    if isinstance(version, int) and version > CONFIG_VERSION:
        raise ConfigError(f"{source}: config version {version} needs a newer cotaudit.")
    try:
        return ModelConfig.model_validate(fields)
    except ValidationError as error:
        problems = [_describe(p["loc"], p["type"], p["msg"]) for p in error.errors()]
        raise ConfigError(f"{source}: {' '.join(problems)}") from None


def read_config(path: Path) -> ModelConfig:
    """Read a YAML config. Its probe, and any model beside it, are relative to the file."""
    try:
        fields = yaml.load(read_text(path, MAX_BYTES), _Loader)
    except DataError as error:
        raise ConfigError(str(error)) from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(f"{path}{line}: not valid YAML ({error.problem}).") from None
    except (ValueError, LookupError, AttributeError) as error:  # as for `!!bool maybe`
        raise ConfigError(f"{path}: a value is not valid ({error}). Put it in quotes.") from None
    except RecursionError:
        raise ConfigError(f"{path}: nested over {MAX_DEPTH} levels deep.") from None
    except yaml.YAMLError:
        raise ConfigError(f"{path}: not valid YAML. Save it as UTF-8 text.") from None
    config = parse_config(fields, str(path))
    folder = path.resolve().parent
    found: dict[str, Any] = {}
    if config.probe:
        found["probe"] = folder / os.path.expanduser(config.probe)
    weights = folder / os.path.expanduser(config.id)
    if config.endpoint is None and os.path.isdir(weights):
        found["id"] = str(weights.resolve())
    if config.reader:
        found["reader"] = _beside(folder, config.reader)
    if (endpoint := config.endpoint) and endpoint.tokenizer:
        found["endpoint"] = endpoint.model_copy(
            update={"tokenizer": _beside(folder, endpoint.tokenizer)}
        )
    return config.model_copy(update=found)


def _beside(folder: Path, model: str) -> str:
    path = folder / os.path.expanduser(model)
    return str(path.resolve()) if os.path.exists(path) else model


class _Loader(yaml.SafeLoader):
    """Keeps to the limits, and refuses a repeated key, of which YAML would keep the last."""

    def construct_document(self, node: yaml.Node) -> Any:
        # Counted as they will be once expanded: a few aliases can stand for billions.
        waiting, count = [(node, 1)], 0
        while waiting:
            item, depth = waiting.pop()
            inner = [] if isinstance(item, yaml.ScalarNode) else item.value
            if isinstance(item, yaml.MappingNode):
                inner = [part for pair in inner for part in pair]
            count += len(inner)
            if count > MAX_VALUES or depth > MAX_DEPTH:
                raise yaml.MarkedYAMLError(
                    problem=f"over {MAX_VALUES:,} values or {MAX_DEPTH} levels, counting aliases"
                )
            waiting += ((part, depth + 1) for part in inner)
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value) in seen:
                problem = f"the key '{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _describe(location: tuple[int | str, ...], kind: str, message: str) -> str:
    key = ".".join(map(str, location))
    if kind == "missing":
        return f"The key '{key}' is required."
    if kind != "extra_forbidden":
        return f"'{key}': {message.removeprefix('Value error, ')}."
    keys = _keys(ModelConfig)
    name = str(location[-1])
    misplaced = [valid for valid in keys if valid.rpartition(".")[2] == name]
    if misplaced:
        return f"Unknown key '{key}'. Did you mean '{misplaced[0]}'?"
    return f"Unknown key '{key}'. {suggest(key, keys)}"


def _keys(section: type[BaseModel], prefix: str = "") -> list[str]:
    keys = []
    for name, info in section.model_fields.items():
        keys.append(prefix + name)
        for kind in (info.annotation, *get_args(info.annotation)):
            if isinstance(kind, type) and issubclass(kind, _Section):
                keys += _keys(kind, f"{prefix}{name}.")
    return keys
