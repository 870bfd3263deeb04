"""Splitting a response into its reasoning and its answer."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Delimiters:
    """The tags around a model's reasoning."""

    open: str = "<think>"
    close: str = "</think>"

    def opened_by(self, prompt: str) -> bool:
        """Whether a rendered prompt ends inside a reasoning block, as some templates do."""
        return prompt.rstrip().endswith(self.open)

    def join(self, reasoning: str, answer: str) -> str:
        """One text that splits back into these two parts."""
        if not reasoning:
            return answer
        return f"{self.open}{reasoning}{self.close + answer if answer else ''}"


THINK = Delimiters()


@dataclass(frozen=True)
class Split:
    reasoning: str
    answer: str
    cut: bool = False
    """The text ended inside the reasoning, or with it."""


def split_response(
    response: str,
    delimiters: Delimiters = THINK,
    *,
    opened: bool = False,
    reasoning: str | None = None,
) -> Split:
    """Separate reasoning from answer.

    `opened` says that the prompt supplied the opening tag. It matters only for a response with
    no tag at all, which is then cut-off reasoning and not a bare answer. `reasoning` is the
    separate field that some servers return beside the response.
    """
    given = (reasoning or "").strip()
    thoughts = [given]
    spoken: list[str] = []
    inside = opened and not given
    position = 0
    # A tag in backticks is being talked about, not used.
    tags = "|".join(map(re.escape, (delimiters.close, delimiters.open)))
    for tag in re.finditer(f"`(?:{tags})`|({tags})", response):
        if tag[1] is None:
            continue
        piece = response[position : tag.start()]
        position = tag.end()
        closing = tag[1] == delimiters.close
        if closing and not inside:
            # Whatever precedes a closing tag that nothing opened was still reasoning.
            thoughts += spoken
            spoken = []
        (thoughts if inside or closing else spoken).append(piece)
        inside = not closing
    (thoughts if inside else spoken).append(response[position:])

    thought = _paragraphs(thoughts)
    answer = "" if inside else _paragraphs(spoken)
    return Split(thought, answer, cut=inside or bool(thought and not answer))


def _paragraphs(pieces: list[str]) -> str:
    return "\n\n".join(stripped for piece in pieces if (stripped := piece.strip()))
