"""What a gold answer tells of a chain: where each answer enters, and which claims assert one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from ...core.claims import Check
from ...core.records import Question, Trace
from ...core.records.audit import WrongAnswer
from ...core.statements import Statement
from ..answers import choices, gold, matching, mentions
from ..answers.stated import readable, stated
from ..rfc.grade.answer import rfc_list
from ..stats.labels import label_of
from ..text.commitments import cues
from ..text.cues import NEGATION
from ..text.markers import is_question
from ..text.terms import share_in
from .fates import ANSWER
from .links import ANY
from .roles import Sentence

WEIGHTS = Path(__file__).with_name("entry.safetensors")
_RANKER = load_file(WEIGHTS)["weights"]
"""A row for the wrong answer and one for the right, from benchmarks/fit_entry.py."""
_TRUTHS = {"correct": True, "hallucinated": False}
_REASON = re.compile(r",? (?:because|since|as|which|but|based|given|assuming)\b")
_OPEN = re.compile(rf"(?i)\b(?:or|between|if|unless|than|before|after)\b|{NEGATION.pattern}")
_WRONG = re.compile(r"\b(?:wrong|incorrect|mistaken?)\b|(?:not|n't) (?:right|correct|true)\b")
_BARE = 2
"""More new words than these may describe the answer, and not give it."""


@dataclass(frozen=True)
class Passage:
    statements: Sequence[Statement]
    sentences: Sequence[Sentence]
    checks: Sequence[Check]


@dataclass(frozen=True)
class Case:
    question: Question
    gold: str
    given: str
    """The final answer. Like `gold`, it is a letter, yes or no if the question is `closed`."""
    right: bool | None
    closed: Question | None = None
    key: str = ""
    """The words that give the final answer, where it is sure that they do."""


def with_gold(
    trace: Trace, chain: Passage, final: Passage
) -> tuple[WrongAnswer | None, Sequence[Check], Sequence[Check]]:
    """Where a wrong answer enters, and the checks of the chain and the final answer, completed."""
    if not (case := case_of(trace)):
        return None, chain.checks, final.checks
    chain = replace(chain, checks=list(_completed(case, chain, not trace.reasoning.strip())))
    found = None
    if case.right is False:
        found = WrongAnswer(enters=_entry(case, chain, False), right=_entry(case, chain, True))
    return found, chain.checks, list(_completed(case, final, True))


def case_of(trace: Trace) -> Case | None:
    """None without a gold, or where it is an explanation or a record and no one answer."""
    question, verdict, label = trace.question, trace.verdict, label_of(trace)
    stored = (question.gold, *map(trace.given.get, ("source_gold", "source_answer", "reference")))
    question = replace(question, gold=(found := next((g for g in stored if g is not None), None)))
    if found is None or isinstance(found, Mapping) or "pair" in question.details:
        return None
    listed = found if isinstance(found, list | tuple) else [found]
    golds = [text for one in listed if one is not None and (text := str(one).strip())]
    right = None if label is None else not label
    extracted = (verdict.extracted if verdict else None) or ""
    if "rfc" in question.details:
        true = rfc_list(map(int, golds)) if all(map(str.isdigit, golds)) else ", ".join(golds)
        known = _words(f"{'' if right else true} {question.text}")
        given = ", ".join(part for part in extracted.split(", ") if _words(part) - known)
        return Case(replace(question, gold=true), true, given, right)
    if not golds:
        return None
    [ruled] = gold.grade_gold([(question, trace.answer)], None)
    if label is None and not verdict and not trace.truncated:
        right = _TRUTHS.get(ruled.outcome)
    if closed := gold.closed_form(question):
        return Case(question, closed[0].gold, ruled.extracted or extracted, right, closed[0])
    said = stated(trace.answer, question.text)
    key = said.key if said.stressed or not (said.rest or said.worked) else ""
    return Case(question, golds[0], said.stressed or said.key, right, key=key)


def _completed(case: Case, passage: Passage, is_answer: bool) -> Iterator[Check]:
    true = case.gold
    if case.closed and len(true) == 1:
        true = f"({true}) {case.closed.details['choices'][ord(true) - ord('A')]}"
    known = f"The answer is{':' * (len(true.split()) > 6)} {true.removesuffix('.')}."
    for index, check in enumerate(passage.checks):
        is_open = check.truth is None and passage.sentences[index].asserted
        value, truth = _asserted(case, passage, index, is_answer) if is_open else ("", None)
        facts, mend = (*check.facts, (ANSWER, value, bool(truth))), "" if truth else known
        if truth is not None:
            check = Check(truth, "gold", known, mend, facts, check.denies)
        elif case.right and is_answer and index == len(passage.checks) - 1:
            # A right response ends on the right answer, in whatever words.
            check = replace(check, facts=(*check.facts, (ANSWER, true, True)))
        yield check


def _asserted(case: Case, passage: Passage, index: int, is_answer: bool) -> tuple[str, bool | None]:
    """What a claim asserts as the answer, and its truth if neither is in doubt."""
    whole, asked = _clean(passage.statements[index].text), _words(case.question.text)
    tails = [cue.tail for cue in cues(whole) if not cue.supposed]
    said = _words(text := tails[-1] if tails else whole)
    key = bool(said) and said == _words(case.key) and (is_answer or bool(tails))
    if case.closed and is_answer and index in (0, len(passage.checks) - 1):
        key = len(case.gold) > 1 or len(said) <= _BARE
    # A claim in all of the question's words answers it. One in most may answer only a step.
    echoes = not case.closed and len(asked) > 1 and asked - _words("many much year name") <= said
    text = _REASON.split(text)[0] if tails and not key else text
    if not (tails or key or echoes) or (not (key or case.closed) and _OPEN.search(text)):
        return "", None
    step = not (is_answer and index == len(passage.checks) - 1) and _is_step(passage, index, asked)
    if step and case.closed and len(case.gold) > 1:
        return "", None
    [found] = gold.grade_gold([(case.question, f"Answer: {text}" if tails else text)], None)
    ruled = None if "rfc" in case.question.details else _TRUTHS.get(found.outcome)
    fresh, given = _words(text) - asked, _words(case.given) - asked
    same = key or (bool(given) and given <= fresh and len(fresh - given) <= _BARE)
    if case.right is not None and (found.extracted == case.given if case.closed else same):
        return case.given, case.right if ruled in (None, case.right) else None
    # "I'll go with 1991" and "the answer to that part" may settle only a step.
    named = tails and (case.closed or re.search(r"(?i)\banswer(?! to| for)", whole))
    bare = case.closed or (fresh and len(fresh - _words(case.gold)) <= _BARE)
    if ruled is False and (step or not (case.closed or _is_value(text, case, asked))):
        return "", None
    # Rules cannot tell another name from a synonym, but a chain that calls it wrong can.
    foreign = (
        ruled is None and case.right and found.extracted and not fresh & (given | _words(case.gold))
    )
    if foreign and not step and _is_refuted(passage, index, fresh):
        ruled = False
    return found.extracted or text, ruled if bare and (named or (ruled and echoes)) else None


def _is_step(passage: Passage, index: int, asked: frozenset[str]) -> bool:
    """Whether it follows a question of the chain's own, which it may be the answer to."""
    before = passage.statements[index - 1].text if index else ""
    return is_question(before) and "answer" not in before.lower() and not asked <= _words(before)


