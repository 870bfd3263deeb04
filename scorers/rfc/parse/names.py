"""Reads who a clause says wrote an RFC, and compares people's names."""

import re
from collections.abc import Iterator, Sequence

from ...text.keywords import fold, wordset
from ..claim import IMPLIED, LOOSE, STATED, Claim
from ..lexicon import (
    ADVERBS,
    AUTHORS,
    BE,
    CONTRASTS,
    CUES,
    DETERMINERS,
    DOCUMENTS,
    MAKING,
    NEGATIONS,
    PREPOSITIONS,
    VERBS,
    WRITING,
)
from ..record import MONTHS
from .clauses import MOST_SUBJECTS, Clause
from .sentences import first_verb, is_verb
from .tokens import Token, names_rfc, place_of, word_at

_PARTICLES = wordset("van von de der den la le du da di dos del ten ter bin al el")
_AFTER_A_NAME = wordset("and or et of at from with alone")
_AFFIXES = wordset("dr. mr. ms. prof. jr. jr sr ii iii 3rd ed. eds. ed editor professor")
_ORGANISATIONS = wordset(
    """inc inc. ltd llc corp corporation company co gmbh ab university institute college school
    labs lab laboratory laboratories research systems networks network technologies technology
    software foundation group force society committee board authority association agency center
    centre forum project consortium communications telecom consulting services solutions team
    council department engineering internet international national sciences science security
    computer microsystems google microsoft cisco juniper apple mozilla nokia ericsson huawei
    oracle intel akamai cloudflare facebook meta adobe fastly orange qualcomm verisign comcast
    sun bell mellon hat telekom protocol protocols working task union organization organisation
    institution independent chief scientist engineer researcher director fellow architect
    officer president chair"""
)
_NOT_NAMES = (
    (
        VERBS
        | ADVERBS
        | AUTHORS
        | DETERMINERS
        | DOCUMENTS
        | PREPOSITIONS
        | NEGATIONS
        | frozenset(CUES)
    )
    - {"will"}
    | wordset(
        """i i'm i'd i've it he she they we you yes sure sorry answer name names note wait hmm
        okay ok maybe here there role affiliation title status date background summary overview
        details context acknowledgments acknowledgements contributors addresses section please
        what who why how where when short correction unfortunately and or but my additional
        primary lead sole datatracker request comments email organization conclusion key well oh
        good great question thanks certainly hope source tip caveat about history unknown if"""
    )
    | {month.lower() for month in MONTHS if month not in ("April", "June")}
)
_HELPING = wordset(
    """acknowledged acknowledges acknowledgments acknowledgements contributors contributor
    contributions contributed thanks thanked reviewers reviewed chaired chairs input feedback
    help based building"""
)
_NICKNAMES = [
    wordset(names)
    for names in (
        "bob rob robert",
        "bill will william",
        "dick rich rick richard",
        "tony anthony",
        "ted edward theodore",
        "liz beth betsy elizabeth",
        "jake elizabeth",
        "peggy meg margaret",
        "jim james",
        "mike michael",
        "dave david",
        "steve stephen steven",
        "tom thomas",
        "joe joseph",
        "andy andrew",
        "nick nicholas",
        "chuck charlie charles",
        "larry lawrence",
        "jack john jon",
        "hank henry",
        "jeff geoff jeffrey",
    )
]


