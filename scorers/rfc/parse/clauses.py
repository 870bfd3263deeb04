"""Splits a sentence into clauses, and finds which RFC each is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...text.keywords import wordset
from ..lexicon import (
    ADVERBS,
    AUTHORS,
    BE,
    CONJUNCTIONS,
    CUES,
    DOCUMENTS,
    NEGATIONS,
    PREPOSITIONS,
    WRITING,
)
from .sentences import ARTICLES, WH, first_verb, is_verb
from .stance import HEDGING_IF, asserted
from .tokens import Token, last_word, names_rfc, place_of, word_at

Rfcs = tuple[int, ...]

MOST_SUBJECTS = 12
PRONOUNS = wordset("it it's its itself")
ATTRIBUTES = AUTHORS | wordset(
    """status category date publication title answer classification maturity standing guess header
    index entry record datatracker front label recollection level year month"""
)
_OTHER_ONE = wordset("""that latter former newer older earlier new old newest successor
    predecessor first previous
    initial""")
_KIN = wordset("predecessor predecessors successor successors replacement companion companions")
_THINKING = wordset("think believe guess recall remember suspect say reckon thought")
_ASKING = wordset(
    """know tell say recall remember determine confirm verify sure certain idea see check out
    you about on identify ask asked asking asks specify to of find shows show unsure knowing
    wondering me exactly precisely explain state identifying list lists indicate indicates"""
)
_LACKING = wordset("information info details data access confirm verify guarantee claim assume")
_SUBJECTS = wordset(
    "i i'm i'd i've it it's its there there's they that's you we he she this no none"
)
_JOINTS = wordset(", and - : since as when after yet that then")
_DEEPEST = 3


@dataclass(frozen=True)
class Clause:
    tokens: tuple[Token, ...]
    subject: Rfcs
    """The RFCs that it is about; empty if it is about something else."""
    explicit: bool = False
    """The subject is named here, not inferred."""
    aside: bool = False
    denied: bool = False
    """Under "I don't think"."""
    apposed: bool = False
    """It is an aside that comes right after an RFC's number or title."""

    @property
    def words(self) -> list[str]:
        return [token.word for token in self.tokens]

    @property
    def verbless(self) -> bool:
        return first_verb(self.tokens) is None


def clauses(
    tokens: Sequence[Token], topic: Rfcs, other: Rfcs, home: Rfcs, depth: int = 0
) -> list[Clause]:
    """`topic` is what "it" means here, `other` "the latter", and `home` "the document"."""
    tokens = asserted(tokens, home)
    main, asides = _lift_asides(tokens) if depth < _DEEPEST else (list(tokens), [])
    found: list[Clause] = []
    denied = False
    subject = topic
    parts = list(_split(main))
    for n, part in enumerate(parts):
        last = part[-1]
        kept = _asserted(part)
        own, explicit = _subject(kept, topic, other, home, subject)
        if not n and len(parts) > 1 and _fronted(kept):
            own, explicit = _subject(parts[1], topic, other, home, subject)
        found.append(Clause(tuple(kept), own, explicit, depth > 0, denied))
        denied = last.word in _THINKING and any(t.word in NEGATIONS for t in part)
        subject = own if own or first_verb(kept) is not None else subject
        topic = own if explicit and first_verb(kept) is not None else topic
        for anchor, inner in asides:
            if not any(anchor is token for token in kept):
                continue
            about = _antecedent(kept, anchor, own, inner)
            aside = clauses(inner, about, other, home, depth + 1)
            apposed = bool(anchor.numbers) or anchor.kind == "title"
            found += [replace(clause, apposed=apposed) for clause in aside[:1]] + aside[1:]
        other = next((t.numbers for t in reversed(kept) if t.numbers and t.numbers != topic), other)
    return found


def _fronted(tokens: Sequence[Token]) -> bool:
    """As in "Published in 2004, RFC 3866 ..."."""
    word = word_at(tokens, 0)
    return word.endswith("ed") or word in ("written", "as", "originally")


def _antecedent(tokens: Sequence[Token], anchor: Token, own: Rfcs, inner: Sequence[Token]) -> Rfcs:
    i = next(i for i, token in enumerate(tokens) if token is anchor)
    for token in reversed(tokens[max(0, i - 3) : i + 1]):
        if token.numbers:
            return token.numbers[-1:]
        if token.kind != "title" and token.word not in (",", ":", "-", "titled"):
            break
    if anchor.kind == "date" and word_at(inner, 0) == "which":
        return next((t.numbers for t in reversed(tokens[:i]) if t.numbers), own)
    if (
        anchor.kind == "status"
        and len(inner) > 1
        and word_at(inner, 0) in ("which", "a", "an", "the")
    ):
        return ()
    if anchor.kind == "status":
        return own
    verb = first_verb(tokens[: i + 1])
    describes = verb is None or tokens[verb].word in BE or anchor.kind == "date"
    return own if describes or any(t.word in CUES for t in inner[:3]) else ()


