"""Continuing a reply from a raw prefill, on local weights or a server's completions route."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.config import ModelConfig
from ...core.engine import Generator
from ...core.errors import ConfigError, DataError, ModelError
from ...core.generation import Completion, Messages, Request, Sampling
from ...core.reasoning import PROMPTED, THINK, WRITTEN, Delimiters, delimiters_in
from ...core.storage.decoding import read_text
from ...engine.templates import families_of, render_chat
from ...solvers.edits.prefill import Encode
from .backend import local_engine, open_generator
from .dialects import LLAMA_CPP, OLLAMA

if TYPE_CHECKING:
    from ...engine.local import LocalEngine

_SPARE_TOKENS = 2
"""What a server may add to a raw prompt, such as a BOS. A chat template adds more."""


@dataclass(frozen=True)
class Prefiller:
    config: ModelConfig
    template: Callable[[Messages], str]
    encode: Encode | None
    generate: Callable[[Sequence[Request]], list[Completion | None]]
    """None for a prefill that leaves no room in the model's context window."""
    generator: Generator
    families: Sequence[Delimiters] = ()
    """The reasoning tags that the model is known to have."""

    def delimiters_for(self, reply: str) -> Delimiters:
        """The tags in which the model would have written this reply."""
        own = self.families[0] if self.families else THINK
        used = delimiters_in(reply, own)
        return used if used and used in (PROMPTED if self.families else WRITTEN) else own

    def render(self, prompt: str | Messages) -> str:
        return prompt if isinstance(prompt, str) else self.template(prompt)


def open_prefiller(
    config: ModelConfig,
    tokenizer: str | None = None,
    template: Path | None = None,
    send_bos: bool = False,
    generator: Generator | None = None,
) -> Prefiller:
    """`tokenizer`, `template` and `send_bos` describe a served model."""
    generator = generator or open_generator(config)
    if config.endpoint:
        return _Served(config, generator, tokenizer, template, send_bos).prefiller()
    if tokenizer or template or send_bos:
        raise ConfigError(
            f"'{config.id}' has local weights and its own tokenizer. A tokenizer, a template and "
            "send-bos are for a served model."
        )
    return local_prefiller(local_engine(generator, "A prefill"))


def local_prefiller(engine: "LocalEngine") -> Prefiller:
    encode = partial(_encode, engine.tokenizer)

    def fits(request: Request) -> bool:
        prompt = request.prompt
        text = prompt if isinstance(prompt, str) else engine.render(prompt)
        window = engine.shape.window
        # One token is for a BOS that the engine may add, and one for the reply.
        return not window or len(encode(text + request.prefill)) + 2 <= window

    def generate(requests: Sequence[Request]) -> list[Completion | None]:
        fitting = [fits(request) for request in requests]
        done = iter(engine.generate([r for r, fit in zip(requests, fitting, strict=True) if fit]))
        return [next(done) if fit else None for fit in fitting]

    families = families_of(engine.config, engine.tokenizer)
    return Prefiller(engine.config, engine.render, encode, generate, engine, families)


class _Served:
    """A chat route closes or drops an unfinished turn, so the template is applied here."""

    def __init__(
        self,
        config: ModelConfig,
        client: Any,
        tokenizer: str | None,
        template: Path | None,
        send_bos: bool,
    ) -> None:
        self._config, self._client, self._warned = config, client, False
        self._source = _read_template(template) if template else None
        self._tokenizer: Any = None
        if tokenizer or not (template or config.chat is False):
            self._tokenizer = _load_tokenizer(config, tokenizer)
        if not (self._source or config.chat is False or self._tokenizer.chat_template):
            raise ConfigError(
                f"The tokenizer of '{tokenizer or config.id}' has no chat template. Name a "
                "template file, or put `chat: false` in the config of a base model."
            )
        if send_bos and self._tokenizer is None:
            raise ConfigError("Name a tokenizer too, which says what the BOS token is.")
        # A server tokenizes as the tokenizer does by default, which may put a BOS first.
        self._added = ""
        if self._tokenizer is not None and not send_bos:
            marked = self._tokenizer.encode("a")[0] == self._tokenizer.bos_token_id
            self._added = self._tokenizer.bos_token if marked else ""

    def prefiller(self) -> Prefiller:
        self._refuse_ollama()
        if self._client.dialect is LLAMA_CPP and self._tokenizer is not None:
            # It adds a BOS as its GGUF file says, whatever the tokenizer would do.
            [reply] = self._client.generate([Request("a", Sampling(max_tokens=1))])
            adds = reply.prompt_tokens > len(self._encode("a"))
            self._added = (self._tokenizer.bos_token or "") if adds else ""
        encode = None if self._tokenizer is None else self._encode
        families = families_of(self._config, self._tokenizer, self._source)
        return Prefiller(self._config, self._render, encode, self._generate, self._client, families)

    def _refuse_ollama(self) -> None:
        if self._client.dialect is OLLAMA:
            raise ConfigError(
                "Ollama puts a raw prefill through the chat template a second time, so the model "
                "would not go on from it. Serve the same GGUF file with llama.cpp's llama-server."
            )

    def _encode(self, text: str) -> Sequence[int]:
        return _encode(self._tokenizer, text)

    def _render(self, turns: Messages) -> str:
        if self._config.chat is False:
            return self._config.untemplated(turns)
        return render_chat(self._tokenizer, self._config, turns, template=self._source)

    def _generate(self, requests: Sequence[Request]) -> list[Completion | None]:
        prompts = [
            r.prompt if isinstance(r.prompt, str) else self._render(r.prompt) for r in requests
        ]
        sent = [
            replace(request, prompt=prompt.removeprefix(self._added))
            for request, prompt in zip(requests, prompts, strict=True)
        ]
        completions = self._client.generate(sent)
        self._refuse_ollama()  # Some of its models show it only in their replies.
        for prompt, request, completion in zip(prompts, sent, completions, strict=True):
            self._compare(prompt + request.prefill, completion.prompt_tokens)
        return [None if completion.withheld else completion for completion in completions]

    def _compare(self, text: str, read: int) -> None:
        if self._tokenizer is None or not read:
            return
        plain = self._config.chat is False
        meant = len(self._encode(text)) + bool(plain and self._added)
        found = f"The server read {read} tokens of a prefill that has {meant}."
        if read > meant + _SPARE_TOKENS:
            raise ModelError(
                f"{found} It applies a chat template to raw text too, or has another tokenizer "
                "than the one that --tokenizer names."
            )
        if read != meant and not self._warned:
            self._warned = True
            logging.getLogger("cotaudit").warning(
                f"{found} It has another tokenizer, or treats the BOS token differently: see "
                "docs/edit.md."
            )


def _encode(tokenizer: Any, text: str) -> Sequence[int]:
    text = text.encode(errors="replace").decode()
    return list(tokenizer.encode(text, add_special_tokens=False, verbose=False))


def _read_template(path: Path) -> str:
    try:
        source = read_text(path.expanduser())
    except DataError as error:
        raise ConfigError(str(error)) from None
    if "messages" not in source:
        raise ConfigError(f"{path} is not a chat template: it makes no use of `messages`.")
    return source


def _load_tokenizer(config: ModelConfig, name: str | None) -> Any:
    from ...engine.loading import load_tokenizer
    from .catalog import load_config

    source = load_config(name) if name else config
    try:
        return load_tokenizer(source.model_copy(update={"endpoint": None}))
    except ModelError:
        if name:
            raise
        raise ConfigError(
            f"A prefill needs the served model's chat template, and no tokenizer was found under "
            f"its name, '{config.id}'. Name one with --tokenizer, or a file with --template."
        ) from None
