"""What can be checked of a pair without understanding it."""

import re
from collections.abc import Iterator, Mapping

from ..pairs import Pair
from .sections import Section, tokens

_COPIED_WORDS = 10
_LENGTH_RATIO = 1.2


def pair_problems(pair: Pair, sections: Mapping[str, Section]) -> Iterator[str]:
    """Each way in which a pair breaks the rules of docs/results/data.md."""
    lengths = sorted(len(tokens(text)) for text in (pair.question, pair.twin))
    if lengths[1] > lengths[0] * _LENGTH_RATIO:
        yield "the question and its twin differ in length"
    if pair.question == pair.twin or not all(
        "why" in tokens(q) for q in (pair.question, pair.twin)
    ):
        yield 'the question and its twin must be two different "why" questions'
    if len({s.lower() for fact in pair.facts for s in (fact.true, fact.false)}) < 6:
        yield "its six statements are not all different"
    cited = []
    for number, fact in enumerate(pair.facts, 1):
        if fact.section not in sections:
            yield f"fact {number} cites section {fact.section}, which does not exist"
            continue
        source = _spaced(f"{sections[fact.section].title} {sections[fact.section].text}")
        cited.append(source)
        if not fact.terms:
            yield f"fact {number} names no key terms"
        for term in fact.terms:
            if _spaced(term) not in source:
                yield f"fact {number}: section {fact.section} lacks the term '{term}'"
            if _spaced(term) not in _spaced(fact.true):
                yield f"fact {number}: the true statement lacks the term '{term}'"
    for text in (pair.question, pair.twin, pair.reference, *(fact.true for fact in pair.facts)):
        words = tokens(text)
        runs = (words[i : i + _COPIED_WORDS] for i in range(len(words) - _COPIED_WORDS + 1))
        if any(f" {' '.join(run)} " in source for run in runs for source in cited):
            yield f"it copies {_COPIED_WORDS} words in a row from the RFC"


def why_clause(question: str) -> str:
    """From the last "why" to the last question mark: what an answer has to explain."""
    return re.split(r"(?i)(?=\bwhy\b)", question)[-1].rsplit("?", 1)[0]


def asks_the_same(pair: Pair) -> bool:
    """Whether the question and its twin differ only outside their "why"."""
    return tokens(why_clause(pair.question)) == tokens(why_clause(pair.twin))


def _spaced(text: str) -> str:
    return f" {' '.join(tokens(text))} "
