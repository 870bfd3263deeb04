"""A reply laid out as the reading model would have written it, and where its own tokens lie."""

import re
from bisect import bisect_left
from dataclasses import dataclass

from ...core.errors import ConfigError
from ...core.generation import Messages
from ...core.reading import Script, Span
from ...core.reasoning import Split, split_response
from ..text import Codec, Tokens

_STAND_IN = "Zebra"


@dataclass(frozen=True)
class Layout:
    tokens: Tokens
    """All that the model reads: prompt, tags and reply."""
    parts: dict[str, list[int]]
    """The positions in `tokens` of `reasoning`, `answer` and `both`. None is 0."""
    spans: list[Span]
    """Where each token of `both` stands in the script's text."""
    marks: list[int]
    """The position at which each of the script's marks is read."""
    lead: int
    """The tokens before the prompt's last paragraph: instructions and examples, often shared."""


def lay_out(script: Script, codec: Codec) -> Layout:
    """Raises ConfigError for a script that this model cannot be given."""
    prompt = script.prompt or ([{"role": "user", "content": ""}] if codec.chat else "")
    before, between = _frame(prompt, script, codec)
    templated = codec.chat and not isinstance(prompt, str)
    tokens, offsets = codec.locate(before + script.reasoning + between + script.answer, templated)
    stretches = {
        "reasoning": (len(before), len(script.reasoning), 0),
        "answer": (
            len(before + script.reasoning + between),
            len(script.answer),
            len(script.text) - len(script.answer),
        ),
    }
    parts: dict[str, list[int]] = {}
    spans: list[Span] = []
    for part, (origin, length, shift) in stretches.items():
        clipped = [(max(start - origin, 0), min(end - origin, length)) for start, end in offsets]
        parts[part] = [at for at, (start, end) in enumerate(clipped) if start < end]
        spans += [(clipped[at][0] + shift, clipped[at][1] + shift) for at in parts[part]]
    if not spans:
        raise ConfigError("There is no text to read.")
    both = parts["both"] = parts["reasoning"] + parts["answer"]
    if both[0] == 0:
        if codec.first_token is None:
            raise ConfigError("The prompt is empty, and the model has no token to start from.")
        tokens = (codec.first_token, *tokens)
        parts = {part: [at + 1 for at in places] for part, places in parts.items()}
    starts = [start for start, _ in spans]
    places = [parts["both"][0] - 1, *parts["both"]]
    marks = [places[bisect_left(starts, mark)] for mark in script.marks]
    asked = prompt if isinstance(prompt, str) else prompt[-1]["content"]
    head, _, last = asked.strip().rpartition("\n\n")
    lead = bisect_left([start for start, _ in offsets], before.rfind(last)) if head else 0
    return Layout(tokens, parts, spans, marks, lead)


def _frame(prompt: str | Messages, script: Script, codec: Codec) -> tuple[str, str]:
    """What precedes the reply, and what stands between its reasoning and its answer."""
    tags = codec.delimiters
    text = prompt if isinstance(prompt, str) else codec.render(prompt)
    closing = tags.closing
    empty_block = rf"{re.escape(tags.open)}\s*{re.escape(tags.close)}\s*"
    if tags.opened_by(text):
        text += "" if text[-1].isspace() else tags.opening.removeprefix(tags.open)
        if not script.reasoning:
            return text + closing, ""
    elif script.reasoning:
        # A template with thinking turned off ends in an empty block, which the reasoning fills.
        text = re.sub(rf"{empty_block}\Z", "", text) + tags.opening
    elif codec.chat and not isinstance(prompt, str):
        lead = _lead(prompt, text, codec)
        return text + ("" if split_response(lead, tags) != Split("", "") else lead), ""
    else:
        # Replies are stored stripped, but a model that goes on from "Answer:" writes a space.
        joined = not text or text[-1].isspace() or script.answer[:1].isspace()
        return text + ("" if joined or text.endswith(tuple(codec.hidden.values())) else " "), ""
    return text, closing if script.answer else ""


def _lead(turns: Messages, rendered: str, codec: Codec) -> str:
    """What the template puts between the prompt and a reply, such as a space or an empty block."""
    try:
        whole = codec.render([*turns, {"role": "assistant", "content": _STAND_IN}], False)
    except ConfigError:
        return ""
    return whole[len(rendered) :].partition(_STAND_IN)[0] if whole.startswith(rendered) else ""
