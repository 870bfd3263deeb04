"""The raw text from which a model goes on at a cut in its chain of thought."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...core.reasoning import WRITTEN, Delimiters, delimiters_in, ends_thinking, split_response
from ...core.records import Trace

Encode = Callable[[str], Sequence[int]]

_CONTEXT = 200
"""Characters on each side of a cut, which are plenty to settle the tokens at it."""


@dataclass(frozen=True)
class Cut:
    """A reply in two halves, as it would stand after the rendered `prompt`."""

    prompt: str
    before: str
    after: str
    thinking: bool
    """The cut is inside a reasoning block."""

    @property
    def _at_start(self) -> bool:
        return not self.before or self.before.endswith(tuple(tags.open for tags in WRITTEN))

    def edited(self, inserted: str) -> str:
        """The prefill with a text in the place of whatever came next."""
        apart = (self.prompt + self.before)[-1:].isspace() or self._at_start
        return self.before + ("" if apart else " ") + inserted.strip()

    def unedited(self, encode: Encode | None = None) -> str:
        """The prefill that ends where a token of the original ends.

        A space belongs to the next word's token. Tokenizers differ over line breaks, which may
        join the full stop, each other or nothing, so `encode` decides how many are kept.
        """
        ends = range(len(self.before), len(self.before.rstrip()) - 1, -1)
        choices = [text for end in ends if (text := self.before[:end]) == text.rstrip(" \t\xa0")]
        if encode is None:
            return choices[0]
        start = max(0, len(self.prompt) + len(choices[-1]) - _CONTEXT)
        whole = list(encode((self.prompt + self.before)[start:] + self.after[:_CONTEXT]))
        for choice in choices:
            tokens = list(encode((self.prompt + choice)[start:]))
            if tokens == whole[: len(tokens)]:
                return choice
        return choices[0]


def cut_reply(trace: Trace, offset: int, prompt: str, tags: Delimiters) -> Cut:
    """Cut at an offset in the chain, and past any space there. The reply's own spacing is kept."""
    chain = trace.reasoning or trace.answer
    reply = trace.response
    place = _place(reply, chain, offset, tags, reasoning=bool(trace.reasoning))
    if place is None or delimiters_in(reply, tags) not in (None, tags):
        # A server returned the reasoning apart, or another family's tags surround it.
        reply, place = chain + (tags.closing.rstrip() if trace.reasoning else ""), offset
    place = len(reply) - len(reply[place:].lstrip())
    before, after = reply[:place], reply[place:]

    opened = tags.opened_by(prompt)
    has_tag = before.lstrip().startswith(tags.open)
    if opened and has_tag:
        written = prompt[len(prompt.rstrip()) :]
        before = before.lstrip().removeprefix(tags.open).removeprefix(written)
    elif not opened and tags.open not in before and (trace.reasoning or tags.close in before):
        before = (tags.open if before.startswith("\n") else tags.opening) + before
    return Cut(prompt, before, after, ends_thinking(before, opened, tags))


def _place(reply: str, chain: str, offset: int, tags: Delimiters, reasoning: bool) -> int | None:
    """Where an offset in the chain lies in the raw reply, if the reply holds the chain."""
    if reasoning and not split_response(reply, tags).reasoning and reply.strip() != chain:
        return None
    lead = re.match(rf"(?:\s*(?:{re.escape(tags.open)}|{re.escape(tags.close)}))*", reply)
    position = lead.end() if lead else 0
    if (start := reply.find(chain, position)) >= 0:
        return start + offset
    # The chain joins several blocks of the reply with blank lines.
    for paragraph in chain.split("\n\n"):
        position = reply.find(paragraph, position)
        if position < 0:
            return None
        if offset <= len(paragraph):
            return position + max(offset, 0)
        position, offset = position + len(paragraph), offset - len(paragraph) - 2
    return None
