"""One reply being decoded, and the rules that end it."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ...core.generation import Sampling
from ...core.reasoning import find_stop
from ...core.records import StopReason
from ...core.statements import first_statement_end
from ..runners.stems import Stem
from ..taps import Reading
from ..text import Codec, Tokens
from .sampling import Stream


@dataclass(eq=False)
class Row:
    index: int
    origin: Stem
    """The text that the row continues."""
    codec: Codec
    sampling: Sampling
    stream: Stream
    opened: bool
    end_tokens: Collection[int]
    room: int
    """How many more tokens the reply may have."""
    earlier: Tokens = ()
    """The reply's tokens before this call."""
    statement_limit: int | None = None
    """If set, the row pauses after one statement or this many tokens."""
    resumable: bool = False
    """The row keeps its state when it leaves the batch."""

    tokens: list[int] = field(default_factory=list)
    """The tokens that the model has read, or is about to."""
    drawn: int = 0
    """Also counts the token that ended the reply."""
    logprob: float = 0.0
    stop_reason: StopReason | None = None
    cut_text: str | None = None
    """The whole reply, if a stop string cut it."""
    readings: list[tuple[Reading, int]] = field(default_factory=list)
    """For each token read, its pass's activations and its row in them."""
    end: Stem | None = None
    """The whole text of a resumable row that has ended."""
    resumption: Stem | None = None
    """What a row that was put back has read."""

    @property
    def start(self) -> Stem:
        """The text whose state the row joins a batch with."""
        return self.resumption or self.origin

    @property
    def length(self) -> int:
        return self.origin.length + len(self.tokens)

    def pause(self) -> None:
        """Leave the batch, to go on later by reading the last token."""
        read = tuple(self.tokens[:-1])
        self.resumption = Stem(self.origin, read) if read else None
        del self.readings[len(read) :]

    def offer(self, token: int, logprob: float) -> bool:
        """Take or refuse the next token, and say whether the model must read it."""
        if len(self.tokens) >= self.room:
            self.stop_reason = "length"
            return False
        if len(self.tokens) == self.statement_limit:
            return False
        ending = token in self.end_tokens or self._completes_stop(token)
        if not ending and self.statement_limit is not None and self._follows_statement(token):
            return False
        self.drawn += 1
        self.logprob += logprob
        if ending:
            self.stop_reason = "stop"
            return False
        self.tokens.append(token)
        if len(self.tokens) == self.room and not self.resumable:
            self.stop_reason = "length"
            return False
        return True

    def text(self) -> str:
        """The whole reply so far."""
        if self.cut_text is not None:
            return self.cut_text
        return self.codec.decode([*self.earlier, *self.tokens])

    def _completes_stop(self, token: int) -> bool:
        stops = self.sampling.stop
        if not stops:
            return False
        # No token is shorter than a byte.
        reach = max(len(stop.encode(errors="replace")) for stop in stops) + 4
        recent = [*self.earlier[-reach:], *self.tokens[-reach:], token][-reach:]
        ending = self.codec.decode(recent)
        if not any(stop in ending for stop in stops):
            return False
        text = self.codec.decode([*self.earlier, *self.tokens, token])
        # Forced text may hold a stop string. Only one that the model completes counts.
        known = len(self.codec.decode(self.earlier))
        at = find_stop(text, stops, self.opened, self.codec.delimiters, known)
        if at is not None:
            self.cut_text = text[:at]
        return at is not None

    def _follows_statement(self, token: int) -> bool:
        """Whether the token lies wholly beyond a finished statement.

        It takes the next token to tell "4. Then" from "4.2". That token is dropped, so that
        every fork of this row draws its own, and now and then one goes on with the sentence.
        """
        end = first_statement_end(self.codec.decode([*self.tokens, token]))
        return end is not None and end <= len(self.codec.decode(self.tokens))
