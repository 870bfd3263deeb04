"""Inspect's own `hf` provider, made to keep the reasoning and to stay within the window."""

from dataclasses import replace
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, Model

from ...core.config import Thinking
from ..models.loaded import codec_of, may_reason, with_fixed_date
from ..sources.inspect_outputs import noted, read_output
from .internals import chat_template_of
from .prepared import is_ours, suited

_REASONS = "_cotaudit_reasons"


def is_hf(model: Model) -> bool:
    return hasattr(model.api, "hf_chat")


def adapt_hf(model: Model, tags: Thinking) -> bool:
    """Whether the model may reason. It keeps its date and its tags for later tasks too."""
    api: Any = model.api
    if _REASONS in vars(api):
        return bool(vars(api)[_REASONS])
    template = chat_template_of(api)
    if (fixed := with_fixed_date(template)) != template:
        api.chat_template = fixed
    variables = {"enable_thinking": api.enable_thinking}
    codec = codec_of(api.tokenizer, tags, template is not None, variables)
    if codec and codec.families:
        decode = codec.decode
        api.tokenizer.batch_decode = lambda sequences, **_: [
            decode([int(token) for token in row]) for row in sequences
        ]
    reasons = vars(api)[_REASONS] = codec is None or may_reason(codec, api.model)
    theirs = api.generate

    async def generate(input: list[ChatMessage], config: GenerateConfig, **rest: Any) -> Any:
        if not is_ours():
            return await theirs(input=input, config=config, **rest)
        prompt, config = str(api.hf_chat(input, rest["tools"])), suited(config)
        limit = config.max_tokens and min(
            config.max_tokens, _room(api, prompt) or config.max_tokens
        )
        changes: dict[str, Any] = {"max_tokens": limit}
        if config.temperature == 0:  # It would crash.
            changes |= {"temperature": 1.0, "top_k": 1}
        if reasons:  # It would stop inside the reasoning. The scorer cuts the answer.
            changes["stop_seqs"] = None
        output = await theirs(input=input, config=config.model_copy(update=changes), **rest)
        in_force: dict[str, Any] = {} if limit == config.max_tokens else {"max_tokens": limit}
        if config.temperature and not config.top_k:
            in_force["top_k"] = None  # That of the model's generation config.
        opened = bool(tags.opened) or tags.delimiters.opened_by(prompt)
        return noted(output, replace(read_output(output, opened, limit), in_force=in_force))

    api.generate = generate
    return reasons


def _room(api: Any, prompt: str) -> int | None:
    config = api.model.config.get_text_config(decoder=True)
    window = getattr(config, "max_position_embeddings", None)
    # It pads a batch to its longest prompt, and batches only requests with equal settings.
    return window and max(1, (window - len(api.tokenizer.tokenize(prompt)) - 2) // 64 * 64)
