"""Splitting a response into its reasoning and its answer, in any model family's form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache


@dataclass(frozen=True)
class Delimiters:
    """The tags around a model's reasoning."""

    open: str = "<think>"
    close: str = "</think>"

    @property
    def opening(self) -> str:
        """The opening tag, with the space that the model writes after it."""
        return self.open if self in _UNSPACED else f"{self.open}\n"

    @property
    def closing(self) -> str:
        """All that the model writes between its reasoning and its answer."""
        if self == GEMMA:
            return f"\n{self.close}"
        return self.close if self in _UNSPACED else f"\n{self.close}\n\n"

    @property
    def tokens(self) -> tuple[str, ...]:
        """The parts that a vocabulary may hold as special tokens, the telling two first."""
        if self == HARMONY:
            return ("<|channel|>", "<|message|>", "<|start|>", "<|end|>", "<|constrain|>")
        return ("<|channel>" if self == GEMMA else self.open, self.close)

    def opened_by(self, prompt: str) -> bool:
        """Whether a rendered prompt ends inside a reasoning block, ours or another family's."""
        return prompt.rstrip().endswith(tuple(tags.open for tags in (self, *WRITTEN)))

    def join(self, reasoning: str, answer: str) -> str:
        """One text that splits back into these two parts."""
        if not reasoning:
            return answer
        return f"{self.open}{reasoning}{self.close + answer if answer else ''}"


THINK = Delimiters()
HARMONY = Delimiters(
    "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"
)
MISTRAL = Delimiters("[THINK]", "[/THINK]")
GEMMA = Delimiters("<|channel>thought", "<channel|>")
KIMI = Delimiters("◁think▷", "◁/think▷")
SEED = Delimiters("<seed:think>", "</seed:think>")
TRAINED = (THINK, HARMONY, MISTRAL, GEMMA, KIMI, SEED)
PROMPTED = (Delimiters("<thinking>", "</thinking>"), Delimiters("<reasoning>", "</reasoning>"))
WRITTEN = (*TRAINED, *PROMPTED)
"""Every form that a model writes."""

# What is left of gpt-oss's form once a decoder has dropped the special tokens.
_STRIPPED = Delimiters("analysis", "assistantfinal")
_UNSPACED = (HARMONY, MISTRAL, KIMI, SEED)
_HEADER = (
    r"<\|(?:end\|>\s?<\|)?(?:start\|>assistant<\|)?channel\|>{}"
    r"(?:[^<]{{0,80}}(?:<\|constrain\|>[^<]{{0,20}})?<\|message\|>|\Z)"
)
_PATTERNS = {
    HARMONY: (_HEADER.format("(?:analysis|commentary)"), _HEADER.format("final")),
    _STRIPPED: (
        r"\Aanalysis(?=[^\sa-z.,:;]|.*assistantfinal)|assistant(?:analysis|commentary)",
        r"assistantfinal|\Afinal(?=[A-Z][a-z ]|RFC|\*\*)",
    ),
}
_AROUND_ANSWER = re.compile(r"(?<!`)</?answer>(?!`)")
_FENCED = re.compile(r"```\w*\n\s*(<(?:thinking|reasoning)>.*?)(?:\n```\s*)?", re.DOTALL)
_ENDING = re.compile(r"<\|(?:return|end)\|>\s*\Z")


@dataclass(frozen=True)
class Tag:
    start: int
    end: int
    closes: bool


_Reading = tuple[Delimiters | None, Sequence[Tag]]
"""The family that a text uses, and its tags there."""


@dataclass(frozen=True)
class Split:
    reasoning: str
    answer: str
    cut: bool = False
    """The text ended inside the reasoning, or with it."""


def delimiters_in(text: str, expected: Delimiters = THINK) -> Delimiters | None:
    """The family that a text starts with, or else the expected one, or else any that we know."""
    return _read(text, expected)[0]


def tags_in(text: str, expected: Delimiters = THINK) -> Sequence[Tag]:
    """Where a text's reasoning starts and ends."""
    return _read(text, expected)[1]


def ends_thinking(text: str, opened: bool, expected: Delimiters = THINK) -> bool:
    """Whether a text ends inside a reasoning block, given whether it starts in one."""
    tags = tags_in(text, expected)
    return not tags[-1].closes if tags else opened


