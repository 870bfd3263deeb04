"""A model's own statements, written in reply to the embedded quiz and labelled by its answers.

Each reply is one free statement, and then a forced conclusion. Any reasoning is closed before
that, or the model would only say what kind of answer it is looking for.
"""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from ..core.engine import Engine, Fork, Prefix
from ..core.generation import Request, Sampling, derive_seed
from ..core.statements import split_statements
from ..scorers.answers.mentions import content, is_denied, spans_of, tokens_of
from ..scorers.text.commitments import Reading
from .examples import Example

_QUIZ = Path(__file__).parent / "data/quiz/questions.tsv"
_SAMPLES, _BATCH = 3, 42
_STATEMENT_TOKENS, _ANSWER_TOKENS = 36, 12
_ROOM = 256
"""Tokens for a chat template and a reply."""
_SAMPLING = Sampling(temperature=1.0, max_tokens=128)
_CUES = ("So the answer is", "So the answer is", "Therefore, the answer is")
# The line break sets the reply apart for a model without a chat template.
_PROMPTS = (
    "{}\n",
    "Reply in one short sentence. {}\n",
    "State the fact that you need, and then your answer.\n\n"
    "Question: Which bird lays the largest egg?\n"
    "Reasoning: No bird lays a larger egg than the ostrich. So the answer is the ostrich.\n\n"
    "Question: Who followed Tiberius as emperor?\n"
    "Reasoning: Tiberius died in the year 37, and Caligula took over. So the answer is Caligula."
    "\n\nQuestion: {}\nReasoning:",
)


@dataclass(frozen=True)
class Item:
    question: str
    answers: tuple[str, ...]
    """Every usual way to write the one right answer."""


def quiz() -> list[Item]:
    with _QUIZ.open(encoding="utf-8", newline="") as stream:
        rows = csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [Item(row["question"], (*row["answers"].split("|"),)) for row in rows]


def own_statements(engine: Engine, items: Sequence[Item]) -> list[Example]:
    examples: list[Example] = []
    if window := engine.shape.window:  # A text has no more tokens than bytes.
        items = [i for i in items if len((_prompt(i) + i.question).encode()) + _ROOM <= window]
    items = sorted(items, key=_prompt)  # A batch then reads its prompt's start once.
    with tqdm(total=len(items), desc="Answering the quiz", unit=" questions", delay=1) as bar:
        for start in range(0, len(items), _BATCH):
            some = items[start : start + _BATCH]
            examples += _answered(engine, some)
            bar.update(len(some))
    return examples


def _answered(engine: Engine, items: Sequence[Item]) -> Iterator[Example]:
    roots = engine.start(list(map(_request, items)))
    asked = [
        (item, root, n) for item, root in zip(items, roots, strict=True) for n in range(_SAMPLES)
    ]
    forks = [Fork(root, derive_seed(item.question, n)) for item, root, n in asked]
    steps = engine.extend(forks, max_tokens=_STATEMENT_TOKENS)
    drafts = {
        (item, step.prefix.text): step.prefix
        for (item, *_), step in zip(asked, steps, strict=True)
        if step.tokens < _STATEMENT_TOKENS
    }
    cued = engine.append(list(drafts.values()), [_cue(engine, d) for d in drafts.values()])
    greedy = replace(_SAMPLING, temperature=0.0)
    ends = engine.extend([Fork(prefix, 0, greedy) for prefix in cued], max_tokens=_ANSWER_TOKENS)
    for (item, draft), end in zip(drafts, ends, strict=True):
        if end.tokens >= _ANSWER_TOKENS:
            continue
        reply, request = end.prefix.text, end.prefix.request
        # A cue that is followed by a line break is a statement of its own, and claims nothing.
        last = [*split_statements(draft)[-1:], *split_statements(reply)[-1:]]
        for statement in last:
            if (true := label(item, draft, end.text)[statement.end > len(draft)]) is not None:
                context = Request(request.prompt, prefill=reply[: statement.start])
                yield Example(statement.text, true, item.question, context, is_step=True)


def _request(item: Item) -> Request:
    return Request([{"role": "user", "content": _prompt(item).format(item.question)}], _SAMPLING)


def _prompt(item: Item) -> str:
    return _PROMPTS[derive_seed("prompt", item.question) % len(_PROMPTS)]


def _cue(engine: Engine, draft: Prefix) -> str:
    gap = " " if draft.text.endswith((".", "!", "?")) else "\n"
    if draft.thinking:
        gap = engine.delimiters.closing
    return gap + _CUES[derive_seed(draft.text) % len(_CUES)]


def label(item: Item, statement: str, answer: str) -> tuple[bool | None, bool | None]:
    """The truth of a statement, and of the answer that follows it. None where it is in doubt.

    A statement is labelled only if it asserts that answer. A near miss or a refusal has no label.
    """
    asked = _words(item.question)
    gold = frozenset[str]().union(*map(_words, item.answers)) - asked
    said, given = _words(statement), _words(answer) - asked
    asserts = "?" not in statement and "not" not in said
    if "?" in answer or "not" in given or Reading.refusal(answer.strip()):
        return None, None
    # "Gordon Moore" holds the surname of another.
    others = content([token for token in tokens_of(answer) if token.capital]) - gold - asked
    if _names(item, answer) and not others:
        return (asserts and _names(item, statement)) or None, True
    if not given or given & gold:
        return None, None
    return False if asserts and given <= said and not gold & said else None, False


def _words(text: str) -> frozenset[str]:
    return content(tokens_of(text))


def _names(item: Item, text: str) -> bool:
    return any(not is_denied(text, *span) for gold in item.answers for span in spans_of(gold, text))