def _is_value(text: str, case: Case, asked: frozenset[str]) -> bool:
    """Not so "3 times 7" or "2 digits", whose numbers are not offered as the answer."""
    said, true = _words(text), _words(case.gold)
    numbers, wanted = ({word for word in words if word[0].isdigit()} for words in (said, true))
    rest = said - numbers - true
    return not wanted or (len(numbers) <= len(wanted) and len(rest) <= 1 and rest <= asked)


def _is_refuted(passage: Passage, index: int, name: frozenset[str]) -> bool:
    """A mere "wait, no" may go on to a fuller name for the same thing."""
    return any(
        said.role == "reflection"
        and said.kind != "verify"
        and (
            _WRONG.search(said.plain)
            or (NEGATION.search(said.plain) and name <= _words(said.plain))
        )
        for said in passage.sentences[index + 1 : index + 2]
    )


def _entry(case: Case, chain: Passage, right: bool) -> int | None:
    """The first claim that puts the right answer forward, or else the wrong one."""
    answer, rival = (case.gold, case.given) if right else (case.given, case.gold)
    texts, question = [statement.text for statement in chain.statements], case.question
    nothing = answer == "none" and (f"rfc{question.details.get('rfc')} {question.subset}", ANY)
    places = [
        index
        for index, check in enumerate(chain.checks)
        if nothing in check.denies or (ANSWER, answer, right) in check.facts
    ]
    if case.closed:
        places += [index for index, vote in _votes(case.closed, chain) if vote == answer]
    elif found := dict(candidates(question.text, texts, answer, rival)):
        odds = np.exp(np.array(list(found.values())) @ _RANKER[int(right)])
        places += [list(found)[odds.argmax()]] if odds.sum() > 1 else []
    return min(places, default=None)


