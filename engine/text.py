"""Between text and tokens: chat templates, prefills, reasoning tags and stop strings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..core.config import ModelConfig
from ..core.errors import ConfigError, ModelError
from ..core.generation import Messages, Request
from ..core.reading import Span
from ..core.reasoning import THINK, ends_thinking
from .templates import families_of, render_chat

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Prompt:
    tokens: Tokens
    opened: bool
    """It ends inside a reasoning block."""


class Codec:
    """A tokenizer, used as a model's config says."""

    def __init__(self, tokenizer: Any, config: ModelConfig) -> None:
        templated = bool(getattr(tokenizer, "chat_template", None))
        if config.chat and not templated:
            raise ConfigError(f"'{config.id}' has no chat template: remove 'chat: true'.")
        self.chat = templated and config.chat is not False
        self._tokenizer, self._config = tokenizer, config
        self.families = families_of(config, tokenizer)
        self.delimiters = self.families[0] if self.families else THINK
        special = {i for i, token in tokenizer.added_tokens_decoder.items() if token.special}
        names = {i: self._raw([i]) for i in special.union(tokenizer.all_special_ids)}
        kept = [part for tags in self.families for part in (tags.open, *tags.tokens)]
        self.hidden = {i: name for i, name in names.items() if not any(name in k for k in kept)}
        """The special tokens that are left out of text, with their names."""
        # Some tokenizers treat the start of a text specially. After an anchor, none does.
        self._anchor = self.encode("a")
        self._anchor_length = len(self._raw(self._anchor))
        self._spelled: dict[int, str] = {}
        self._line = self.encode("a\n")
        marked = tokenizer.encode("a")
        self._lead = tuple(marked[: marked.index(self._anchor[0])]) if self._anchor else ()

    def render(self, messages: Messages, add_generation_prompt: bool = True) -> str:
        if not self.chat:
            return self._config.untemplated(messages)
        return render_chat(self._tokenizer, self._config, messages, add_generation_prompt)

    def prompt(self, request: Request) -> Prompt:
        """A request's prompt and prefill, tokenized as the one text that they are."""
        source, prefill, tags = request.prompt, request.prefill, self.delimiters
        text = source if isinstance(source, str) else self.render(source)
        opened = tags.opened_by(text)
        if text.rstrip().endswith(tags.open) and prefill.lstrip().startswith(tags.open):
            text, prefill = text.rstrip().removesuffix(tags.open), prefill.lstrip()
        tokens = self.encode(text + prefill)
        templated = self.chat and not isinstance(source, str)
        if not templated and tokens[: len(self._lead)] != self._lead:
            tokens = self._lead + tokens
        if not tokens:
            if self._tokenizer.bos_token_id is None:
                raise ConfigError("The prompt is empty, and the model has no token to start from.")
            tokens = (self._tokenizer.bos_token_id,)
        return Prompt(tokens, ends_thinking(prefill, opened, tags))

    def encode(self, text: str) -> Tokens:
        # A lone surrogate, which JSON allows, is not text to a tokenizer.
        text = text.encode(errors="replace").decode()
        return tuple(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def locate(self, text: str, templated: bool) -> tuple[Tokens, list[Span]]:
        """A whole text's tokens, with any that must lead it, and the characters of each."""
        found = self._tokenizer(
            text.encode(errors="replace").decode(),
            add_special_tokens=False,
            return_offsets_mapping=True,
            verbose=False,
        )
        if "offset_mapping" not in found:
            raise ModelError("Reading needs a tokenizer that gives offsets: a tokenizer.json.")
        tokens, spans, reached = tuple(found["input_ids"]), [], 0
        for start, end in found["offset_mapping"]:
            # Some tokenizers trim the spaces off a token's offsets.
            spans.append((min(start, reached), end))
            reached = end
        if templated or tokens[: len(self._lead)] == self._lead:
            return tokens, spans
        return self._lead + tokens, [(0, 0)] * len(self._lead) + spans

    @property
    def first_token(self) -> int | None:
        """What can stand before a text that has no prompt."""
        ids = (self._tokenizer.bos_token_id, self._tokenizer.eos_token_id)
        return next((token for token in ids if token is not None), None)

    def spell(self, token: int) -> str:
        """One token's text, even if it is a special one."""
        if token not in self._spelled:
            self._spelled[token] = self.hidden.get(token) or self.decode([token])
        return self._spelled[token]

    def encode_continuation(self, text: str) -> Tokens:
        """Tokens for the middle of a text, without the space that some tokenizers put first."""
        for lead, anchor in (("a", self._anchor), ("a\n", self._line)):
            tokens = self.encode(lead + text)
            if tokens[: len(anchor)] == anchor:
                return tokens[len(anchor) :]
        return self.encode(text)

    def decode(self, tokens: Sequence[int]) -> str:
        """The text that these tokens add to a prompt."""
        shown = [token for token in tokens if token not in self.hidden]
        return self._raw([*self._anchor, *shown])[self._anchor_length :]

    def _raw(self, tokens: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(
            list(tokens), skip_special_tokens=False, clean_up_tokenization_spaces=False
        )
        return text
