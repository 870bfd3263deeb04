"""From an OpenAI-compatible server's JSON to a completion."""

import re
from collections.abc import Mapping
from typing import Any

from ...core.content import read_message
from ...core.generation import Completion
from ...core.logprobs import read_logprobs
from ...core.records import stop_reason
from ...core.traces import FILTER_FAILURE
from .refusals import is_filter

FILTERED = Completion("", failure=FILTER_FAILURE)
"""What a filter lets through is not the model's answer."""
NO_ROOM = Completion("", "length", failure="the server had no room for the reply")
USED_UP = Completion("", "length", failure="the server gave nothing of a reply that was too long")

_BROKEN_OFF = re.compile(r"abort|error|cancel|timeout|insufficient", re.IGNORECASE)


class BadReplyError(Exception):
    """A reply with status 200 that is no result. Asking again may give one."""


def read_choice(choice: Mapping[str, Any], usage: Mapping[str, Any]) -> Completion:
    """One choice. Whether the prompt opened its reasoning is left unknown."""
    ending = str(choice.get("finish_reason") or "")
    if _BROKEN_OFF.search(ending):
        raise BadReplyError(f"its reply ended with finish_reason '{ending}'")
    if is_filter(ending):
        return FILTERED
    message = (choice["message"] or {}) if "message" in choice else {"content": choice["text"]}
    spoken, reasoning = read_message(message)
    if not (any(spoken) or reasoning or ending):
        raise BadReplyError("its reply has neither text nor a finish_reason")
    return Completion(
        "".join(spoken),
        "length" if ending == "repetition" else stop_reason(ending),
        None,
        reasoning,
        int(usage.get("prompt_tokens") or 0),
        int(usage.get("completion_tokens") or 0),
        logprobs=read_logprobs(choice.get("logprobs"), "".join(spoken)),
    )