def _votes(question: Question, chain: Passage) -> Iterator[tuple[int, str | None]]:
    """What each claim favours. A list of the choices favours none, nor a step's yes or no."""
    lettered = len(question.gold) == 1
    vote = choices.vote_choice if lettered else choices.vote_yes_no
    votes = [None, *(vote(question, statement.text) for statement in chain.statements), None]
    options = _words(f"{question.details.get('choices')} option A B C D E F G H")
    for index, sentence in enumerate(chain.sentences):
        before, own, after = votes[index : index + 3]
        listed = _words(chain.statements[index].text) <= options and {before, after} - {None, own}
        if not listed if lettered else not index or sentence.role == "conclusion":
            yield index, own


def candidates(
    question: str, texts: Sequence[str], answer: str, rival: str
) -> Iterator[tuple[int, list[float]]]:
    """Each statement with a word of the answer's own, and what the ranker knows of it."""
    asked, bare = _words(question), matching.forms_of(answer)[0]
    tokens = _tokens(answer := bare if _words(bare) - asked else answer)
    own = [word for word in tokens if word not in asked] or list(tokens)
    own = [word for word in own if word not in _words(rival)] or own
    # A sentence answers with a year where its rival has one, and with a count likewise.
    kinds = set(map(_is_year, _words(matching.forms_of(rival)[0]) - asked)) - {None}
    core = [w for w in own if _is_year(w) in kinds] or [w for w in own if tokens[w]]
    core = core or [word for word in own if word[0].isdigit()] or own
    parts = [
        *map(frozenset, (core, core[:2], core[-2:], own, tokens)),
        _pairs(answer) - _pairs(question),
    ]
    best, count, whole = np.zeros(len(parts)), 0, 0
    for index, text in enumerate(texts):
        if parts[3] & (said := _words(text)):
            shares = np.array([share_in(part, said | _pairs(text)) for part in parts])
            gains, place = np.maximum(shares - best, 0), (index + 1) / (len(texts) + 1)
            form = not count, not count and len(own) > 4, any(cues(_clean(text))), len(core[0]) < 3
            sizes = np.log([place, 1 - place, 1 + count, 1 + whole, 1 + text.count(",")])
            yield index, [1, *form, *sizes, *shares, *(shares == 1), *gains, *(gains > 0)]
            best, count, whole = best + gains, count + 1, whole + int(shares[0] == 1)


def _is_year(word: str) -> bool | None:
    return bool(re.fullmatch(r"1[5-9]\d\d|20\d\d", word)) if word[0].isdigit() else None


@lru_cache(maxsize=4096)
def _clean(text: str) -> str:
    return re.sub(r"(?i)^\W*(?:step )?\d{1,2}[.):] ", "", readable(text))


@lru_cache(maxsize=4096)
def _tokens(text: str) -> Mapping[str, bool]:
    """Each content word's stem, and whether it has a capital. "7th" and "VII" are not 7."""
    found = {}
    for token in mentions.tokens_of(text := _clean(text)):
        rank = re.fullmatch(r"\d+(?:st|nd|rd|th)|[IVX]+", text[token.start : token.end])
        for word in mentions.content([token]):
            found[word + "th" * bool(rank) if token.is_number else word[:6]] = token.capital
    return found


def _words(text: str) -> frozenset[str]:
    return frozenset(_tokens(text))


def _pairs(text: str) -> frozenset[str]:
    return frozenset(f"{a.word} {b.word}" for a, b in pairwise(mentions.tokens_of(_clean(text))))
