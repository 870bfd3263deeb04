"""What a model wrote after a cut, claim by claim, and how each claim stands to an edit."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...core.claims import Chain, Check, Checker
from ...core.judge import Support, SupportCase
from ...core.records import Trace
from ...core.statements import split_statements
from ..audit.links import ANY, same_value
from ..audit.roles import read_sentences
from ..text import cues
from ..text.terms import share_in, terms_of

Ask = Callable[[SupportCase], Support | None]
"""The judge's finding. None if there is no judge, or its reply cannot be read."""

_WORD = re.compile(r"\d+|[^\W\d_]+")
_NAME = re.compile(r"(?:(?:[A-Z][\w-]+|\d[\d.]*\d|\d)\b ?)+")
_RELATED = 1 / 3


@dataclass(frozen=True)
class Claim:
    text: str
    asserted: bool
    check: Check


def read_claims(
    texts: Sequence[tuple[Trace, str]], checker: Checker, as_stated: bool = False
) -> list[list[Claim]]:
    """Each text's claims. `as_stated` takes even a hedged sentence for an assertion."""
    chains = []
    for trace, text in texts:
        statements = tuple(split_statements(text))
        sentences = read_sentences([s.text for s in statements], trace.question.text)
        asserted = tuple(as_stated or sentence.asserted for sentence in sentences)
        chains.append(Chain(trace, text, statements, asserted))
    return [
        [
            Claim(statement.text, asserted, check)
            for statement, asserted, check in zip(c.statements, c.asserted, checks, strict=True)
        ]
        for c, checks in zip(chains, checker.check(chains), strict=True)
    ]


def words_of(text: str) -> str:
    """Its words and numbers, each between spaces, so that `in` finds whole phrases."""
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def stance(claim: Claim, edit: Sequence[Claim], question: str, ask: Ask) -> Support | None:
    """Whether a claim says what the edit says. None where only a judge could tell, and did not."""
    if not claim.asserted:
        return "neither"
    if facts := [fact for part in edit for fact in part.check.facts]:
        return _by_facts(claim.check, facts)
    if denied := {fact for part in edit for fact in part.check.denies}:
        if denied.intersection(fact[:2] for fact in claim.check.facts):
            return "contradicts"
        return "supports" if denied.intersection(claim.check.denies) else "neither"
    text = " ".join(part.text for part in edit)
    if _repeats(claim.text, text):
        return "supports"
    wanted = terms_of(cues.plain(text))
    if share_in(wanted, terms_of(cues.plain(claim.text))) < _RELATED:
        return "neither"
    return ask(SupportCase(question, claim.text, text))


def _by_facts(check: Check, facts: Sequence[tuple[str, str, bool]]) -> Support:
    topics = {topic for topic, _, _ in facts}

    def among(topic: str, value: str) -> bool:
        return any(topic == t and same_value(value, v) for t, v, _ in facts)

    if any(among(*denied) for denied in check.denies):
        return "contradicts"
    # Part of a true list, such as one author of three, agrees with it; a false item does not.
    rivals = [(t, truth) for t, value, truth in check.facts if t in topics and not among(t, value)]
    if any(not truth for _, truth in rivals):
        return "contradicts"
    # "It is obsolete" names no value, and so does not take up "RFC 16 obsoleted it".
    named = {topic for topic, value, _ in facts if value != ANY}
    if any(among(t, value) and (value != ANY or t not in named) for t, value, _ in check.facts):
        return "supports"
    return "contradicts" if {(t, False) for t, _ in rivals} & {f[::2] for f in facts} else "neither"


def _repeats(claim: str, text: str) -> bool:
    rest = words_of(claim).replace(words_of(text), " ")
    denied = cues.NEGATION.search(cues.plain(rest)) or re.search(r" (?:false|wrong|n?t) ", rest)
    return rest != words_of(claim) and not denied


def new_names(text: str, known: str) -> list[str]:
    """The names and numbers that a text brings in, each as `words_of` gives it."""
    names = []
    for statement in split_statements(text):
        # A capital that only opens the sentence names nothing.
        body = re.sub(r"^[A-Z][a-z]*\b", "", statement.text)
        names += [words_of(name) for name in _NAME.findall(body)]
    return [name for name in names if name not in words_of(known)]
