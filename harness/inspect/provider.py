"""`--model cotaudit/MODEL`: a model by config, local or served, whose reasoning is kept."""

import secrets
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessage,
    ChatMessageAssistant,
    Content,
    ContentReasoning,
    ContentText,
    GenerateConfig,
    ModelAPI,
    ModelOutput,
    ModelUsage,
    StopReason,
)
from inspect_ai.tool import ToolChoice, ToolInfo

from ...core.config import ModelConfig
from ...core.errors import ConfigError
from ...core.generation import Completion, Messages, Request, Sampling, derive_seed
from ...core.storage.journal import resume_mode
from ...core.storage.store import digest
from ..models.backend import (
    identity_of,
    local_engine,
    open_generator,
    provenance,
    warn_if_untemplated,
)
from ..models.catalog import config_sampling, load_config
from ..run.resuming import GENERATING, code_version
from ..sources.inspect_outputs import METADATA_KEY
from .batching import Batcher
from .errors import plain_errors
from .prepared import suited
from .saving import saved_or_made

_STOP_REASONS: dict[str, StopReason] = {"stop": "stop", "length": "max_tokens"}


class CotauditAPI(ModelAPI):
    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig | None = None,
        batch_size: int | None = None,
        **overrides: Any,
    ) -> None:
        """`overrides` (-M) replace top-level keys of the config, such as `dtype` or `device`."""
        super().__init__(model_name, base_url, api_key, [], config or GenerateConfig())
        with plain_errors():
            if base_url:
                raise ConfigError("Put the server's address in the config, as endpoint.base_url.")
            resume_mode()
            self.model_config = load_config(model_name, **overrides)
            self.generator = open_generator(self.model_config, batch_size)
            if not self.model_config.endpoint:
                # A wrong name should stop the run here: a failure later would still exit with 0.
                _ = local_engine(self.generator, "A tokenizer").tokenizer
                warn_if_untemplated(self.model_config, self.generator)
        self._batcher = Batcher[Request, Completion](self.generator.generate)

    def max_connections(self) -> int:
        endpoint = self.model_config.endpoint
        # The engine refills its own batch, so it is given more than it decodes at once.
        return endpoint.concurrency if endpoint else 320

    def connection_key(self) -> str:
        return self.model_name

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        if tools:
            raise ConfigError("The cotaudit provider does not support tool calls.")
        request = self.request(to_turns(input), suited(config))
        completion = await saved_or_made(
            [self._identity, request if config.seed is not None else replace(request, seed=0)],
            partial(self._complete, request),
            lambda saved: Completion(**saved),
        )
        return to_output(self.model_name, self.model_config, request, completion)

    @cached_property
    def _identity(self) -> str:
        return digest(code_version(*GENERATING), identity_of(self.generator, self.model_config))

    async def _complete(self, request: Request, save: Callable[[Completion], None]) -> Completion:
        if not self.model_config.endpoint:
            return await self._batcher(request)
        client: Any = self.generator
        completion: Completion = await client.complete(request, save)
        return completion

    def defaults(self, task: Sampling, limit: int | None) -> Sampling:
        """A task's settings for this model. With a `limit`, it is not asked whether it reasons."""
        return config_sampling(self.model_config, task, None if limit else self.generator)

    def request(self, turns: Messages, config: GenerateConfig) -> Request:
        sampling = to_sampling(config, self.defaults(Sampling(), config.max_tokens))
        seed = secrets.randbits(31) if config.seed is None else derive_seed(config.seed, turns)
        return Request(turns, sampling, seed)


def to_output(
    name: str, config: ModelConfig, request: Request, completion: Completion
) -> ModelOutput:
    delimiters = config.thinking.delimiters
    split = completion.split(delimiters)
    content: list[Content] = [ContentText(text=split.answer)]
    if split.reasoning:
        content.insert(0, ContentReasoning(reasoning=split.reasoning))
    message = ChatMessageAssistant(content=content, model=name, source="generate")
    otherwise: StopReason = "content_filter" if completion.failure else "unknown"
    stop_reason = _STOP_REASONS.get(completion.stop_reason, otherwise)
    return ModelOutput(
        model=name,
        choices=[ChatCompletionChoice(message=message, stop_reason=stop_reason)],
        usage=ModelUsage(
            input_tokens=completion.prompt_tokens,
            output_tokens=completion.tokens,
            total_tokens=completion.prompt_tokens + completion.tokens,
        ),
        metadata={
            METADATA_KEY: {
                "completion": asdict(completion),
                "delimiters": asdict(delimiters),
                "provenance": provenance(config, request.sampling).as_json(),
            }
        },
    )


def to_turns(messages: list[ChatMessage]) -> Messages:
    return [{"role": message.role, "content": message.text} for message in messages]


def to_sampling(config: GenerateConfig, defaults: Sampling) -> Sampling:
    given: dict[str, Any] = {
        "temperature": config.temperature,
        "top_p": config.top_p,
        "top_k": config.top_k,
        "max_tokens": config.max_tokens,
        "stop": None if config.stop_seqs is None else tuple(config.stop_seqs),
    }
    return replace(defaults, **{name: value for name, value in given.items() if value is not None})
