"""What each kind of server must be told so that it samples as asked, and what it ignores.

docs/results/tested.md has the sources of what is assumed of vLLM and SGLang.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.generation import Sampling
from ...core.reasoning import TRAINED

_KEEP_TAGS = {"skip_special_tokens": False}
_NEUTRAL = {"min_p": 0, "repetition_penalty": 1, "spaces_between_special_tokens": False}


@dataclass(frozen=True)
class Dialect:
    tags: Mapping[str, Any] = field(default_factory=dict)
    """Fields that keep reasoning tags in a reply, where they are special tokens."""
    neutral: Mapping[str, Any] = field(default_factory=dict)
    """Fields that turn off the sampling which the server or the model would add."""
    ignored: tuple[str, ...] = ()
    """Fields that it accepts to no effect."""
    ignored_in_thought: tuple[str, ...] = ()
    """The same, for a reply that has reasoning."""
    logprobs: bool = True
    """It is known to give log-probabilities, or to refuse them harmlessly."""


UNKNOWN = Dialect(_KEEP_TAGS, logprobs=False)
VLLM = Dialect(_KEEP_TAGS, {"top_k": -1, **_NEUTRAL})
"""And SGLang."""
LLAMA_CPP = Dialect(
    {"preserved_tokens": [token for tags in TRAINED for token in tags.tokens]},
    # Left alone it applies the temperature last, so that top-p keeps other tokens than ours does.
    {"top_k": 0, "min_p": 0, "samplers": ["penalties", "temperature", "top_k", "top_p", "min_p"]},
)
OLLAMA = Dialect(ignored=("top_k", "chat_template_kwargs"))
DEEPSEEK = Dialect(ignored=("top_k",), ignored_in_thought=("temperature", "top_p"))
OPENAI = Dialect()
TRANSFORMERS = Dialect(neutral={"generation_config": None}, logprobs=False)

_BY_OWNER = {
    **dict.fromkeys(("vllm", "sglang"), VLLM),
    **dict.fromkeys(("system", "openai", "openai-internal"), OPENAI),
    "llamacpp": LLAMA_CPP,
    "library": OLLAMA,
    "deepseek": DEEPSEEK,
}


def listed_as(reply: Any, name: str) -> list[dict[str, Any]]:
    """The entries of a `/models` reply that may stand for a model's name."""
    listed = reply.get("data") if isinstance(reply, dict) else None
    models = [m for m in listed if isinstance(m, dict)] if isinstance(listed, list) else []
    own = [m for m in models if m.get("id") in (name, f"{name}:latest")]
    # A server of one model may answer to any name.
    return own or (models if len(models) == 1 else [])


def dialect_of(listed: Sequence[Mapping[str, Any]]) -> Dialect:
    """A server is told by the owner that it gives a model."""
    for model in listed:
        owner = model.get("owned_by")
        if known := _BY_OWNER.get(str(owner)):
            return known
        if owner in ("", "local", str(model.get("id")).partition("/")[0]):
            return TRANSFORMERS
    return UNKNOWN


def window_of(listed: Sequence[Mapping[str, Any]]) -> int | None:
    for model in listed:
        meta = model.get("meta")
        size = model.get("max_model_len") or (isinstance(meta, dict) and meta.get("n_ctx"))
        if type(size) is int:
            return size
    return None


def added_fields(dialect: Dialect, sampling: Sampling) -> dict[str, Any]:
    """What a framework's request lacks. It would not survive a refusal, so nothing is guessed."""
    if dialect is UNKNOWN:
        return {}
    fields = {**sampling_fields(dialect, sampling), **dialect.tags}
    known = dialect.neutral.keys() | dialect.tags.keys()
    return {name: value for name, value in fields.items() if name in known}


def in_force(
    dialect: Dialect, sampling: Sampling, body: Mapping[str, Any], reasoned: bool
) -> dict[str, Any]:
    """Where a reply to `body` was not sampled as asked. None stands for the server's own."""
    ignored = dialect.ignored + (dialect.ignored_in_thought if reasoned else ())
    sent = {name: value for name, value in body.items() if name not in ignored}
    used = {name: sent.get(name) for name in ("temperature", "top_p", "top_k")}
    if used["top_k"] == -1 or (used["top_k"] is None and "generation_config" in sent):
        used["top_k"] = max(0, used["top_k"] or sampling.top_k)
    return {name: value for name, value in used.items() if value != getattr(sampling, name)}


def sampling_fields(dialect: Dialect, sampling: Sampling) -> dict[str, Any]:
    fields = {"temperature": sampling.temperature, "top_p": sampling.top_p, **dialect.neutral}
    if sampling.top_k:
        fields["top_k"] = sampling.top_k
    if dialect is TRANSFORMERS:
        # `transformers serve` ignores the temperature, unless this field turns sampling on.
        own = {"do_sample": sampling.temperature > 0, "top_k": sampling.top_k}
        fields["generation_config"] = json.dumps(own)
    return fields
