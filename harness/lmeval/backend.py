"""What can be learnt of a model that is not ours: lm-eval hands a task only its strings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import requests  # type: ignore[import-untyped, unused-ignore]

from ...core.config import Thinking
from ...core.generation import Completion, Sampling
from ...core.records import StopReason
from ..models import dialects
from ..models.loaded import codec_of, may_reason
from .internals import request_body

if TYPE_CHECKING:
    from ...engine.text import Codec

_TEMPLATE_TOKENS = 512
"""What a server's chat template may add to a prompt."""


class ForeignModel:
    def __init__(self, lm: Any, model_args: Mapping[str, Any], tags: Thinking, chat: bool) -> None:
        """`chat` says whether lm-eval applies the chat template."""
        self.lm = lm
        self.args = model_args
        self.tags = tags
        self._chat = chat

    @property
    def name(self) -> str:
        loaded = getattr(getattr(self.lm, "model", None), "name_or_path", "")
        return str(self.args.get("pretrained") or self.args.get("model") or loaded)

    @property
    def is_server(self) -> bool:
        return "base_url" in self.args or self.is_a("TemplateAPI")

    def is_a(self, name: str) -> bool:
        """Without importing the class, which may need a package that is not installed."""
        return any(base.__name__ == name for base in type(self.lm).__mro__)

    @property
    def strips_reasoning(self) -> bool:
        token = self.args.get("think_end_token") or getattr(self.lm, "think_end_token", None)
        return token is not None

    @property
    def has_template(self) -> bool:
        return bool(getattr(self.tokenizer, "chat_template", None))

    @property
    def tokenizer(self) -> Any:
        tokenizer = getattr(self.lm, "tokenizer", None)
        return tokenizer if hasattr(tokenizer, "tokenize") else None

    @cached_property
    def variables(self) -> dict[str, Any]:
        """What lm-eval passes to the chat template."""
        thinking = {"enable_thinking": getattr(self.lm, "enable_thinking", None)}
        given = thinking | (getattr(self.lm, "chat_template_args", None) or {})
        return {name: value for name, value in given.items() if value is not None}

    @cached_property
    def codec(self) -> "Codec | None":
        return codec_of(self.tokenizer, self.tags, self._chat, self.variables)

    @cached_property
    def reasons(self) -> bool:
        if self.codec is None:
            return self._chat or not self.is_server
        return may_reason(self.codec, getattr(self.lm, "model", None))

    @cached_property
    def listing(self) -> list[dict[str, Any]]:
        """What an OpenAI-compatible server says of the model."""
        url, ends = re.subn(r"(/chat)?/completions/?$", "/models", getattr(self.lm, "base_url", ""))
        if not ends:
            return []
        try:
            reply = requests.get(
                url, headers=self.lm.header, verify=self.lm.verify_certificate, timeout=15
            )
            return dialects.listed_as(reply.json(), self.name)
        except requests.RequestException:
            return []

    def sampling(self, asked: Sampling, limit_given: bool, prompts: Sequence[Any]) -> Sampling:
        """With room to reason, within the window: lm-eval would make room by cutting the prompt."""
        limit = (asked.with_room() if self.reasons and not limit_given else asked).max_tokens
        if window := self._window:
            room = window - max(map(self._tokens, prompts), default=0)
            # Without a tokenizer the prompt's length is a cautious guess, no reason to go lower.
            floor = 1 if self.tokenizer else min(asked.max_tokens, window // 2)
            limit = min(limit, max(room, floor))
        return replace(asked, max_tokens=limit)

    @property
    def _window(self) -> int | None:
        if not self.is_server:
            return getattr(self.lm, "max_length", None)
        # lm-eval takes every server's window for 2,048 tokens, unless it is told.
        told = "max_length" in self.args and self.lm.tokenized_requests
        return self.lm.max_length if told else dialects.window_of(self.listing)

    def _tokens(self, prompt: Any) -> int:
        if self.tokenizer and isinstance(prompt, str):
            return len(self.tokenizer.tokenize(prompt)) + 2
        return len(str(prompt)) // 2 + _TEMPLATE_TOKENS

    def completion(
        self,
        prompt: object,
        settings: Mapping[str, Any],
        reply: Completion | str | None,
        asked: Sampling,
    ) -> Completion:
        """`settings` are the generation arguments that stood for `asked`."""
        if not isinstance(reply, Completion):
            reply = Completion(reply or "", self._stop_reason(reply or "", asked.max_tokens))
        if self.is_a("LocalCompletionsAPI"):
            turns = [{"role": "user", "content": ""}]
            body = request_body(self.lm, turns, settings)
            dialect, reasoned = dialects.dialect_of(self.listing), bool(reply.reasoning)
            reply = replace(reply, in_force=dialects.in_force(dialect, asked, body, reasoned))
        elif self.is_a("HFLM") and asked.temperature and "top_k" not in settings:
            reply = replace(reply, in_force={"top_k": None})  # That of its generation config.
        opened = self.tags.opened
        if isinstance(prompt, str) and not opened:
            in_prompt = self.tags.delimiters.opened_by(prompt)
            opened = in_prompt if in_prompt or self.tokenizer else opened
        return replace(reply, opened=False if self.strips_reasoning or reply.reasoning else opened)

    def _stop_reason(self, text: str, max_tokens: int) -> StopReason:
        if self.tokenizer is None:
            return "unknown"
        tokens = len(self.tokenizer.tokenize(text))
        # Sampled text can tokenize a little shorter than it was generated.
        nearly = tokens >= max_tokens - max(2, max_tokens // 25)
        finished = text.rstrip().endswith((".", "!", "?"))
        if tokens >= max_tokens or (nearly and not finished):
            return "length"
        return "unknown" if self.strips_reasoning else "stop"
