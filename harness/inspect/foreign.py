"""Room to reason, and the reasoning's tags, on Inspect's own providers."""

from collections.abc import Awaitable, Callable
from typing import Any

from inspect_ai.model import Model, ModelOutput

from ...core.config import Thinking
from ...core.content import read_message
from ...core.generation import Sampling
from ..models import refusals
from ..models.loaded import codec_of, may_reason, with_fixed_date
from ..models.replies import USED_UP

_REASONS = "_cotaudit_reasons"
_PROMPT_TOKENS = 1024
"""What is left for a prompt, where a server names its window and we cannot count."""


def is_hf(model: Model) -> bool:
    return hasattr(model.api, "hf_chat")


def adapt_hf(model: Model, tags: Thinking) -> bool:
    """Fix the template's date, and keep tags that are special tokens. Whether it may reason."""
    api: Any = model.api
    if _REASONS not in vars(api):
        template = api._effective_chat_template()
        if (fixed := with_fixed_date(template)) != template:
            api.chat_template = fixed
        variables = {"enable_thinking": api.enable_thinking}
        codec = codec_of(api.tokenizer, tags, template is not None, variables)
        if codec and codec.families:
            decode = codec.decode
            api.tokenizer.batch_decode = lambda sequences, **_: [
                decode([int(token) for token in row]) for row in sequences
            ]
        vars(api)[_REASONS] = codec is None or may_reason(codec, api.model)
    return bool(vars(api)[_REASONS])


def adapt_openai(model: Model) -> None:
    """Inspect's OpenAI-compatible providers fail on content that is a list of typed parts."""
    api: Any = model.api
    if not (theirs := getattr(type(api), "chat_choices_from_completion", None)):
        return

    def choices(completion: Any, tools: Any) -> Any:
        for message in (choice.message for choice in completion.choices or ()):
            if isinstance(message.content, list):
                spoken, message.reasoning_content = read_message(dict(message))
                message.content = "".join(spoken)
        return theirs(api, completion, tools)

    api.chat_choices_from_completion = choices


def hf_room(model: Model, prompt: str) -> int | None:
    """What the window leaves. The provider would write past it."""
    api: Any = model.api
    config = api.model.config.get_text_config(decoder=True)
    window = getattr(config, "max_position_embeddings", None)
    # It pads a batch to its longest prompt, and batches only requests with equal settings.
    return window and max(1, (window - len(api.tokenizer.tokenize(prompt)) - 2) // 64 * 64)


async def within_room(
    generate: Callable[[int], Awaitable[ModelOutput]], limit: int
) -> tuple[ModelOutput, int]:
    """The output at the first token limit that a server takes, and that limit."""
    while True:
        try:
            output = await generate(limit)
            if not is_refusal(output) or limit <= Sampling().max_tokens:
                return output, limit
            words = output.completion
        except Exception as error:  # Each provider raises its own library's errors.
            # Inspect puts our request before the server's words.
            words = str(error).rpartition("\n}\n")[2]
            if refusals.is_cut_off(words):
                return ModelOutput.from_content("", USED_UP.text, "max_tokens"), limit
            if not refusals.is_too_long(words) or limit <= Sampling().max_tokens:
                raise
        less = _PROMPT_TOKENS if refusals.is_window(words) else 0
        sizes = [size - less for size in refusals.sizes_in(words) if size <= limit]
        limit = max((size for size in sizes if _PROMPT_TOKENS < size < limit), default=limit // 2)


def is_refusal(output: ModelOutput) -> bool:
    """The server had no room, and Inspect put its error message in the reply's place."""
    return bool(output.choices) and output.stop_reason == "model_length" and not output.usage
