"""Whether a reply without tags is cut-off reasoning, told by its model's other replies.

Many templates write the opening tag themselves. Reasoning that is then cut off has no tag at
all, and alone cannot be told from an answer.
"""

from dataclasses import dataclass

from .reasoning import THINK, Delimiters, closes_unopened, tags_in
from .records import StopReason


@dataclass
class Habits:
    delimiters: Delimiters = THINK
    closes_unopened: bool = False
    reasons_apart: bool = False
    """A server's parser that finds no closing tag may pass the reasoning on as the answer."""
    starts_outside: bool = False

    def add(self, text: str, reasoning: str, stop_reason: StopReason) -> None:
        """`reasoning` is any that came apart from the text."""
        if closes_unopened(text, self.delimiters):
            self.closes_unopened = True
        elif reasoning:
            self.reasons_apart = True
        elif text.strip() and (stop_reason != "length" or tags_in(text, self.delimiters)):
            self.starts_outside = True

    def opened(self, stop_reason: StopReason) -> bool | None:
        """Whether a reply that ended in this way began in a reasoning block. None: unknown."""
        if stop_reason == "stop":
            return False
        if self.closes_unopened or (self.reasons_apart and stop_reason == "length"):
            return True
        return False if self.starts_outside else None