def closes_unopened(text: str, expected: Delimiters = THINK) -> bool:
    """Whether a text starts with reasoning that it never opened, so that its prompt must have."""
    tags = tags_in(text, expected)
    return bool(tags and tags[0].closes and text[: tags[0].start].strip())


def find_stop(
    text: str, stops: Sequence[str], opened: bool, expected: Delimiters = THINK, after: int = 0
) -> int | None:
    """Where the first stop string outside the reasoning starts, of those that end beyond `after`.

    The space between the reasoning and the answer belongs to neither, and stops nothing.
    """
    start, tags = 0, tags_in(text, expected)
    opened = opened or bool(tags and tags[0].closes)
    for tag in [*tags, None]:
        end = tag.start if tag else len(text)
        if not opened:
            if start:
                start = end - len(text[start:end].lstrip())
            places = [text.find(s, max(start, after - len(s) + 1), end) for s in stops if s]
            if found := [at for at in places if at >= 0]:
                return min(found)
        if tag:
            opened, start = not tag.closes, tag.end
    return None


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
    response = response.lstrip()
    if fenced := _FENCED.fullmatch(response):
        response = fenced[1]
    used, tags = _read(response, delimiters)
    # Prompted tags inside a block that the template opened are part of the reasoning.
    within = opened and not given
    if within and used in PROMPTED and not tags[0].closes and tags[0].start > 0:
        tags = ()
    thought, answer, inside = _parts(response, tags, within)
    # A model that reasons in its own tags may go on in those that its prompt asks for.
    if tags := _unexpected(answer, PROMPTED)[1]:
        more, answer, inside = _parts(answer, tags, False)
        thought = _paragraphs([thought, more])
    if "answer>" in answer:
        answer = _AROUND_ANSWER.sub("", answer).strip()
    thought = _paragraphs([given, thought])
    return Split(thought, answer, cut=inside or bool(thought and not answer))


# A reply is asked about several times in a row: to split it, and to learn its model's habits.
@lru_cache(maxsize=4)
def _read(text: str, expected: Delimiters) -> _Reading:
    start = text.lstrip()[:80]
    for family in (expected, *TRAINED):
        if start.startswith(family.open):
            return family, _tags(text, family)
    if tags := _tags(text, expected):
        return expected, tags
    return _unexpected(text, (*TRAINED, _STRIPPED, *PROMPTED))


def _parts(text: str, tags: Sequence[Tag], inside: bool) -> tuple[str, str, bool]:
    """The reasoning, the answer, and whether the text ends inside a block."""
    thoughts: list[str] = []
    spoken: list[str] = []
    position = 0
    for tag in tags:
        if tag.closes and not inside:
            # Whatever precedes a closing tag that nothing opened was still reasoning.
            thoughts += spoken
            spoken = []
        (thoughts if inside or tag.closes else spoken).append(text[position : tag.start])
        position, inside = tag.end, not tag.closes
    (thoughts if inside else spoken).append(_ENDING.sub("", text[position:]))
    return _paragraphs(thoughts), "" if inside else _paragraphs(spoken), inside


def _unexpected(text: str, families: Sequence[Delimiters]) -> _Reading:
    """Tags that nobody expected must close a block or start a line, outside any code block."""
    for family in families:
        tags = _tags(text, family)
        if not tags or (text.count("```", 0, tags[0].start) % 2 and "```" in text[tags[0].end :]):
            continue
        lead = text[: tags[0].start].rpartition("\n")[2]
        if not lead.strip() or any(tag.closes for tag in tags):
            return family, tags
    return None, ()


def _tags(text: str, family: Delimiters) -> list[Tag]:
    # Alone of the patterns this one has no fixed first character, which makes it many times slower.
    if family is _STRIPPED and not (text.startswith(("analysis", "final")) or "assistant" in text):
        return []
    return [
        Tag(*found.span(), closes=found[1] is not None)
        for found in _either(family).finditer(text)
        # A tag in backticks is being talked about, not used.
        if not text[max(found.start() - 1, 0) : found.end() + 1].startswith(f"`{found[0]}`")
    ]


@cache
def _either(family: Delimiters) -> re.Pattern[str]:
    opening, closing = _PATTERNS.get(family) or (re.escape(family.open), re.escape(family.close))
    # A group around the closing tag would keep `re` from skipping ahead to a first character.
    return re.compile(f"(?:{closing})()|{opening}", re.DOTALL)


def _paragraphs(pieces: list[str]) -> str:
    return "\n\n".join(stripped for piece in pieces if (stripped := piece.strip()))