def author_claims(clause: Clause, expected: bool) -> Iterator[Claim]:
    """With `expected`, the question asked for authors, so that bare names answer it."""
    tokens, words = clause.tokens, clause.words
    start, end, strength = _region(clause)
    helpers = place_of(_HELPING, tokens)
    if strength == LOOSE and (not expected or helpers < len(words)):
        return
    bare = strength == LOOSE and not clause.aside and _only_names(tokens)
    if bare:
        strength = IMPLIED
    if helpers < start:
        return
    subjects = clause.subject
    if end < len(tokens):  # "Postel wrote RFC 791"
        unnamed = subjects if words[end + 1 : end + 2] in ([], ["it"]) else ()
        subjects = next((t.numbers for t in tokens[end:] if t.numbers), unnamed)
    elif strength != LOOSE:
        subjects = next((t.numbers for t in tokens[:start] if t.numbers), subjects)
    for first, last, name in _names(tokens, start, min(end, helpers), strength == LOOSE):
        near = (
            words[max(0, first - 7) : first]
            if end == len(tokens)
            else words[max(0, first - 1) : end + 1]
        )
        denied = clause.denied or any(
            w in NEGATIONS - {"no"} or w in CONTRASTS for w in near if "mistaken" not in near
        )
        after = tokens[last + 1].raw if last + 1 < len(tokens) else ""
        opens = first == last and word_at(tokens, first - 1) in ("", ":")
        if bare and opens and after.islower() and after not in _AFTER_A_NAME:
            continue  # "Go to the index."
        span = (tokens[first].start, tokens[last].end)
        for subject in subjects[:MOST_SUBJECTS] or (None,):
            yield Claim(subject, "author", name, not denied, span, strength)


def _region(clause: Clause) -> tuple[int, int, int]:
    """The tokens that hold the authors, and how firmly."""
    tokens, words = clause.tokens, clause.words
    firm = STATED if clause.explicit else IMPLIED
    for i, word in enumerate(words):
        before = words[max(0, i - 3) : i]
        if word == "by":
            cue = next((w for w in reversed(words[:i]) if w in VERBS), "")
            if not cue or cue in WRITING or cue in MAKING or cue in BE:
                return i + 1, len(words), firm
        elif word in AUTHORS and "rfc" not in before[-1:]:
            follows = names_rfc(tokens[:i]) and "as" not in words[:i]
            linked = any(w in BE or w in ("as", ",", "-", "and", "with") for w in words[:i])
            if linked and not follows and any(_names(tokens, 0, i, False)):
                return 0, len(words) if clause.verbless and "and" not in before else i, firm
            return _after({*BE, ":", "include", "-"}, tokens, i), len(words), firm
        elif word in WRITING and "by" not in words[i:]:
            if word.startswith(("credit", "attrib")):
                return _after({*BE, ":", "to"}, tokens, i), len(words), firm
            link = next((k for k in range(i, len(words)) if words[k] in BE or words[k] == ":"), 0)
            return (link + 1, len(words), firm) if link else (0, i, firm)
        elif word == "of" and before[-1:] == ["work"]:
            return i + 1, len(words), firm
    return 0, len(words), LOOSE


def _after(links: set[str], tokens: Sequence[Token], cue: int) -> int:
    """Past the word that links the cue to its names, or else past the cue."""
    link = place_of(links, tokens, cue)
    return (link if link < len(tokens) else cue) + 1


def _only_names(tokens: Sequence[Token]) -> bool:
    """Whether the clause offers names and says nothing else of them."""
    verb = first_verb(tokens)
    if verb is None:
        return not names_rfc(tokens)
    lead = {token.word for token in tokens[:verb]}
    return (
        lead <= {"it", "that", "they", "the", "answer", "my", "guess", "best", "these"}
        and (tokens[verb].word in BE or tokens[verb].word == "would")
        and word_at(tokens, verb + 1) not in ("a", "an", "the", "published", "about", "part")
    )


def _is_name(tokens: Sequence[Token], i: int) -> bool:
    token = tokens[i]
    if token.kind != "word" or not token.raw[0].isupper():
        return False
    if (
        not i
        and token.word.endswith(("ly", "ing"))
        and len(tokens) > 1
        and tokens[1].raw.islower()
        and tokens[1].word not in {"and", *WRITING}
    ):
        return False
    return token.word not in _NOT_NAMES or token.word in _ORGANISATIONS or _initials(token.raw)


def _initials(word: str) -> bool:
    return bool(re.fullmatch(r"(?:[A-Z]-?){1,2}\.|[A-Z]", word))


