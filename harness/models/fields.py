"""The settings in a request to a server: those to send, those it refuses, and those in force."""

from collections.abc import Mapping
from typing import Any

from ...core.config import Endpoint, ModelConfig
from ...core.generation import Request
from ...core.reasoning import ends_thinking
from .dialects import UNKNOWN, in_force, sampling_fields
from .refusals import named_in

_LIMIT, _NEWER_LIMIT = "max_tokens", "max_completion_tokens"
_TEMPLATE = "chat_template_kwargs"
_ASKED_FOR = ("stop", "seed", "top_k", _TEMPLATE, "top_p", "temperature")
"""In the order in which they are given up, where a refusal names several."""
_LOGPROBS = "logprobs"
_ALTERNATIVES = 5
"""The most that every known server gives."""


class Fields:
    def __init__(self, config: ModelConfig, endpoint: Endpoint) -> None:
        self.dialect = UNKNOWN
        self._config, self._endpoint = config, endpoint
        self._refused: set[str] = set()
        self.gave_logprobs = False
        """If so, a request that gets through only without them says nothing of the next."""

    @property
    def alternatives(self) -> int | None:
        """How many to ask for with each token's log-probability. None: do not ask for that."""
        given = self._endpoint.logprobs
        if given is False or _LOGPROBS in self._endpoint.extra_body:
            return None
        return _ALTERNATIVES if given is None and self.dialect.logprobs else given

    def asks_logprobs(self, body: Mapping[str, Any]) -> bool:
        return _LOGPROBS in body and self.alternatives is not None

    def of(
        self, request: Request, question: dict[str, Any], limit: int, refused: Mapping[str, str]
    ) -> dict[str, Any]:
        """A request's body. `refused` is what this one has found so far."""
        sampling, config, chat = request.sampling, self._config, "messages" in question
        left_out = {*self._refused, *refused}
        fields = {**sampling_fields(self.dialect, sampling), **self.dialect.tags}
        fields |= {
            "seed": request.seed,
            _NEWER_LIMIT if _LIMIT in left_out and chat else _LIMIT: limit,
        }
        if chat and config.template_args:
            fields[_TEMPLATE] = config.template_args
        # A server would apply stop strings inside the reasoning too.
        if sampling.stop and not chat and not self.opened(request, question):
            fields["stop"] = list(sampling.stop[:4])
        left_out = left_out - {_LIMIT} | set(self._endpoint.omit)
        if self.alternatives is not None and _LOGPROBS not in left_out:
            count = max(1, self.alternatives)  # llama.cpp takes 0 for none at all.
            fields |= {_LOGPROBS: True, "top_logprobs": count} if chat else {_LOGPROBS: count}
        kept = {name: value for name, value in fields.items() if name not in left_out}
        return question | kept | self._endpoint.extra_body

    def blamed(self, words: str, body: Mapping[str, Any], again: bool) -> list[str]:
        """The fields to leave out after a refusal. The user's own are never among them.

        `again` says that the same request was refused before, so that it was no passing fault.
        """
        ours = body.keys() - self._endpoint.extra_body.keys()
        if _LIMIT in ours and "messages" in body and _NEWER_LIMIT in words:
            return [_LIMIT]
        added = [name for name in (*self.dialect.tags, *self.dialect.neutral) if name in ours]
        named = named_in(words, [*added, *(name for name in _ASKED_FOR if name in ours)])
        if named:
            return [named]
        # An unknown server that names nothing may not know the fields beyond OpenAI's.
        return added if self.dialect is UNKNOWN and again else []

    def learn(self, refused: Mapping[str, str]) -> list[tuple[str, str]]:
        """Remember what a request got through without. Gives the news that matters to a user."""
        refused = {k: v for k, v in refused.items() if k != _LOGPROBS or not self.gave_logprobs}
        wanted = [*_ASKED_FOR, *([] if self._endpoint.logprobs is None else [_LOGPROBS])]
        news = [(name, refused[name]) for name in wanted if name in refused.keys() - self._refused]
        self._refused.update(refused)
        return news

    def in_force(self, request: Request, body: Mapping[str, Any], reasoned: bool) -> dict[str, Any]:
        """The settings in which a reply to `body` differs from the request."""
        changed = in_force(self.dialect, request.sampling, body, reasoned)
        sent = {name: value for name, value in body.items() if name not in self.dialect.ignored}
        for name in {_LIMIT, _NEWER_LIMIT} & self._endpoint.extra_body.keys():
            changed[_LIMIT] = sent[name]
        if not sent.keys() & {_LIMIT, _NEWER_LIMIT}:
            changed[_LIMIT] = None
        if "messages" in body and _TEMPLATE not in sent:
            changed |= dict.fromkeys(self._config.template_args)
        return changed

    def opened(self, request: Request, body: Mapping[str, Any]) -> bool | None:
        """Whether the reply starts inside the reasoning. None if a server's template decides."""
        if "prompt" not in body:
            return self._config.thinking.opened
        tags, prefill = self._config.thinking.delimiters, request.prefill
        return ends_thinking(prefill, tags.opened_by(body["prompt"].removesuffix(prefill)), tags)
