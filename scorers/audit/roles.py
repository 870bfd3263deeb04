"""What each sentence of a chain does, and whether it asserts anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.records.audit import Role
from ...core.statements import split_statements
from ..text import cues
from ..text.markers import body_of, is_question, is_reflection
from ..text.terms import numbers_in, share_in, terms_of

_REQUEST = re.compile(r"(?:please|describe|tell|explain|list|give|name|answer|think|wh\w+|how)\b")
_INTERROGATIVE = re.compile(
    r"(?:wh\w+|how|is|are|was|were|do|does|did|[cw]ould|should|can|might)\b"
)
_REPLY = re.compile(r"^(?:(?:no|yes|wait|actually)[,.:—–] ?)+")
_FROM_PROMPT = 0.7


@dataclass(frozen=True)
class Sentence:
    plain: str
    terms: frozenset[str]
    role: Role
    asserted: bool
    """False for a question, a supposition or talk of the task."""
    given: bool = False
    """Its content is the prompt's."""


@dataclass(frozen=True)
class _Prompt:
    plain: str
    given: frozenset[str]
    """The terms of what it states or takes for granted, as against what it asks."""
    negates: bool


def read_sentences(texts: Sequence[str], question: str) -> list[Sentence]:
    prompt = _read_prompt(question)
    # A chain that is stuck in a loop repeats the same few sentences.
    known = {text: _read(cues.plain(text), prompt, False) for text in set(texts[1:])}
    first = [_read(cues.plain(text), prompt, True) for text in texts[:1]]
    sentences = [*first, *(known[text] for text in texts[1:])]
    # "So" before the prompt's own words recaps them on the way, and concludes at the end.
    for last in sentences[1:][-1:]:
        if last.role == "prompt_knowledge" and last.asserted and cues.INFERRING.search(last.plain):
            sentences[-1] = replace(last, role="conclusion")
    return _mark_quotations(sentences, prompt)


def with_direct_answer(sentences: Sequence[Sentence], question: str) -> list[Sentence]:
    """A reply that draws no conclusion gives its answer to a question in its first sentence."""
    first, roles = sentences[:1], {sentence.role for sentence in sentences}
    if "?" in question and "conclusion" not in roles:
        first = [
            replace(s, role="conclusion") if s.role == "internal_knowledge" else s for s in first
        ]
    return [*first, *sentences[1:]]


def _read_prompt(question: str) -> _Prompt:
    sentences = [cues.plain(statement.text) for statement in split_statements(question)]
    given = " ".join(
        s
        for s in sentences
        if re.search(r"\bwhy\b", s) or not (is_question(s) or _REQUEST.match(s))
    )
    return _Prompt(cues.plain(question), terms_of(given), bool(cues.NEGATION.search(given)))


def _read(plain: str, prompt: _Prompt, first: bool) -> Sentence:
    terms, body = terms_of(plain), body_of(plain)
    given = (
        len(terms) >= 3
        and share_in(terms, prompt.given) >= _FROM_PROMPT
        and numbers_in(terms) <= prompt.given
        and (prompt.negates or not cues.NEGATION.search(body))
    )
    if is_question(plain):
        return Sentence(plain, terms, _question_role(body), False, given)
    # "I'm not sure, but I think it is X" asserts what follows the "but".
    for _ in range(2):
        if (cues.DOUBT.match(body) or cues.IGNORANCE.match(body)) and (
            turn := cues.BUT.search(body)
        ):
            body = body_of(body[turn.end() :].lstrip(", "))
    role, asserted = _role(plain, body, given)
    if not first and is_reflection(plain):
        # "The user says X, but that's wrong" and "Let me check: X" both commit to something.
        role, asserted = "reflection", asserted or _disputes(plain)
    return Sentence(plain, terms, role, asserted and (bool(terms) or role != "reflection"), given)


def _question_role(body: str) -> Role:
    if cues.ASKING.search(body):
        return "restatement"
    if cues.RECALLING.match(body):
        return "internal_knowledge"
    guesses = cues.SUPPOSING.search(body) and not _INTERROGATIVE.match(body)
    return "assumption" if guesses else "self_query"


def _role(plain: str, body: str, given: bool) -> tuple[Role, bool]:
    supposes = _supposes(body)
    if cues.ANSWERING.search(plain) and not supposes:
        return "conclusion", True
    clause = body[: turn.start()] if (turn := cues.BUT.search(body)) else body
    # What follows "the user says X, but" is the model's own.
    own = bool(turn) and not _reports(body[len(clause) :]) and not cues.HEDGE.search(body)
    if _leads(cues.TELLING, clause) and not supposes:
        return "prompt_knowledge", own
    plans = cues.PLANNING.match(body) and not cues.STATING.search(body)
    if supposes and not (plans and not cues.SUPPOSING.search(body[:20])):
        return "assumption", False
    if plans or _leads(cues.ASKING, clause) or cues.IGNORANCE.match(body) or cues.DOUBT.match(body):
        return "restatement", False
    if not body:
        return "restatement", False
    if given and not cues.CONCLUDING.search(plain):
        return "prompt_knowledge", True
    return ("conclusion" if cues.INFERRING.search(plain) else "internal_knowledge"), True


def _leads(cue: re.Pattern[str], clause: str) -> bool:
    """Later in a sentence, "the user" is likelier a protocol's than the one who asked."""
    found = cue.search(clause)
    return bool(found and len(terms_of(clause[: found.start()])) < 2)


def _reports(text: str) -> bool:
    return bool(cues.TELLING.search(text) or cues.ASKING.search(text))


def _disputes(plain: str) -> bool:
    retraction = cues.RETRACTION.search(plain)
    return bool(retraction and _reports(plain[: retraction.start()]))


def _supposes(body: str) -> bool:
    """A "maybe" in a later clause qualifies a detail, and leaves the first clause asserted."""
    body = _REPLY.sub("", body, count=1)
    if cues.CONDITION.match(body):
        return True
    cue = cues.SUPPOSING.search(body)
    if cue is None:
        return False
    aside = cues.ASIDE.search(body, 0, cue.start())
    return aside is None or len(terms_of(body[: cue.start()])) < 2


def _mark_quotations(sentences: list[Sentence], prompt: _Prompt) -> list[Sentence]:
    """Sentences copied from the prompt, with its question or after "it says:", only repeat it."""
    start = 0
    for index in range(len(sentences) + 1):
        if index < len(sentences) and _copied(sentences[index], prompt):
            continue
        run = sentences[start:index]
        lead = sentences[start - 1] if start else None
        introduced = (
            lead and not lead.asserted and (lead.plain[-1:] == ":" or lead.plain.count('"') % 2)
        )
        if introduced or any(is_question(s.plain) or _REQUEST.match(s.plain) for s in run):
            sentences[start:index] = [
                s if s.role == "reflection" else replace(s, role="restatement", asserted=False)
                for s in run
            ]
        start = index + 1
    return sentences


def _copied(sentence: Sentence, prompt: _Prompt) -> bool:
    return len(sentence.plain) > 12 and sentence.plain.strip('" ') in prompt.plain