def _names(
    tokens: Sequence[Token], start: int, end: int, anywhere: bool
) -> Iterator[tuple[int, int, str]]:
    """Runs of capitalised words, but not the affiliation that follows a name."""
    i = start
    named = False
    wanted = True
    while i < end:
        word = tokens[i].word
        if not _is_name(tokens, i) or word in _AFFIXES - {"ed"}:
            if word in (",", "and", "with", "/", "or", "not", "including", "alongside"):
                wanted = True
            elif word in ("of", "from", "at", "in", "for", "under", "within", "on") and word_at(
                tokens, i - 1
            ) not in ("team", "group", "consisting", "work"):
                wanted = False
            elif word in ("-", ":"):
                if named:
                    return
                wanted = True
            elif named and is_verb(tokens, i) and not anywhere and word not in WRITING:
                return
            i += 1
            continue
        first = i
        while i < end and (
            _is_name(tokens, i)
            or (i > first and tokens[i].word in _PARTICLES)
            or (tokens[i].raw.istitle() and _initials(tokens[i - 1].raw) and i > first)
        ):
            i += 1
        parts = [t.raw for t in tokens[first:i] if t.word not in _AFFIXES or t is tokens[first]]
        k = i + 1
        while word_at(tokens, i) == "," and k < end and _initials(tokens[k].raw):
            k += 1
        if (
            k > i + 1
            and len(parts) <= 2
            and not _initials(parts[0])
            and not (k < end and _is_name(tokens, k))
        ):
            parts, i = [t.raw for t in tokens[i + 1 : k]] + parts, k  # "Postel, J."
        if (wanted or anywhere) and not all(map(_initials, parts)):
            named = named or not is_organisation(" ".join(parts))
            yield first, i - 1, " ".join(parts)
        wanted = False


def is_organisation(name: str) -> bool:
    words = name.split()
    acronym = any(re.search(r"[A-Z]{3}|\d|[a-z][A-Z]{2}", word) for word in words)
    return (acronym and not (name.isupper() and len(words) > 1)) or any(
        word.lower() in _ORGANISATIONS and (len(words) != 2 or word.lower() not in ("sun", "bell"))
        for word in words
    )


def name_parts(name: str) -> list[str]:
    words = re.findall(r"[a-z']+", fold(name))
    return [word for word in words if word not in ("the", "jr", "rd", "iii")] or [""]


def same_person(stated: str, author: str, spellings: Sequence[str]) -> bool:
    """The surname must match, and any first name must be one that the author could go by."""
    said = name_parts(stated)
    known = [name_parts(author)]
    surname = {part for part in known[0][1:] if len(part) > 2 and part not in _PARTICLES} | {
        known[0][-1]
    }
    known += [
        parts
        for parts in map(name_parts, spellings)
        if parts[-1] in surname and parts[0][:1] == known[0][0][:1]
    ] or [parts for parts in map(name_parts, spellings) if parts[-1] in surname]
    if len(said) == 2 and said[0] in surname and not any(_close(said[1], s) for s in surname):
        said.reverse()  # The family name came first.
    if len(said) == 3 and said[1] == known[0][-1] and said[2] not in surname:
        said.pop()  # The index has only the first of two surnames.
    if not any(_close(said[-1], part) for part in surname):
        return False
    given = [part for part in said[:-1] if part not in surname and part not in _PARTICLES]
    if not given or is_organisation(author):
        return True
    firsts = [part for parts in known for part in parts[:-1] if part not in surname]
    spelt = [parts[0] for parts in known[1:] if len(parts[0]) > 2]
    aliases = {given[0]}.union(*(names for names in _NICKNAMES if given[0] in names))
    if spelt and len(given[0]) > 2:
        return any(a[:2] == b[:2] for a in aliases | set(given) for b in firsts if len(b) > 1)
    return any(alias[0] == first[0] for alias in aliases for first in firsts if first)


def _close(a: str, b: str) -> bool:
    """Equal but for a transliterated umlaut or two swapped letters."""
    a, b = (re.sub(r"(?<=[aou])e|'", "", word) for word in (a, b))
    return a == b or (len(a) > 6 and a[:3] == b[:3] and sorted(a) == sorted(b))
