"""Whether a model reasons before it answers."""

from collections.abc import Callable
from typing import Any

import torch

from ..core.generation import Request
from ..core.reasoning import ends_thinking, tags_in
from .text import Codec

_QUESTION = [{"role": "user", "content": "Which is the seventh prime, and why?"}]
_LONGEST_TAG = 6
"""In tokens."""


def reasons(codec: Codec, weights: Callable[[], Any] | None) -> bool:
    """By its prompt and its tags. A chat model that shows none is asked, if it can be.

    Some write their tags in ordinary tokens, which neither template nor vocabulary gives away.
    """
    if not codec.chat:
        return bool(codec.families)
    prompt = codec.render(_QUESTION)
    tags = tags_in(prompt, codec.delimiters)
    if tags and tags[-1].closes and not prompt[tags[-1].end :].strip():
        return False  # The template has written an empty block: thinking is off.
    if codec.families or tags or weights is None:
        return True
    return ends_thinking(_first_words(codec, weights()), False)


@torch.inference_mode()
def _first_words(codec: Codec, model: Any) -> str:
    prompt, written = codec.prompt(Request(_QUESTION)).tokens, list[int]()
    for _ in range(_LONGEST_TAG):
        tokens = torch.tensor([[*prompt, *written]], device=model.device)
        written.append(int(model(input_ids=tokens, use_cache=False).logits[0, -1].argmax()))
        if codec.decode(written).lstrip()[:1].isalnum():
            break
    return codec.decode(written)
