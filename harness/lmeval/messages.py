"""What our tasks and our models tell each other through lm-eval's plain requests and strings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from lm_eval.api.instance import Instance

from ...core.errors import ConfigError, suggest
from ...core.generation import Completion, Messages, Sampling
from ...core.reasoning import Delimiters
from ...core.records import Question
from ...core.records.provenance import Provenance

TOKEN_LIMITS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
_UNDERSTOOD = (*TOKEN_LIMITS, "until", "do_sample", "temperature", "top_p", "top_k", "seed")


@dataclass
class TaskRequest(Instance):  # type: ignore[misc]
    """A request from one of our tasks. Other models see an ordinary `Instance`."""

    turns: Messages = ()
    """The prompt before any chat template."""
    defaults: Sampling | None = None
    overrides: Mapping[str, Any] | None = None
    """The user's --gen_kwargs, which outrank the model's config as that outranks `defaults`."""
    question: Question | None = None


class Reply(str):
    """A response that carries what lm-eval would drop."""

    completion: Completion
    delimiters: Delimiters
    provenance: Provenance


class ServerText(str):
    """What one of lm-eval's own clients got, with the parts that it would drop."""

    completion: Completion

    @classmethod
    def of(cls, completion: Completion) -> "ServerText":
        text = cls(completion.text)
        text.completion = completion
        return text


def to_gen_kwargs(sampling: Sampling) -> dict[str, Any]:
    return {
        "until": list(sampling.stop),
        "max_gen_toks": sampling.max_tokens,
        "do_sample": sampling.temperature > 0,
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        **({"top_k": sampling.top_k} if sampling.top_k else {}),
    }


def apply_gen_kwargs(sampling: Sampling, given: Mapping[str, Any]) -> Sampling:
    """`sampling` with the settings that lm-eval's generation arguments replace."""
    changes: dict[str, Any] = {}
    try:
        changes |= {k: float(given[k]) for k in ("temperature", "top_p") if k in given}
        changes |= {"top_k": max(0, int(given["top_k"]))} if "top_k" in given else {}
        limits = [given[key] for key in TOKEN_LIMITS if key in given]
        changes |= {"max_tokens": int(limits[0])} if limits else {}
    except (TypeError, ValueError) as error:
        raise ConfigError(f"A generation argument is not a number: {error}.") from None
    if given.get("do_sample") is False:
        changes["temperature"] = 0.0
    if "until" in given:
        until = given["until"] or []
        changes["stop"] = (until,) if isinstance(until, str) else tuple(until)
    result = replace(sampling, **changes)
    if result.max_tokens < 1 or result.temperature < 0 or not 0 < result.top_p <= 1:
        raise ConfigError("Generation needs max_gen_toks >= 1, temperature >= 0, 0 < top_p <= 1.")
    return result


def foreign_gen_kwargs(given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that `Sampling` has no place for."""
    return {key: value for key, value in given.items() if key not in _UNDERSTOOD}


def refuse_foreign(given: Mapping[str, Any]) -> None:
    neutral = {"num_beams": 1, "repetition_penalty": 1, "min_p": 0}
    for key, value in foreign_gen_kwargs(given).items():
        if value is not None and value != neutral.get(key):
            raise ConfigError(
                f"cotaudit's models do not take the generation argument '{key}'. "
                + suggest(key, _UNDERSTOOD)
            )