def _lift_asides(tokens: Sequence[Token]) -> tuple[list[Token], list[tuple[Token, list[Token]]]]:
    """Takes out brackets, relative clauses and appositions, so that the main clause runs on."""
    main: list[Token] = []
    asides: list[tuple[Token, list[Token]]] = []
    i = 0
    while i < len(tokens):
        word = tokens[i].word
        if word == "(":
            end = _closing(tokens, i)
            inner = list(tokens[i + 1 : end])
            named = next((j for j, t in enumerate(inner[:4]) if t.numbers), None)
            lead = {t.word for t in inner[: named or 0]}
            gloss = bool(main) and main[-1].kind == "status" and len(inner) == 1
            if gloss or not main or (len(inner) == 1 and inner[0].word in ("none", "no")):
                main += inner
            elif (
                named is not None
                and lead <= {"i.e.", "namely", "specifically", ",", "now", "and"}
                and not main[-1].numbers
                and first_verb(inner) is None
            ):
                main.append(inner[named])
                asides.append((inner[named], inner[named + 1 :]))
            else:
                asides.append((main[-1], inner))
            i = end + 1
        elif main and _opens_aside(tokens, i, main):
            start = i + (word in (",", "-"))
            end = _aside_end(tokens, start)
            asides.append((main[-1], list(tokens[start:end])))
            i = end + (word_at(tokens, end) in (",", "-") and is_verb(tokens, end + 1))
        else:
            main += [tokens[i]] if word != ")" else []
            i += 1
    return main, [(anchor, inner) for anchor, inner in asides if inner]


def _closing(tokens: Sequence[Token], start: int) -> int:
    depth = 0
    for i in range(start, len(tokens)):
        depth += (tokens[i].word == "(") - (tokens[i].word == ")")
        if not depth:
            return i
    return len(tokens)


def _opens_aside(tokens: Sequence[Token], i: int, main: Sequence[Token]) -> bool:
    word, after = tokens[i].word, word_at(tokens, i + 1)
    named = bool(main[-1].numbers) or (main[-1].kind == "title" and names_rfc(main[-4:]))
    if word in ("which", "that", "whose"):
        return named
    if word not in (",", "-"):
        return False
    if after in ("which", "who", "whose", "where"):
        return True
    if after in ADVERBS - {"not", "in", "both", "all"} and after:
        after = word_at(tokens, i + 2)
        if after == "by":
            return False
    if after in CUES and names_rfc(tokens[i + 2 : i + 3]):
        return False
    if word_at(tokens, i - 1) == ")" and main[-1] is tokens[i - 2]:
        return False  # "BOOTP (RFC 951), the host requirements (RFC 1122) and ..."
    participle = after.endswith("ed") or after in ("written", "known")
    return named and (participle or after in ("a", "an", "the", "from", "by"))


def _aside_end(tokens: Sequence[Token], start: int) -> int:
    i = start + 1
    while i < len(tokens):
        word, after = tokens[i].word, word_at(tokens, i + 1)
        if word == "(":
            i = _closing(tokens, i)
        elif word in CONJUNCTIONS or word == ":":
            return i
        elif word in (",", "-") and i + 1 < len(tokens):
            listing = (
                tokens[i - 1].raw.istitle() and tokens[min(i + 2, len(tokens) - 1)].raw.istitle()
            )
            resumes = after in ("and", "or", "as", "along", "plus", "not") and not listing
            resumes = resumes or (listing and after == "and" and word_at(tokens, start) == "who")
            if resumes or tokens[i + 1].numbers or after in _SUBJECTS or after in CONJUNCTIONS:
                return i
            if is_verb(tokens, i + 1):
                return i
        i += 1
    return len(tokens)


