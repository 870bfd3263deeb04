"""Whether a reply without tags is cut-off reasoning, told by its model's other replies.

Many templates write the opening tag themselves. Reasoning that is then cut off has no tag at
all, and alone cannot be told from an answer.
"""

from dataclasses import dataclass, replace

from .generation import Completion
from .reasoning import THINK, Delimiters, closes_unopened, tags_in
from .records import StopReason

_SHORTEST_CUT = 200
"""In characters. Nobody gives a reasoning model so few tokens."""


@dataclass
class Habits:
    """Counts of replies. The majority decides, since any model may write a stray tag."""

    delimiters: Delimiters = THINK
    unopened: int = 0
    apart: int = 0
    """A server's parser that finds no closing tag may pass the reasoning on as the answer."""
    outside: int = 0

    def add(self, reply: Completion) -> None:
        text = reply.text.strip()
        if closes_unopened(text, self.delimiters):
            self.unopened += 1
        elif reply.reasoning:
            self.apart += 1
        elif text and (tags_in(text, self.delimiters) or _is_whole(text, reply.stop_reason)):
            self.outside += 1

    @property
    def start_inside(self) -> bool:
        return self.unopened + self.apart > self.outside

    def in_doubt(self, reply: Completion) -> bool:
        """Whether its reading depends on a prompt that cannot be seen."""
        bare = reply.text.strip() and not (reply.reasoning or tags_in(reply.text, self.delimiters))
        return bool(bare) and reply.opened is None and reply.stop_reason != "stop"

    def opened(self, stop_reason: StopReason) -> bool:
        """Whether a reply in doubt is reasoning. One at the token limit is, failing other signs."""
        if stop_reason == "length":
            return self.unopened + self.apart >= self.outside
        return self.unopened > self.outside

    def settle(self, reply: Completion) -> Completion:
        doubtful = self.in_doubt(reply)
        return replace(reply, opened=self.opened(reply.stop_reason)) if doubtful else reply


def _is_whole(text: str, stop_reason: StopReason) -> bool:
    if stop_reason != "unknown":
        return stop_reason == "stop"
    return len(text) < _SHORTEST_CUT or text.endswith((".", "!", "*", "`"))
