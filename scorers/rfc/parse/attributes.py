"""Reads the dates, statuses and titles that a clause gives."""

from collections.abc import Iterator, Sequence

from ...text.keywords import wordset
from ..claim import IMPLIED, LOOSE, STATED, Claim
from ..lexicon import (
    BE,
    CHANGING,
    CONTRASTS,
    CUES,
    DOCUMENTS,
    INFORMAL,
    MAKING,
    NEGATIONS,
    NOTHING,
    PUBLISHING,
    WRITING,
)
from ..record import MONTHS
from .clauses import MOST_SUBJECTS, Clause
from .sentences import first_verb, is_verb
from .tokens import Token, names_rfc, word_at

_OTHER_EVENTS = wordset(
    """draft drafts cutoff cut-off knowledge training errata erratum since until before after
    expired work began started approved submitted instinct deployed example e.g."""
)
_NOW = wordset("now currently current today presently present remains still nowadays")
_BECOMING = (CHANGING - {"change", "changes"}) | wordset(
    "to → became later new is it's stays remained"
)
_THEN = wordset(
    """from originally original initially initial previously previous formerly published
    publication issued released was born began started first old once header before appeared
    came entered"""
)
_STATUS_NOUNS = wordset("status category classification maturity standing level answer designation")
_FOLLOWS_STATUS = (
    DOCUMENTS
    | _STATUS_NOUNS
    | wordset(
        """and or but in to as by since with for at on when then now today because rather not
        only it that which from under per after so until according ever throughout originally
        still track"""
    )
)
_UNREAL = wordset(
    """can could would will eventually if toward towards below above beyond before step path
    short means mean meaning indicates such e.g. like statuses categories levels stages rungs
    typically usually often generally expect expected assume suspect intended many most some
    other"""
)
_SAME = wordset("unchanged remains remained stayed stays still same always retains retained kept")
_PRINTED = wordset("header text printed cover front")
_OUTSET = wordset("publication published inception start beginning outset day then issued release")
_CUTOFF = wordset("training knowledge data cutoff")
_MOVING = wordset("moves moved moving reclassifies reclassified reclassifying changed")
_NO_DENIAL = wordset("only mistaken sure certain changed change ,")
_RANKING = CHANGING | wordset("moves reclassifies declared made")
_RANKS = ("status", "series")
_SMALL = wordset("a an the of for in on to and or with over via by from using at as - / , :")


def attribute_claims(clause: Clause) -> Iterator[Claim]:
    for i, token in enumerate(clause.tokens):
        for subject in clause.subject[:MOST_SUBJECTS] or (None,):
            span = token.span
            for attribute, value, positive, strength in _read(clause, i):
                yield Claim(subject, attribute, value, positive, span, strength)


def _read(clause: Clause, i: int) -> Iterator[tuple[str, str | None, bool, int]]:
    tokens = clause.tokens
    token = tokens[i]
    before = [t.word for t in tokens[max(0, i - 12) : i]]
    firm = STATED if clause.explicit or "answer" in before else IMPLIED
    denied = clause.denied or _denied(before)
    if token.kind == "date":
        if strength := _dated(clause, i, before, firm):
            months = [t.raw for t in tokens if t.raw in MONTHS and " " not in token.value]
            yield "date", " ".join([*months[:1], token.value]), not denied, strength
            if before[-1:] == ["or"] and tokens[i - 2].raw in MONTHS:
                yield "date", f"{tokens[i - 2].raw} {token.value[-4:]}", not denied, strength
    elif status := _status(tokens, i):
        yield from _ranked(clause, i, status, before, denied, firm)
    elif token.word in CHANGING or token.word in _SAME:
        yield from _changed(clause, i, before, denied, firm)
    elif token.word == "since" and not denied and any(t.kind in _RANKS for t in tokens[:i]):
        if not _OUTSET.isdisjoint(clause.words[i : i + 4]) and CHANGING.isdisjoint(clause.words):
            yield "changed", None, False, LOOSE
    elif (
        token.word in ("exist", "exists")
        and denied
        and word_at(tokens, i - 1) in ("not", "doesn't", "to")
    ):
        yield "exists", None, False, firm
    elif (
        token.word in ("current", "active", "force", "effect", "valid", "latest")
        and (
            "still" in before
            or "remains" in before
            or before[-2:] == ["is", "the"]
            or before[-1:] == ["is"]
        )
        and not denied
    ):
        yield "obsoleted_by", None, False, LOOSE
    if title := _title(tokens, i, clause):
        yield "title", title, True, firm


