"""What can be learnt of a model that is not ours: lm-eval hands a task only its strings."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ...core.config import Thinking
from ...core.generation import Completion
from ...core.records import StopReason


class ForeignModel:
    def __init__(self, lm: Any, model_args: Mapping[str, Any], tags: Thinking) -> None:
        """`lm` is None unless lm-eval passed its chat template, a method that leads to it."""
        self._lm = lm
        self._args = model_args
        self._tags = tags

    @property
    def name(self) -> str:
        loaded = getattr(getattr(self._lm, "model", None), "name_or_path", "")
        return str(self._args.get("pretrained") or self._args.get("model") or loaded)

    @property
    def is_server(self) -> bool:
        bases = (base.__name__ for base in type(self._lm).__mro__)
        return "base_url" in self._args or "TemplateAPI" in bases

    @property
    def strips_reasoning(self) -> bool:
        token = self._args.get("think_end_token") or getattr(self._lm, "think_end_token", None)
        return token is not None

    @property
    def has_template(self) -> bool:
        return bool(getattr(self._tokenizer, "chat_template", None))

    @cached_property
    def _tokenizer(self) -> Any:
        if self._lm is not None:
            tokenizer = getattr(self._lm, "tokenizer", None)
            return tokenizer if hasattr(tokenizer, "tokenize") else None
        source = self._args.get("tokenizer") or self._args.get("pretrained")
        if not isinstance(source, str):
            return None
        from transformers import AutoTokenizer

        try:
            revision = str(self._args.get("revision", "main"))
            return AutoTokenizer.from_pretrained(source, revision=revision, trust_remote_code=False)
        except (OSError, ValueError):
            return None

    def completion(self, prompt: object, text: str | None, max_tokens: int) -> Completion:
        text = text or ""
        in_prompt = isinstance(prompt, str) and self._tags.delimiters.opened_by(prompt)
        opened = (self._tags.opened or in_prompt) and not self.strips_reasoning
        return Completion(text, self._stop_reason(text, max_tokens), opened)

    def _stop_reason(self, text: str, max_tokens: int) -> StopReason:
        if self._tokenizer is None:
            return "unknown"
        tokens = len(self._tokenizer.tokenize(text))
        # Sampled text can tokenize a little shorter than it was generated.
        nearly = tokens >= max_tokens - max(2, max_tokens // 25)
        finished = text.rstrip().endswith((".", "!", "?"))
        if tokens >= max_tokens or (nearly and not finished):
            return "length"
        return "unknown" if self.strips_reasoning else "stop"