def _split(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    part: list[Token] = []
    for i, token in enumerate(tokens):
        word = token.word
        joint = word in _JOINTS
        if word in CONJUNCTIONS and not (word == "so" and word_at(tokens, i - 1) in ("if", "or")):
            breaks = True
        elif joint and word_at(part, 0) in ("if", "unlike", "to", "whether", "despite", "under"):
            breaks = word == ","
        else:
            breaks = joint and _new_clause(tokens, i + 1, word, part)
        if breaks:
            if part:
                yield part
            part = []
            continue
        reports = word == "that" and word_at(tokens, i + 1) == "this"
        if part or not (word in (",", "and", "-") or reports):
            part.append(token)
        thinks = word in _THINKING and any(t.word in ("i", "i'd") for t in part[-4:])
        if thinks and word_at(tokens, i + 1) not in {*WH, "whether", "if", "any", "of"}:
            yield part
            part = []
    if part:
        yield part


def _new_clause(tokens: Sequence[Token], i: int, joint: str, part: Sequence[Token]) -> bool:
    """Whether a subject or a further verb starts at `i`."""
    if i >= len(tokens) or not part:
        return False
    word, verbal = tokens[i].word, first_verb(part) is not None
    if joint == "that":
        reported = part[-1].word not in DOCUMENTS and part[-1].word not in _LACKING
        return reported and (word in _SUBJECTS or bool(tokens[i].numbers)) and verbal
    if word in _SUBJECTS and (joint != ":" or word not in ("no", "none")):
        return True
    if joint in ("-", ",") and part[0].word == "not" and not verbal and word not in ("or", "nor"):
        return True
    if word == "nor" or (word == "with" and word_at(tokens, i + 1) == "no"):
        return True
    j = i + bool(tokens[i].numbers)
    if word in ("the", "a", "an", "these", "both", "many", "most") and joint != ":":
        stop = next(
            (k for k in range(i, i + 7) if word_at(tokens, k) in (",", "that", "and")), i + 7
        )
        return verbal and any(
            is_verb(tokens, k) and not word_at(tokens, k).endswith("ed")
            for k in range(i + 2, min(stop, len(tokens)))
        )
    while word_at(tokens, j) in ADVERBS and word_at(tokens, j):
        j += 1
    if not is_verb(tokens, j):
        return False
    if tokens[i].numbers and word_at(tokens, j) == "obsolete" and j + 1 == len(tokens):
        return False  # "It made RFC 1 and RFC 2 obsolete."
    if tokens[i].numbers:
        return verbal or joint != "and"
    if joint == "and" and is_verb(tokens, i - 2):
        return False  # "updates and replaces RFC 1": the verbs share an object.
    fragment = not any(token.numbers or token.word in ARTICLES for token in part)
    return joint in (",", "and", "then", "-") and (verbal or (fragment and joint == ","))


def _asserted(tokens: Sequence[Token]) -> Sequence[Token]:
    """The clause up to where it turns to what is asked, supposed or not known."""
    negated = False
    for i, token in enumerate(tokens):
        word, before = token.word, word_at(tokens, i - 1)
        idiom = word_at(tokens, i + 1) in HEDGING_IF
        if word == "whether" or (word == "if" and not idiom):
            return tokens[:i]
        if word in WH and before in _ASKING:
            return tokens[:i]
        if not i and word in WH and is_verb(tokens, 1) and word != "which" and word != "who":
            return ()
        if negated and word in _LACKING:
            return tokens[:i]
        negated = negated or word in NEGATIONS or word == "unable"
    return tokens


def _subject(
    tokens: Sequence[Token], topic: Rfcs, other: Rfcs, home: Rfcs, shared: Rfcs
) -> tuple[Rfcs, bool]:
    verb = first_verb(tokens)
    colon = place_of([":"], tokens)
    head = tokens[: min(colon, len(tokens) if verb is None else verb)]
    words = [token.word for token in head]
    attribute = not ATTRIBUTES.isdisjoint(words)
    for i, token in enumerate(head):
        before = word_at(head, i - 1)
        moved = verb is None and "→" in words[:i] and head[i - 1].kind == "status"
        if token.numbers and not moved and (before not in PREPOSITIONS or attribute):
            return token.numbers, True
    for i, token in enumerate(head):
        before = word_at(head, i - 1)
        if token.word == "its" and not _KIN.isdisjoint(words[i : i + 3]):
            return (), False
        if token.word in PRONOUNS - {"itself"} and before not in DOCUMENTS:
            return topic, False
        if token.word in DOCUMENTS and (before in _OTHER_ONE or before == "original"):
            return other, False
        if token.word == "latter":
            return other, False
    if word_at(tokens, 0) in ("it's", "that's"):
        return topic, False
    content = [t for t in head if t.word not in ADVERBS and t.word not in ("which", "nor", "who")]
    if not content:
        return shared, False
    the_document = len(content) <= 3 and content[-1].word in DOCUMENTS - {"rfcs", "standards"}
    if the_document and content[0].word in ("the", "this"):
        return (home if content[0].word == "the" else topic), False
    for i, token in enumerate(tokens):
        before = word_at(tokens, i - 1)
        if token.numbers and before in ("as", "became", "published", "issued", "released"):
            return token.numbers, True  # "DTLS 1.3 was published as RFC 9147"
        if token.word == "it" and before in {"published", "issued", "released", *WRITING}:
            return topic, False
    labelled = verb is None or colon < verb or last_word(tokens) in AUTHORS
    pointers = ("this", "that", "they", "these", "both") if len(topic) > 1 else ("this", "that")
    lone = len(content) == 1 and content[0].word in pointers
    return (topic if attribute or labelled or lone else ()), False