def _changed(
    clause: Clause, i: int, before: Sequence[str], denied: bool, firm: int
) -> Iterator[tuple[str, str | None, bool, int]]:
    tokens, words, word = clause.tokens, clause.words, clause.tokens[i].word
    on_topic = not _STATUS_NOUNS.isdisjoint(words) or any(t.kind == "status" for t in tokens)
    on_topic |= word.startswith(("reclass", "unchanged", "promotion")) or len(words) < 9
    on_topic |= denied and word.startswith("chang") and word_at(tokens, i + 1) != "the"
    if not on_topic or not _UNREAL.isdisjoint(before) or _moves_another(tokens, i):
        return
    if word in _SAME:
        weak = word in ("remains", "still", "stays", "same", "kept") and "same" not in words[i:]
        yield "changed", None, denied, LOOSE if weak or denied else firm
    elif denied:
        # "Not advanced to Internet Standard" leaves other changes open.
        one_way = any(t.kind == "status" for t in tokens[i : i + 5]) and word != "changed"
        yield "changed", None, False, LOOSE if one_way else firm
    elif word.endswith("ed") or not {"did", "underwent", "undergone"}.isdisjoint(before):
        yield "changed", None, True, firm


def _moves_another(tokens: Sequence[Token], i: int) -> bool:
    """As in "it moved TLS 1.0 to Historic", where what changes is not the subject."""
    if tokens[i].word not in _MOVING or i + 1 == len(tokens):
        return False
    after = tokens[i + 1]
    named = after.kind == "word" and (after.raw[0].isupper() or after.word == "it")
    return named or any(t.word in ("other", "documents") for t in tokens[i + 1 : i + 5])


def _denied(before: Sequence[str]) -> bool:
    """A negation reaches to the next comma or colon."""
    for i in range(len(before) - 1, -1, -1):
        word, following = before[i], before[i + 1] if i + 1 < len(before) else ""
        if word in (",", ":", "-") and "or" not in before[i:]:
            return False
        if word in NEGATIONS or word in CONTRASTS or (word, following) == ("instead", "of"):
            return following not in _NO_DENIAL
    return False


def _dated(clause: Clause, i: int, before: Sequence[str], firm: int) -> int:
    """How firmly a date is given as the day of publication; 0 if it dates something else."""
    tokens = clause.tokens
    if "as of" in " ".join(before[-3:]) or not _OTHER_EVENTS.isdisjoint(before[-4:]):
        return 0
    if "my" in before and not _CUTOFF.isdisjoint(before) and PUBLISHING.isdisjoint(before):
        return 0
    if not i and word_at(tokens, i + 1) in (":", "-") and not clause.verbless:
        rest = {token.word for token in tokens[i : i + 6]}
        return IMPLIED if "published" in rest and not names_rfc(tokens[i:]) else 0
    for k in range(i - 1, -1, -1):
        word = tokens[k].word
        if word in PUBLISHING and _of_the_object(clause.words[:k]):
            return 0
        if word in PUBLISHING or (word == "became" and tokens[k + 1].numbers):
            return firm
        if tokens[k].numbers and tokens[k].numbers != clause.subject:
            return 0
        if word in CUES or word in CHANGING or word == "became":
            return 0
        if word in WRITING or word in MAKING or word == "introduced":
            return IMPLIED if word in WRITING or any(w in BE for w in before) else LOOSE
    verb = first_verb(tokens[:i])
    if verb is None and any(t.word in CUES or t.word in CHANGING for t in tokens[i:]):
        return 0  # "In 2022 it was replaced."
    if verb is None:
        return firm if len(tokens) < 9 or clause.aside or clause.explicit else LOOSE
    return firm if tokens[verb].word in BE and i - verb < 5 else LOOSE


def _of_the_object(before: Sequence[str]) -> bool:
    """As in "it superseded a version that was published ..."."""
    return "that" in before[-3:] and any(word in CUES for word in before[-8:])


def _status(tokens: Sequence[Token], i: int) -> str:
    """The status that a token names, if it is used as one."""
    token, before, after = tokens[i], word_at(tokens, i - 1), word_at(tokens, i + 1)
    if token.kind == "series":
        return "Internet Standard" if token.value.startswith("STD") else "Best Current Practice"
    if token.kind == "status":
        noun_follows = (
            after.isalpha() and after not in _FOLLOWS_STATUS and not is_verb(tokens, i + 1)
        )
        in_a_name = noun_follows and tokens[i + 1].raw[0].isupper() and token.value == "Unknown"
        if (token.raw.islower() or not i or in_a_name) and noun_follows and " " not in token.raw:
            return ""
        if token.value == "Unknown" and after == "to":
            return ""
        if token.raw.lower() == "historical" and after not in ("", "status", ",", "rfc"):
            return ""
        if (
            token.raw.endswith("standard")
            and token.value == "Internet Standard"
            and after in ("that", "for", "which")
        ):
            return "Standards Track"
        return token.value
    value = i + 2 + (after == "by" and word_at(tokens, i + 2) == ":")
    if after in (":", "by") and word_at(tokens, value) in NOTHING | {"never"}:
        return ""
    if after == ":" and word_at(tokens, i + 2) not in ("yes", "by") and not names_rfc(tokens[i:]):
        return ""  # A label claims nothing until its value bears it out.
    labelled = before in (":", "to", "from", "→") or (
        before in ("is", "as", "a", "", "/") and token.raw.istitle()
    )
    ends = after in ("", ",", "to", "→", "and", "status", "in", "since")
    named = before != ":" or token.raw.istitle() or not after
    if labelled and ends and named and token.word in ("proposed", "draft", "standard"):
        return {"proposed": "Proposed", "draft": "Draft"}.get(token.word, "Internet") + " Standard"
    if token.word in ("obsolete", "obsoleted", "deprecated", "withdrawn", "superseded") and (
        before in BE
        or before.endswith("ly")
        or before in (":", "to", "→", "now", "", "as", "considered", "currently", "officially")
    ):
        return "Obsolete"
    return ""


