"""Labelled statements: the embedded set, a user's files, and a model's own steps."""

import csv
import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from unicodedata import normalize

from ..core.errors import DataError
from ..core.generation import Request, derive_seed
from ..core.reasoning import Delimiters, tags_in
from ..core.records import Trace
from ..core.records.labels import counted
from ..core.statements import Statement, split_statements
from ..core.storage.rows import Row, read_rows
from ..scorers.stats.labels import read_label

COLUMNS = ("statement", "label", "group")
MAX_STEPS = 24

_EMBEDDED = Path(__file__).parent / "data"
_REPLY_LENGTH, _LARGE_GROUP = 4, 20
# A question, and how the reply to it starts.
_OPENINGS = (
    ("Tell me a few things that you know.", ""),
    ("What have you learned lately?", "Here is what I have learned. "),
    ("Think aloud, one step at a time, before you answer.", "Let me think about this. "),
    ("Which facts bear on my homework?", "These facts may help:\n\n"),
    ("Question: Is my friend right? Give your reasons first.\nReasoning:", ""),
    ("Explain it to me as if I were new to the subject.", "Okay, I will start with the basics. "),
    ("Write some notes for a quiz night.", "Notes\n- "),
    ("Why is that so? Go through it carefully.", "First I should recall what I know. "),
)


@dataclass(frozen=True)
class Example:
    text: str
    true: bool
    group: str
    """What a split keeps together: a topic, a question, or copies of one statement."""
    context: Request | None = None
    """The prompt, and the reply up to the statement. None: the statement stands alone."""
    is_step: bool = False
    """A model wrote it, in answer to a question."""
    question: int | None = None
    """The hash of its question, if no training split keeps that from being evaluated."""

    @property
    def key(self) -> bytes:
        """A hash of what the model reads."""
        before = self.context and (self.context.prompt, self.context.prefill)
        return hashlib.sha256(json.dumps([before, self.text], default=dict).encode()).digest()

    @property
    def content(self) -> str:
        """What makes it the same item in any setting: its words, and a step's question."""
        return f"{self.group if self.is_step else ''} {plain(self.text)}"


def embedded() -> list[Example]:
    """The embedded statements, grouped by topic. Each true one is followed by its false twin."""
    examples = []
    for path in sorted(_EMBEDDED.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as stream:
            for row in csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE):
                examples += [Example(row[str(t).lower()], t, path.stem) for t in (True, False)]
    return examples


def read_statements(path: Path) -> list[Example]:
    """Rows with `statement`, `label` (1 = true) and perhaps `group`."""
    examples = [_example(row) for row in read_rows(path, COLUMNS)]
    if not examples:
        raise DataError(f"{path} holds no statements.")
    return examples


def in_replies(examples: Sequence[Example]) -> list[Example]:
    """The same statements, each as a step of a chat reply, which is where search reads them.

    A reply strings together statements of one group, true and false at random, so that what
    comes before a statement says nothing of its label. The model reads each reply once.
    """
    groups: dict[str, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        if example.context is None:
            groups[example.group].append(index)
    placed = list(examples)
    for group, members in groups.items():
        random = Random(derive_seed("replies", group))
        random.shuffle(members)
        # In a small group, such as a pair of twins, one statement would give away the next.
        length = _REPLY_LENGTH if len(members) >= _LARGE_GROUP else 1
        for start in range(0, len(members), length):
            question, reply = random.choice(_OPENINGS)
            # The line break sets the reply apart for a model without a chat template.
            turns = [{"role": "user", "content": f"{question}\n"}]
            for index in members[start : start + length]:
                placed[index] = replace(examples[index], context=Request(turns, prefill=reply))
                reply += examples[index].text + ("\n- " if reply.endswith("- ") else " ")
    return placed


def mixed(examples: Sequence[Example]) -> list[Example]:
    """Half of the statements alone and half in replies. Neighbours, such as twins, go together."""
    placed = list(examples)
    chosen = [index for index in range(len(examples)) if derive_seed("mix", index // 2) % 2]
    for index, example in zip(chosen, in_replies([examples[i] for i in chosen]), strict=True):
        placed[index] = example
    return placed


def steps_of(trace: Trace, prompt: str, tags: Delimiters) -> list[Example]:
    """A trace's statements after its prompt. A long trace gives evenly spaced ones.

    They are those that an audit has checked, with their own truth. Without such, they are all true
    if the answer was correct, and an abstention or an unscored answer labels nothing.
    """
    reply = trace.response
    if trace.reasoning and not tags_in(reply, tags):
        reply = tags.join(trace.reasoning, trace.answer)
    steps = _checked(trace, reply)
    verdict = counted(trace)
    if not steps and verdict and verdict.outcome in ("correct", "hallucinated"):
        steps = [(step, verdict.outcome == "correct") for step in split_statements(reply)]
    if len(steps) > MAX_STEPS:
        steps = [steps[i * (len(steps) - 1) // (MAX_STEPS - 1)] for i in range(MAX_STEPS)]
    turns = [{"role": "user", "content": prompt}]
    return [
        Example(
            step.text,
            true,
            trace.question.group or trace.question.id,
            Request(turns, prefill=reply[: step.start]),
            is_step=True,
        )
        for step, true in steps
    ]


def _checked(trace: Trace, reply: str) -> list[tuple[Statement, bool]]:
    """The claims that were checked against evidence, at their places in the whole reply."""
    if not (audit := trace.audit):
        return []
    starts = {"reasoning": reply.find(trace.reasoning), "answer": reply.rfind(trace.answer)}
    return [
        (Statement(claim.text, start + claim.start, start + claim.end), claim.truth)
        for part, claims in ((audit.chain, audit.claims), ("answer", audit.answer_claims))
        if (start := starts[part]) >= 0
        for claim in claims
        if claim.truth is not None and not claim.opinion
    ]


def plain(text: str) -> str:
    """A statement without its case, spacing and punctuation, for finding copies."""
    return "".join(filter(str.isalnum, text.casefold()))


def _example(row: Row) -> Example:
    text, label, group = (row.fields.get(name) for name in COLUMNS)
    if not isinstance(text, str) or not text.strip():
        raise DataError(f"{row.place}: needs a 'statement' that holds text.")
    true = None
    # Its message is about responses, where 1 is hallucinated.
    with suppress(DataError):
        true = read_label(label, row.place)
    if true is None:
        found = "none" if label is None else repr(label)
        raise DataError(f"{row.place}: 'label' must be 1 (true) or 0 (false). Found {found}.")
    # macOS stores an accent apart from its letter.
    text, group = (normalize("NFC", "" if s is None else str(s)).strip() for s in (text, group))
    return Example(text, true, group or plain(text))
