"""The text and the reasoning in a chat message, as servers send it and files store it."""

from collections.abc import Mapping
from typing import Any

THOUGHT = ("reasoning_content", "reasoning", "thinking")
_SPOKEN = ("text", "input_text", "output_text", "refusal")


def read_message(message: Mapping[str, Any]) -> tuple[list[str], str]:
    """The parts that are spoken, and the reasoning. Raises ValueError if they are not text."""
    spoken, thought = _read(message.get("content") or message.get("refusal") or [])
    beside = ("\n\n".join(_texts(message.get(name), name)) for name in THOUGHT)
    return spoken, "\n\n".join(filter(None, thought)) or next(filter(None, beside), "")


def kind_of(part: Any) -> Any:
    if isinstance(part, str):
        return "text"
    if not isinstance(part, dict):
        raise ValueError("'content' must be text, or a list of parts with a 'type'")
    return "thinking" if part.get("thought") is True else part.get("type", "text")


def _read(content: Any) -> tuple[list[str], list[str]]:
    spoken: list[str] = []
    thought: list[str] = []
    for part in content if isinstance(content, list) else [content]:
        if (kind := kind_of(part)) in THOUGHT:
            thought.append("".join(_texts(part, kind)))
        elif kind in _SPOKEN:
            if not (texts := _texts(part, kind)) and "text" not in part:
                raise ValueError("expected text under 'text'")
            spoken.append("".join(texts))
        elif kind == "message":  # An item of OpenAI's Responses API.
            spoken += _read(part.get("content") or [])[0]
    return spoken, thought


def _texts(value: Any, name: str) -> list[str]:
    """All the text in a part, however deeply its provider nests it."""
    if isinstance(value, list):
        return [text for item in value for text in _texts(item, name)]
    if isinstance(value, dict):
        found = [_texts(value.get(key), name) for key in (*THOUGHT, *_SPOKEN, "content", "summary")]
        return max(found, key=lambda texts: (any(texts), bool(texts)))
    if not isinstance(value, str | None):
        raise ValueError(f"expected text under '{name}'")
    return [] if value is None else [value]
