"""Reads what a clause says that an RFC is, or is about. Whether that fits it is not asked here."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from ...text.keywords import wordset
from ..claim import IMPLIED, STATED, Claim
from ..lexicon import ADVERBS, AUXILIARIES, BE, CONTRASTS, CUES, DOCUMENTS, MODALS
from .clauses import Clause
from .sentences import first_verb, is_negated
from .tokens import Token, word_at

_DESCRIBING = wordset(
    """define defines defined defining describe describes described describing specify specifies
    specified specifying cover covers covered covering deal deals dealt dealing focuses focused
    focusing introduces introduced introducing provides provided outlines outlined discusses
    discussed addresses addressed concerns concerned concerning pertains standardizes standardized
    standardises establishes established proposes explains presents details documents registers
    relates"""
)
_AFTER_BE = wordset("a an the about part one related for on")
_BETWEEN = AUXILIARIES | ADVERBS | wordset("to seems appears")
_ITSELF = DOCUMENTS | ADVERBS | wordset("the this that it which so , - : and yes no")
_ENDS = wordset("but however while whereas because not rather instead than unlike")
_NO_RFC = wordset("typo misnumbered fictional fictitious nonexistent non-existent")
_THERE_IS_NO = (["there", "is", "no"], ["there's", "no"], ["there", "is", "no", "such"])
_ISSUED = wordset("published assigned issued released")
_REAL = wordset(", a an yet official officially valid real actual published formally existing")


def description_claims(clause: Clause) -> Iterator[Claim]:
    """A `topic`, or a denial that it `exists` as an RFC."""
    tokens, strength = clause.tokens, STATED if clause.explicit else IMPLIED
    if not tokens or clause.denied:
        return
    if clause.words[:-1] in _THERE_IS_NO and len(tokens[-1].numbers) == 1:
        yield Claim(tokens[-1].numbers[0], "exists", None, False, tokens[0].span, STATED)
        return
    if len(clause.subject) == 1 and _disowns(clause):
        yield Claim(clause.subject[0], "exists", None, False, tokens[0].span, strength)
        return
    for subject, said in filter(None, (_described(clause) or _placed(clause), *_named(tokens))):
        end = next((i for i, token in enumerate(said) if _ends(said, i)), len(said))
        if end:
            text = " ".join(
                token.value if token.kind == "title" else token.raw for token in said[:end]
            )
            yield Claim(subject, "topic", text, True, (said[0].start, said[end - 1].end), strength)


def _ends(tokens: Sequence[Token], i: int) -> bool:
    """What follows is about another RFC, or about what this one is not."""
    word = tokens[i].word
    links = word in CUES and CUES[word].relation != "related" and not tokens[i].raw.istitle()
    return bool(tokens[i].numbers) or word in _ENDS or links


def _described(clause: Clause) -> tuple[int, Sequence[Token]] | None:
    """As in "It covers X", "It is a guide to X", "RFC 1: X" and "RFC 1 (X)"."""
    tokens, words, verb = clause.tokens, clause.words, first_verb(clause.tokens)
    if len(clause.subject) != 1:
        return None
    subject = clause.subject[0]
    if verb is None and tokens[0].numbers and word_at(tokens, 1) in (":", "-"):
        return subject, tokens[2:]
    if verb is None:
        return (subject, tokens) if clause.apposed and not is_negated(words, CONTRASTS) else None
    if words[verb] in ("it's", "that's"):
        words[verb] = "is"
    at = next((i for i in range(verb, len(words)) if words[i] not in _BETWEEN), len(words))
    if at == len(words) or is_negated(words[: at + 1]) or not MODALS.isdisjoint(words[:at]):
        return None
    copula = not BE.isdisjoint(words[verb:at])
    if not all(t.numbers or t.kind == "title" or t.word in _ITSELF for t in tokens[:verb]):
        return None  # "Its section on errors covers X."
    if clause.aside and not (clause.apposed or clause.explicit):
        return None
    if words[at] in _DESCRIBING and not (copula and word_at(tokens, at + 1) in ("in", "as", "by")):
        return subject, tokens[at + 1 :]
    noun = words[at] in _AFTER_BE or "'s" in words[at : at + 3]
    return (subject, tokens[at:]) if copula and noun else None


def _placed(clause: Clause) -> tuple[int, Sequence[Token]] | None:
    """As in "X is defined in RFC 1"."""
    tokens, words, verb = clause.tokens, clause.words, first_verb(clause.tokens)
    if clause.subject or not verb or len(tokens) < 5 or len(tokens[-1].numbers) != 1:
        return None
    placed = words[-2] in ("in", "by") and words[-3] in _DESCRIBING and words[verb] in BE
    plain = _BETWEEN.issuperset(words[verb:-3]) and not is_negated(words)
    return (tokens[-1].numbers[0], tokens[:verb]) if placed and plain else None


def _named(tokens: Sequence[Token]) -> Iterator[tuple[int, Sequence[Token]]]:
    """As in "HTTP/3 (RFC 1)", whose brackets are gone by now."""
    for i, token in enumerate(tokens[1:], 1):
        if len(token.numbers) == 1 and token.start - tokens[i - 1].end == len(" ("):
            before = reversed(tokens[max(0, i - 6) : i])
            name = list(takewhile(lambda t: t.kind == "word" and not t.raw[0].islower(), before))
            if token.kind == "rfc" and any(t.raw[:3].isupper() and len(t.raw) > 2 for t in name):
                yield token.numbers[0], name[::-1]


def _disowns(clause: Clause) -> bool:
    """As in "It is not an official RFC", "It is only a draft" and "It is a typo"."""
    tokens, words, verb = clause.tokens, clause.words, first_verb(clause.tokens)
    if verb is None or not MODALS.isdisjoint(words) or not (clause.explicit or clause.aside):
        return False
    if not all(t.numbers or t.word in DOCUMENTS | ADVERBS | {"which"} for t in tokens[:verb]):
        return False
    rest = [word for word in words[verb:] if word not in _BETWEEN and word not in _REAL]
    if is_negated(words[verb : verb + 3]):
        as_rfc = rest[1:] in ([], ["as", "rfc"], ["by", "the", "ietf"]) and rest[:1] != []
        return rest in (["rfc"], ["rfc", "number"]) or (as_rfc and rest[0] in _ISSUED)
    last = tokens[-1].value == "Internet-Draft" and rest == [""]
    drafted = last or rest in (["draft"], ["draft", "proposal"], ["draft", "document"])
    return (drafted and words[verb] in ("is", "remains")) or not _NO_RFC.isdisjoint(rest[:1])
