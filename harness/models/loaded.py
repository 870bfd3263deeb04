"""A model that a framework has loaded itself, read as our engine would read it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...core.config import DEFAULT_DATE, ModelConfig, Thinking
from ...core.errors import ConfigError

if TYPE_CHECKING:
    from ...engine.text import Codec


def codec_of(
    tokenizer: Any, tags: Thinking, chat: bool, variables: Mapping[str, Any]
) -> "Codec | None":
    """None if the tokenizer is not one of transformers' own."""
    if tokenizer is None:
        return None
    from ...engine.tekken import readable
    from ...engine.text import Codec

    plain = {name: v for name, v in variables.items() if isinstance(v, bool | int | str)}
    config = ModelConfig(
        id="theirs", chat=None if chat else False, template_args=plain, thinking=tags
    )
    tokenizer = readable(tokenizer, config)
    own = isinstance(getattr(tokenizer, "added_tokens_decoder", None), dict)
    return Codec(tokenizer, config) if own else None


def may_reason(codec: "Codec", weights: Any) -> bool:
    """`weights` are asked if they are a causal transformers model."""
    from transformers import PreTrainedModel

    from ...engine.manner import reasons

    causal = isinstance(weights, PreTrainedModel) and not weights.config.is_encoder_decoder
    try:
        return reasons(codec, (lambda: weights) if causal else None)
    except ConfigError:  # The framework renders its prompts with more variables than we know of.
        return True


def with_fixed_date(template: Any) -> Any:
    from ...engine.templates import dated

    return dated(template, DEFAULT_DATE) if isinstance(template, str) else template