def _ranked(
    clause: Clause, i: int, status: str, before: Sequence[str], denied: bool, firm: int
) -> Iterator[tuple[str, str | None, bool, int]]:
    tokens = clause.tokens
    after = [token.word for token in tokens[i + 1 : i + 5]]
    verb = first_verb(tokens)
    defined = verb is not None and verb > i and ":" not in before and not clause.explicit
    if (
        defined
        and word_at(tokens, i + 1) != ","
        and not {"its", "answer"} & set(after)
        and not (set(before) & _THEN)
    ):
        return
    hedges = {k for k, w in enumerate(before) if w in ("likely", "probably")}
    supposed = [w for k, w in enumerate(before) if w != "most" or k + 1 not in hedges]
    generic = not clause.subject and not _UNREAL.isdisjoint(clause.words[:i])
    if (generic or not _UNREAL.isdisjoint(supposed[-8:])) and before[-2:] not in (
        ["would", "be"],
        ["most", "likely"],
    ):
        return
    if any(t.numbers and t.numbers != clause.subject for t in tokens[:i]):
        return
    if not INFORMAL.isdisjoint(before[-2:]) and status != "Obsolete":
        return
    if any(_moves_another(tokens, k) for k in range(max(0, i - 9), i)):
        return
    marker = next((w for w in reversed(before) if w in _NOW or w in _THEN or w in _BECOMING), "")
    past = marker in _THEN and not (marker in ("was", "from") and "still" in before[-3:])
    if marker in ("was", "published", "from") and not _NOW.isdisjoint(after[:1]):
        past = False
    if (
        marker not in _NOW
        and after[:1]
        and after[0] in ("→", "to", "then", "originally", "initially")
    ) or after[:2] in (["at", "publication"], ["when", "published"], ["at", "first"]):
        past = True
    if not _PRINTED.isdisjoint(before) and "still" in before:
        past = True
    strength = firm
    if not _NOW.isdisjoint([*before, *after[:1]]) or "status" in before:
        strength = STATED
    elif (
        (verb is None and not before and after[:1] in ([":"], ["-"]))
        or (tokens[i].kind == "series" and not set(before[-3:]) & (BE | {"as", ":", ""}) and i)
    ) or (clause.aside and verb is None and len(tokens) > 4):
        strength = LOOSE
    if status == "Unknown" and tokens[i].raw.islower():
        strength = LOOSE
    yield "first_status" if past else "status", status, not denied, strength
    if tokens[i].kind == "series" and not past:
        yield "series", tokens[i].value, not denied, strength


def moved_claims(clause: Clause, about: tuple[int, ...]) -> Iterator[Claim]:
    """ "RFC 6247 moved RFC 1379 to Historic" gives the status of the object."""
    tokens = clause.tokens
    for i, token in enumerate(tokens[1:], 1):
        if not (token.numbers or token.word == "it") or tokens[i - 1].word not in _RANKING:
            continue
        if not token.numbers and clause.subject == about and tokens[i - 1].word.endswith("s"):
            continue  # What "it" moves is not itself.
        for k in range(i + 1, min(i + 9, len(tokens))):
            if tokens[k].kind == "status":
                attribute = "first_status" if tokens[k - 1].word == "from" else "status"
                positive = not _denied([t.word for t in tokens[:i]])
                for subject in (token.numbers or about)[:MOST_SUBJECTS]:
                    yield Claim(
                        subject, attribute, tokens[k].value, positive, tokens[k].span, STATED
                    )


def _title(tokens: Sequence[Token], i: int, clause: Clause) -> str:
    """A title that starts at `i`: in quotes, or in capitals after "titled" or "RFC 1:"."""
    k = i - 1
    while word_at(tokens, k) in (",", ":", "-", "is") and k > i - 4:
        k -= 1
    called = word_at(tokens, k) in ("titled", "entitled", "title")
    follows = (k >= 0 and tokens[k].numbers == clause.subject and bool(clause.subject)) or (
        clause.aside and not i
    )
    if tokens[i].kind == "title":
        gloss = clause.aside and " " not in tokens[i].value
        return tokens[i].value if called or (follows and not gloss) else ""
    if (
        not (called or (follows and word_at(tokens, i - 1) in (":", "-")))
        or not tokens[i].raw[0].isupper()
    ):
        return ""
    end = i
    while (
        end < len(tokens)
        and (not tokens[end].raw[0].islower() or tokens[end].word in _SMALL)
        and tokens[end].word != ","
    ):
        end += 1
    whole = called or (end == len(tokens) and end - i > 2)
    return " ".join(token.raw for token in tokens[i:end]) if whole else ""
