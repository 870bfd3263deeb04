"""What each sentence of a chain does, and whether it asserts anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.claims import Role
from ...core.statements import split_statements
from . import cues
from .markers import is_question, is_reflection
from .terms import numbers_in, share_in, terms_of

_REQUEST = re.compile(r"(?:please|describe|tell|explain|list|give|name|answer|think|wh\w+|how)\b")
_FROM_PROMPT = 0.75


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
    known = {text: _read(cues.plain(text), prompt) for text in set(texts)}
    return _mark_quotations([known[text] for text in texts], prompt)


def _read_prompt(question: str) -> _Prompt:
    sentences = [cues.plain(statement.text) for statement in split_statements(question)]
    given = " ".join(
        s
        for s in sentences
        if re.search(r"\bwhy\b", s) or not (is_question(s) or _REQUEST.match(s))
    )
    return _Prompt(cues.plain(question), terms_of(given), bool(cues.NEGATION.search(given)))


def _read(plain: str, prompt: _Prompt) -> Sentence:
    terms = terms_of(plain)
    opening = cues.OPENERS.match(plain)
    body = plain[opening.end() if opening else 0 :]
    given = (
        len(terms) >= 3
        and share_in(terms, prompt.given) >= _FROM_PROMPT
        and numbers_in(terms) <= prompt.given
        and (prompt.negates or not cues.NEGATION.search(body))
    )
    role, asserted = _role(plain, body, given)
    return Sentence(plain, terms, role, asserted and (bool(terms) or role == "conclusion"), given)


def _role(plain: str, body: str, given: bool) -> tuple[Role, bool]:
    reports = bool(cues.ATTRIBUTION.search(body))
    if is_question(plain):
        return ("restatement" if reports else "self_query"), False
    plans = bool(cues.PLANNING.match(body)) and not cues.RECALL.search(body)
    supposes = _supposes(body)
    if is_reflection(plain):
        disputes = reports and cues.RETRACTION.search(body)
        silent = reports or plans or supposes or cues.DOUBT.match(body)
        return "reflection", bool(disputes) or not silent
    if cues.ANSWERING.search(plain) and not supposes:
        return "conclusion", True
    if reports or plans or not body:
        return "restatement", False
    if supposes:
        return "assumption", False
    if cues.CONCLUDING.match(plain):
        return "conclusion", True
    return ("prompt_knowledge" if given else "internal_knowledge"), True


def _supposes(body: str) -> bool:
    """A "maybe" in a later clause qualifies a detail, and leaves the first clause asserted."""
    if cues.CONDITION.match(body):
        return True
    cue = cues.SUPPOSING.search(body)
    if cue is None:
        return False
    aside = cues.ASIDE.search(body, 0, cue.start())
    return aside is None or len(terms_of(body[: cue.start()])) < 3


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
