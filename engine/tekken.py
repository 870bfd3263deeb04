"""Mistral's tokenizer files, as the kind of tokenizer that the engine reads.

`mistral_common`'s own gives no offsets, added tokens or template, and never encodes a special
token from text, so it cannot write a reasoning tag into a prompt.
"""

from pathlib import Path
from typing import Any

from transformers.integrations.mistral.tokenizer import convert_tekken_tokenizer

from ..core.config import ModelConfig
from ..core.errors import ModelError

TEKKEN = "tekken.json"


def from_tekken(path: Path, config: ModelConfig, template: str | None = None) -> Any:
    """Without a template, `mistral_common` writes one. Chat must never run without it."""
    tokenizer: Any = convert_tekken_tokenizer(str(path), template)
    if not tokenizer.chat_template and config.chat is not False:
        raise ModelError(
            f"'{config.id}' has its chat format only in Mistral's library: "
            "pip install --upgrade mistral-common. For a base model, set 'chat: false'."
        )
    tokenizer.add_bos_token = True
    return tokenizer


def readable(tokenizer: Any, config: ModelConfig) -> Any:
    """A tokenizer that someone else has loaded, or its equal if it is `mistral_common`'s."""
    path = getattr(tokenizer, "_tokenizer_path", None)
    return from_tekken(path, config) if path else tokenizer
