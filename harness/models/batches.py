"""Files in the format of OpenAI's Batch API, which vLLM's `run-batch` shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...core.content import read_message
from ...core.errors import DataError
from ...core.generation import Completion, Messages
from ...core.logprobs import read_logprobs
from ...core.records import StopReason
from .replies import FILTERED, BadReplyError, read_choice


@dataclass(frozen=True)
class Result:
    name: str
    """Its `custom_id`."""
    model: str
    """Empty for a request that failed."""
    replies: tuple[Completion, ...]


def request_row(name: str, model: str, messages: Messages) -> dict[str, Any]:
    """It sets no temperature and no limit, as reasoning models refuse the usual ones."""
    body = {"model": model, "messages": list(messages)}
    return {"custom_id": name, "method": "POST", "url": "/v1/chat/completions", "body": body}


def is_result(row: Mapping[str, Any]) -> bool:
    answered = isinstance(row.get("response"), dict) or (
        row.get("error") and not row.get("response")
    )
    return "custom_id" in row and "trace_version" not in row and bool(answered)


def read_result(row: Mapping[str, Any], place: str) -> Result:
    name, response = str(row["custom_id"]), row.get("response") or {}
    try:
        body, status = response.get("body") or {}, response.get("status_code") or 200
        if (error := row.get("error") or body.get("error")) or status != 200:
            said = error.get("message") if isinstance(error, dict) else error
            raise BadReplyError(said or f"status {status}")
        replies = (
            [_output(body)] if "output" in body else [read_choice(c, {}) for c in body["choices"]]
        )
        if not replies:
            raise BadReplyError("it has no choices")
    except BadReplyError as error:
        return Result(name, "", (Completion("", failure=f"the request failed: {error!s:.300}"),))
    except (KeyError, TypeError, AttributeError, ValueError):
        raise DataError(
            f"{place}: it has a 'custom_id', but no reply of a batch's results."
        ) from None
    return Result(name, str(body.get("model") or ""), tuple(replies))


def _output(body: Mapping[str, Any]) -> Completion:
    """A reply of the Responses API."""
    cause = (body.get("incomplete_details") or {}).get("reason")
    if cause == "content_filter":
        return FILTERED
    spoken, reasoning = read_message({"content": body["output"]})
    messages = (item for item in body["output"] if item.get("type") == "message")
    parts = (part for item in messages for part in item["content"] if isinstance(part, dict))
    text, entries = "".join(spoken), [e for part in parts for e in part.get("logprobs") or ()]
    ending: StopReason = "length" if cause else "stop"
    return Completion(text, ending, None, reasoning, logprobs=read_logprobs(entries, text))
