"""Turns the tagger's probabilities into the facts that each statement asserts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from ....core.claims import Chain
from ...rfc.lexicon import INVERSE
from ...rfc.parse.tokens import Token, word_at
from ...text.keywords import keywords, wordset
from .discourse import Passage, passages
from .tagger import ATTRIBUTES, LINKS, Tags, is_wording, tag

_TAGGED, _LIKELY, _SURE, _SUREST = 0.25, 0.5, 0.8, 0.97
"""A word is part of a value; the value is asserted; surely so; even with cause for doubt."""
_PLAIN, _MEANT = 0.8, 0.6
"""Below these, it is in doubt whether the value is denied, and of which RFC."""
_RECENT = 8
ACCOUNTS = ("subject", "title")
_PHRASES = (*ACCOUNTS, "author")
_NEGATION = re.compile(r"(?i)\b(?:not|never|nor|nothing|rather|instead|longer)\b|n't")
_AFFILIATION = re.compile(r"[a-z*] +(?:\(|(?:of|at|from) (?:the )?(?!RFC)[A-Z])[^,()]*, $")
_JOINTS = wordset(", ; and but ( )")


@dataclass(frozen=True)
class Fact:
    """One thing that a statement says of one RFC."""

    subject: int
    attribute: str
    value: int | str | None
    positive: bool = True
    words: frozenset[str] = frozenset()
    """Those round its value, which qualify it: "around", "originally", "sole", "or"."""

    def turned(self) -> "Fact":
        """The same relation, from its other end."""
        assert isinstance(self.value, int)
        relation, words = INVERSE[self.attribute], self.words - {"only"}
        return replace(
            self, subject=self.value, attribute=relation, value=self.subject, words=words
        )


@dataclass(frozen=True)
class Assertion:
    facts: tuple[Fact, ...]
    """The same value for each of the RFCs that are named together. Empty if none is clear."""
    rivals: Mapping[int, float]
    """The other RFCs lately named, each with the probability that it is the one meant."""
    named: bool
    """Its RFC is in the statement itself."""
    likely: bool
    """If not, it can be found true, which few values are by chance, but not false."""
    sure: bool


@dataclass(frozen=True)
class Reading:
    assertions: tuple[Assertion, ...] = ()
    rest: frozenset[str] = frozenset()
    """The keywords that no assertion accounts for."""
    passed_over: bool = False
    """It holds a date, a status or an RFC that no assertion accounts for."""


def read_chain(chain: Chain) -> list[Reading]:
    found = list(passages(chain.trace.question, chain.text, chain.statements))
    readings, last = [], found[0].tokens[1].numbers if found else ()
    recent: list[int] = []
    for passage, tags, asserted in zip(found, tag(found), chain.asserted, strict=False):
        readings.append(_read(passage, tags, last, recent, asserted))
        said = (assertion.facts for assertion in readings[-1].assertions if assertion.facts)
        last = tuple(fact.subject for fact in next(said, ())) or last
        named = (n for token in passage.tokens[passage.start :] for n in token.numbers)
        recent = list(dict.fromkeys((*named, *recent)))[:_RECENT]
    return readings or [Reading()] * len(chain.statements)


def _read(
    passage: Passage, tags: Tags, last: tuple[int, ...], recent: Sequence[int], asserted: bool
) -> Reading:
    own, assertions = passage.tokens[passage.start :], []
    unread = set(range(len(own)))
    for run, attribute, strength in sorted(_runs(tags)):
        shares: dict[tuple[int, ...], float] = defaultdict(float, {(n,): 0 for n in recent})
        for token, share in zip(passage.tokens, tags.owners[run].mean(0).tolist(), strict=True):
            shares[last if token.kind == "last" else token.numbers] += share
        owners, denied = max(shares, key=shares.__getitem__), float(tags.denied[run].mean())
        turn = passage.text.find(" but ", own[run[-1]].end)
        negated = _NEGATION.search(passage.text[:turn] if turn > 0 else passage.text)
        if attribute in ("date", "author") and not negated:
            denied = 0  # The "no" in "No, 2004" denies something else.
        if negated and own[run[0]].word in ("current", "effect", "force"):
            continue  # These deny a relation themselves, and the tagger knows no double denial.
        if max(denied, 1 - denied) < _PLAIN or not (asserted or strength >= _SURE):
            continue
        rivals = {n: shares[rfcs] for rfcs in shares for n in rfcs if n not in owners}
        naming = [at for at, token in enumerate(own) if token.numbers == owners]
        # A bare number with a gloss may be a port or a size.
        bare = attribute == "subject" and any(own[at].kind != "rfc" for at in naming)
        # A description beside its RFC is an aside, even in a supposition.
        plain = (asserted or attribute in ACCOUNTS) if naming else asserted and len(recent) < 2
        likely = strength >= _LIKELY and _is_familiar(passage, tags, run, attribute)
        sure = likely and not bare and strength * shares[owners] >= (_SURE if plain else _SUREST)
        words = _qualifiers(passage, attribute, run)
        for name, value in _values(attribute, [own[at] for at in run], passage.text):
            if value in owners and len(naming) < 2:
                continue  # One mention cannot be both ends of a relation.
            facts = tuple(Fact(n, name, value, denied < 0.5, words) for n in owners)
            clear = facts if shares[owners] >= _MEANT else ()
            assertions.append(Assertion(clear, rivals, bool(naming), likely, sure))
            unread -= {*run, *naming}
    left = [own[at] for at in unread]
    rest = keywords(" ".join(t.raw for t in left if not t.numbers and not is_wording(t.word)))
    passed_over = any(token.kind in ("date", "status", "rfc") for token in left)
    return Reading(tuple(assertions), frozenset(rest), passed_over)


def _is_familiar(passage: Passage, tags: Tags, run: Sequence[int], attribute: str) -> bool:
    """Whether its clause is in words and a layout that the tagger was taught."""
    own = passage.tokens[passage.start :]
    if passage.tokens[passage.start - 1].kind == "row":
        cells = sum(token.word == "|" for token in own) - 1
        if cells > 2 or attribute == "subject" or not is_wording(word_at(own, 1)):
            return False
    if attribute == "author" and _AFFILIATION.search(passage.text[: own[run[0]].start][-80:]):
        return False
    valued = tags.attributes.max(1) > _TAGGED
    before = takewhile(lambda at: own[at].word not in _JOINTS, range(run[0] - 1, -1, -1))
    words = (own[at].word for at in before if own[at].raw.islower() and not valued[at])
    return attribute in ACCOUNTS or all(map(is_wording, filter(None, words)))


def _runs(tags: Tags) -> Iterator[tuple[list[int], str, float]]:
    """The tokens of each value, and its probability. A title is not read again as a subject."""
    tagged, owners = tags.attributes > _TAGGED, tags.owners.argmax(1)
    tagged[:, 1] &= tags.attributes[:, 1] > tags.attributes[:, 0] / 2
    tagged[:, 0] &= ~tagged[:, 1]
    for column in set(tagged.nonzero()[1].tolist()):
        attribute, runs = ATTRIBUTES[column], list[list[int]]()
        for at in tagged[:, column].nonzero()[0].tolist():
            goes_on = attribute in _PHRASES and at and tagged[at - 1, column]
            if goes_on and tags.owners[at, owners[at - 1]] > _TAGGED / 3:
                runs[-1].append(at)
            else:
                runs.append([at])
        strengths = tags.attributes[:, 0 if attribute == "title" else column]
        yield from ((run, attribute, float(strengths[run].max())) for run in runs)


def _values(
    attribute: str, run: Sequence[Token], text: str
) -> Iterator[tuple[str, int | str | None]]:
    """None at all where the tag is on words that can be no such value."""
    token, said = run[0], " ".join(text[run[0].start : run[-1].end].split())
    if attribute in LINKS:
        numbers = (int(token.value),) if token.value.isdecimal() else token.numbers
        yield from ((attribute, n) for n in numbers or [None] * (token.kind == "word"))
    elif attribute == "title" and (token.kind == "title" or not said.islower()):
        yield attribute, next((t.value for t in run if t.kind == "title"), said.strip(" ,.:"))
    elif attribute == "author":
        names = re.split(r", | and ", said)
        yield from ((attribute, n) for n in names if n[:1].isupper() and re.search(r"\w\w", n))
    elif attribute == "date" and (token.kind == "date" or re.fullmatch(r"[12]\d\d0s", said)):
        yield attribute, token.value or said
    elif attribute == "status" and (token.kind in ("status", "series") or token.word == "draft"):
        yield "series" if token.kind == "series" else attribute, token.value or "Internet-Draft"
    elif attribute in ("subject", "changed", "exists"):
        yield attribute, said.strip(' ,.:"') if attribute == "subject" else None


def _qualifiers(passage: Passage, attribute: str, run: Sequence[int]) -> frozenset[str]:
    """The words of its clause. A relation's verb may stand further off."""
    own, start, end = passage.tokens[passage.start :], run[0], run[-1] + 1
    before, after = word_at(own, start - 1), word_at(own, end)
    either = "or" in (before, after) or " or " in passage.text[own[start].start : own[start].end]
    found = {"or"} if either else set()
    if after == "or" and word_at(own, end + 1) in ("so", "later", "earlier"):
        found.add("around")
    while start and (attribute in LINKS or own[start - 1].word not in _JOINTS):
        start -= 1
    while end < len(own) and own[end].kind == "word" and own[end].word not in _JOINTS:
        end += 1
    return frozenset(found | {token.word for token in own[start:end] if token.word != "or"} - {""})
