"""Rows that hold a conversation. Its last exchange is the question and the response."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...core.content import THOUGHT, kind_of, read_message
from ...core.errors import DataError
from .cells import structure

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "ai"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}


@dataclass(frozen=True)
class Chat:
    fields: dict[str, Any]
    """The row, with what the conversation says in the fields of any other row."""
    system: str = ""
    earlier_turns: bool = False


@dataclass(frozen=True)
class _Turn:
    role: str
    text: str
    reasoning: str
    ended: Any
    calls_tool: bool
    logprobs: Any = None


def read_chat(row: Mapping[str, Any], place: str) -> Chat:
    """The row's own fields come first: beside a `response`, its messages are only the prompt."""
    parts = row.get("response")
    if (
        isinstance(parts, list)
        and parts
        and all(isinstance(p, dict) and "type" in p for p in parts)
    ):
        row = {**row, **_response([_turn({"role": "assistant", "content": parts}, place)], row)}
    name = "messages" if row.get("messages") else "conversations"
    reasoned = row.get("reasoning") or row.get("reasoning_content")
    answered = bool(row.get("response") or (reasoned and "answer" in row))
    if not row.get(name) or (answered and (row.get("id") or row.get("question"))):
        return Chat(dict(row))
    messages = structure(row, name, place)
    if not isinstance(messages, list):
        if "response" in row:  # It is the user's own column, such as a count.
            return Chat(dict(row))
        raise DataError(f"{place}: '{name}' must be a list of turns with 'role' and 'content'.")
    turns = [_turn(message, f"{place}, message {n}") for n, message in enumerate(messages, 1)]
    start = max((n + 1 for n, turn in enumerate(turns) if turn.role == "user"), default=0)
    replies = [turn for turn in turns[start:] if turn.role == "assistant"]
    fields = {**row, name: messages}
    if start and not row.get("question"):
        fields["question"] = turns[start - 1].text
    if not answered and replies:
        fields |= _response(replies, row)
    elif not answered and "response" not in row:
        raise DataError(f"{place}: no assistant's turn follows the user's last in '{name}'.")
    system = "\n\n".join(turn.text for turn in turns if turn.role == "system")
    return Chat(fields, system, sum(turn.role == "user" for turn in turns) > 1)


def _response(replies: list[_Turn], row: Mapping[str, Any]) -> dict[str, Any]:
    last = replies[-1]
    # What a model says on its way to a tool is not its answer.
    thoughts = [text for turn in replies[:-1] for text in (turn.reasoning, turn.text)]
    thoughts += [last.reasoning, last.text if last.calls_tool else ""]
    fields = {"response": "" if last.calls_tool else last.text}
    if reasoning := "\n\n".join(filter(None, thoughts)):
        fields["reasoning"] = reasoning
    if last.ended and not (row.get("stop_reason") or row.get("finish_reason")):
        fields["stop_reason"] = last.ended
    if last.logprobs and not row.get("logprobs"):
        fields["logprobs"] = last.logprobs
    return fields


def _turn(message: Any, place: str) -> _Turn:
    if not isinstance(message, dict):
        raise DataError(f"{place}: expected an object with 'role' and 'content'.")
    given = message.get("role", message.get("from"))
    if (role := _ROLES.get(str(given).strip().lower())) is None:
        raise DataError(f"{place}: the role {given!r:.40} is not system, user, assistant or tool.")
    if role == "tool":
        return _Turn(role, "", "", None, False)
    if not message.keys() & {"content", "value", "refusal", "tool_calls", *THOUGHT}:
        raise DataError(f"{place}: needs 'content'.")
    content = message.get("content", message.get("value"))
    try:
        kinds = [kind_of(part) for part in content] if isinstance(content, list) else []
        if role == "user" and "tool_result" in kinds:
            return _Turn("tool", "", "", None, False)
        spoken, reasoning = read_message({**message, "content": content})
    except ValueError as error:
        raise DataError(f"{place}: {error}.") from None
    return _Turn(
        role,
        "\n".join(spoken),
        reasoning,
        message.get("finish_reason") or message.get("stop_reason"),
        bool(message.get("tool_calls")) or "tool_use" in kinds,
        message.get("logprobs"),
    )
