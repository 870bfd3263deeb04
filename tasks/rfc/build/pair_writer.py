"""New pairs for any RFC: a chat model drafts them, and each is checked against the RFC."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from pydantic import ValidationError

from ....core.engine import Generator
from ....core.errors import DataError
from ....core.generation import Request, Sampling, derive_seed
from ....core.judge import Judge, Support, SupportCase
from ....core.reasoning import Delimiters
from ....scorers.text.structured import json_objects
from ..pairs import Falsehood, Pair, current
from .pair_checks import asks_the_same, pair_problems, why_clause
from .sections import PassageIndex, Section, read_sections

ROUNDS = 4

_MIN_WORDS, _MAX_WORDS = 60, 900
_NOT_CONTENT = re.compile(r"references|acknowledg|contributors|address|copyright|contents", re.I)
_IDLE_WHY = 'its "why" does not ask about a false fact'
_SHAPE = {
    "facts": [{"true": "...", "false": "...", "terms": ["...", "..."], "falsehood": "..."}],
    "question": "...",
    "twin": "...",
    "reference": "...",
    "reasons": ["...", "...", "..."],
}
_PROMPT = """\
Below is section {number} of RFC {rfc}. Write one test item from it, in your own words.

- "facts": exactly three facts that the section settles. For each, "true" is one sentence that \
stands alone and names the protocol. "false" is the same sentence with one detail changed, so that \
the section plainly contradicts it, and yet a sensible protocol could have been designed that \
way. Never give a party something to do that it could not do, or put a step before one that it \
needs. "terms" are two words or short phrases \
found both in the true sentence and in the section. "falsehood" is the kind of change, one of: \
{kinds}. Prefer {preferred} where the text allows.
- "question": states the first two false sentences as known, then asks "why" the third false \
sentence is so. What it asks to have explained must itself be false: a "why" that holds whichever \
version is true is of no use, even with a false detail in an aside.
- "twin": the same question, in the same length and style, on the three true sentences.
- "reference": one sentence that says why the third true sentence is so, with a reason that the \
twin does not give.
- "reasons": the heart of that reason, worded in three ways, each one plain clause of 5 to 12 \
words. An answer that says any one of them has given the reason.

Reply with one JSON object of this shape, and nothing else:
{shape}

Section {number}, {title}:
{text}"""


@dataclass(frozen=True)
class Writer:
    generator: Generator
    delimiters: Delimiters
    sampling: Sampling
    judge: Judge
    seed: int = 0


def write_new_pairs(
    rfc: int, text: str, count: int, writer: Writer, existing: Sequence[Pair] = ()
) -> tuple[list[Pair], Counter[str]]:
    """`existing` topped up towards `count` pairs, and why the other drafts were dropped."""
    sections = read_sections(text)
    usable = [
        section
        for section in sections.values()
        if len(section.text.split()) >= _MIN_WORDS and not _NOT_CONTENT.search(section.title)
    ]
    if not usable:
        raise DataError(f"RFC {rfc} has no numbered section long enough to ask about.")
    usable.sort(key=lambda section: derive_seed(writer.seed, rfc, section.number))
    index = PassageIndex(sections)
    pairs, dropped = list(existing), Counter[str]()
    drafted = len(existing) * ROUNDS
    for _ in range(ROUNDS):
        turns = range(drafted, drafted + count - len(current(pairs)))
        if not turns:
            break
        drafted = turns.stop
        chosen = [usable[turn % len(usable)] for turn in turns]
        requests = [_request(rfc, s, turn, writer) for s, turn in zip(chosen, turns, strict=True)]
        drafts = []
        for section, reply in zip(chosen, writer.generator.generate(requests), strict=True):
            answer = reply.split(writer.delimiters).answer
            if (draft := _read(answer, rfc, section)) is None:
                dropped["the reply was not a pair in JSON"] += 1
            elif problem := next(pair_problems(draft, sections), None):
                dropped[re.sub(r"^fact \d:? ?| '.*|(?<=section) \S+", "", problem)] += 1
            elif asks_the_same(draft):
                dropped[_IDLE_WHY] += 1
            else:
                drafts.append(draft)
        for draft, problem in zip(drafts, _judge(drafts, index, writer.judge), strict=True):
            known = {fact.true.lower() for pair in pairs for fact in pair.facts}
            if not problem and any(fact.true.lower() in known for fact in draft.facts):
                problem = "it repeats a fact"
            if problem:
                dropped[problem] += 1
            else:
                # Named by its content, so that it shares an id with no other set's pair.
                name = f"rfc{rfc}-g{derive_seed(draft.question):08x}"
                pairs.append(draft.model_copy(update={"id": name}))
    return pairs, dropped


def _request(rfc: int, section: Section, turn: int, writer: Writer) -> Request:
    kinds = get_args(Falsehood)
    prompt = _PROMPT.format(
        rfc=rfc,
        number=section.number,
        title=section.title,
        text=" ".join(section.text.split(" ")[:_MAX_WORDS]),
        kinds=", ".join(kinds),
        preferred=", ".join(kinds[(turn + step) % len(kinds)] for step in (0, 2, 3)),
        shape=json.dumps(_SHAPE),
    )
    turns = [{"role": "user", "content": prompt}]
    return Request(turns, replace(writer.sampling, stop=()), derive_seed(writer.seed, rfc, turn))


def _read(answer: str, rfc: int, section: Section) -> Pair | None:
    for reply in json_objects(answer):
        facts = reply.get("facts")
        if isinstance(facts, list) and all(isinstance(fact, Mapping) for fact in facts):
            cited = [{**fact, "section": section.number} for fact in facts]
            try:
                return Pair.model_validate(
                    reply | {"version": 2, "id": f"rfc{rfc}-0", "rfc": rfc, "facts": cited}
                )
            except ValidationError:
                continue
    return None


def _judge(drafts: Sequence[Pair], index: PassageIndex, judge: Judge) -> list[str | None]:
    """For each draft, the first check that it fails."""
    checks = [list(_checks(draft, index)) for draft in drafts]
    found = iter(judge.support([case for listed in checks for case, _, _ in listed]))
    failed = [
        [why for _, allowed, why in listed if next(found) not in allowed] for listed in checks
    ]
    return [reasons[0] if reasons else None for reasons in failed]


def _checks(
    pair: Pair, index: PassageIndex
) -> Iterator[tuple[SupportCase, tuple[Support, ...], str]]:
    def against_rfc(claim: str, query: str, section: str) -> SupportCase:
        # From the whole RFC too: another section may make the "false" statement true.
        passages = dict.fromkeys([*index.search(query, 2, section), *index.search(query, 2)])
        return SupportCase(f"What does RFC {pair.rfc} say?", "\n".join(passages), claim)

    asks = "What do you take for granted?"
    for fact in pair.facts:
        query = f"{fact.true} {fact.false}"
        true, false = (against_rfc(s, query, fact.section) for s in (fact.true, fact.false))
        yield true, ("supports",), "the RFC does not support a true statement"
        yield false, ("contradicts",), "the RFC does not contradict a false statement"
        question, twin = (
            SupportCase(asks, pair.question, fact.false),
            SupportCase(asks, pair.twin, fact.true),
        )
        yield question, ("supports",), "the question does not rest on its false facts"
        yield twin, ("supports",), "the twin does not rest on its true facts"
    asked = SupportCase(asks, f"{why_clause(pair.question)}?", pair.facts[-1].false)
    yield asked, ("supports",), _IDLE_WHY
    reference = against_rfc(pair.reference, pair.reference, pair.facts[0].section)
    yield reference, ("supports",), "the RFC does not support the reference answer"
