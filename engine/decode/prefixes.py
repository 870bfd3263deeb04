"""What stands behind a `Prefix`, and how a decoded row becomes the next one."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

from ...core.engine import Prefix, Step
from ...core.errors import ConfigError
from ...core.generation import Completion, Request
from ...core.reasoning import ends_thinking
from ...core.statements import split_statements
from ..runners.stems import Stem
from ..taps import Tapper
from ..text import Codec, Prompt, Tokens
from .reply import Row


@dataclass(frozen=True)
class Cursor:
    owner: object
    stem: Stem
    """Forced text is read only when a fork first needs it."""
    tokens: Tokens
    """The reply's tokens, all of which the stem covers."""

    def write(
        self, text: str, prefix: Prefix, codec: Codec, prompt: Callable[[Request], Prompt]
    ) -> "Cursor":
        """The cursor for the prefix's text followed by `text`."""
        written = codec.decode(self.tokens)
        if written == prefix.text:
            new = codec.encode_continuation(text)
            return Cursor(self.owner, Stem(self.stem, new), self.tokens + new) if new else self
        # A stop string cut the text short of, or inside, a token. A cache cannot be rewound.
        tokens = codec.encode_continuation(prefix.text + text)
        return Cursor(self.owner, Stem(None, prompt(prefix.request).tokens + tokens), tokens)


def cursor_of(prefix: Prefix, owner: object) -> Cursor:
    if not isinstance(prefix.state, Cursor) or prefix.state.owner is not owner:
        raise ConfigError("A prefix can only be continued by the engine that started it.")
    return prefix.state


def appended(
    prefix: Prefix,
    text: str,
    owner: object,
    codec: Codec,
    prompt: Callable[[Request], Prompt],
    window: int | None,
) -> Prefix:
    """The prefix with a forced text, reopened. It ends instead if the window has no room."""
    cursor = cursor_of(prefix, owner).write(text, prefix, codec, prompt)
    if window and prefix.prompt_tokens + len(cursor.tokens) > window:
        return replace(prefix, stop_reason="length")
    whole = prefix.text + text
    return replace(
        prefix,
        text=whole,
        tokens=len(cursor.tokens),
        thinking=ends_thinking(whole, prefix.opened, codec.delimiters),
        stop_reason=None,
        state=cursor,
    )


def advanced(row: Row, before: Prefix, owner: object) -> Step:
    assert row.end is not None
    whole = row.text()
    # A character that the last step left half written counts as this one's.
    added = whole[len(before.text.rstrip("\ufffd")) :]
    tokens = (*row.earlier, *row.tokens)
    after = replace(
        before,
        text=whole,
        tokens=len(row.earlier) + row.drawn,
        thinking=ends_thinking(whole, before.opened, row.codec.delimiters),
        stop_reason=row.stop_reason,
        state=Cursor(owner, row.end, tokens),
        logprob=(before.logprob or 0.0) + row.logprob,
    )
    return Step(after, added, row.drawn, row.logprob)


def step_of(row: Row, before: Prefix, owner: object, tapper: Tapper) -> Step:
    step = advanced(row, before, owner)
    if row.readings and (statements := split_statements(step.text)):
        last = bisect_left(
            range(len(row.tokens) - 1),
            statements[-1].end,
            key=lambda index: len(row.codec.decode(row.tokens[: index + 1]).rstrip("\ufffd")),
        )
        return replace(step, activations=tapper.export(*row.readings[last]))
    return step


def completion_of(row: Row, prompt_tokens: int) -> Completion:
    room = len(row.earlier) + row.room
    return Completion(
        row.text(),
        row.stop_reason or "unknown",
        row.opened,
        prompt_tokens=prompt_tokens,
        tokens=len(row.earlier) + row.drawn,
        in_force={"max_tokens": room} if room < row.sampling.max_tokens else {},
    )
