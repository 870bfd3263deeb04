"""The reasoning graph, and the errors that reach the answer."""

from collections.abc import Sequence

from ...core.claims import Check
from ...core.records.audit import Graph, Knowledge, Origin, Reflection
from ..text.cues import plain
from ..text.terms import share_in, terms_of
from .fates import PREMISE, Error
from .links import Link
from .roles import Sentence

KEY_ERRORS = 5
_BRANCH = 12
_BUILDS_ON = 0.5
_ORIGINS: dict[str, Origin] = {"prompt_knowledge": "prompt", "internal_knowledge": "internal"}


def origin_of(sentence: Sentence, check: Check) -> Origin | None:
    """Where a claim's content comes from, if it brings any into the chain."""
    if check.truth is False:
        return "internal" if check.premise is None and not check.told else "prompt"
    return _ORIGINS.get(sentence.role)


def key_errors(errors: Sequence[Error], sentences: Sequence[Sentence], asked: str) -> list[int]:
    """Where the errors that weigh most on the answer are first stated, weightiest first."""

    def weight(error: Error) -> tuple[bool, bool, bool, int, int]:
        topic = error.key.topic
        on_point = topic == PREMISE or asked.startswith(topic)
        in_answer = error.places[-1] >= len(sentences)
        concluded = in_answer or any(sentences[p].role == "conclusion" for p in error.places)
        return on_point, in_answer, concluded, len(error.places), -error.places[0]

    standing = [e for e in errors if e.fate == "adopted" and e.places[0] < len(sentences)]
    firsts = (error.places[0] for error in sorted(standing, key=weight, reverse=True))
    return list(dict.fromkeys(firsts))[:KEY_ERRORS]


def build_graph(
    sentences: Sequence[Sentence],
    checks: Sequence[Check],
    links: Sequence[Link],
    errors: Sequence[Error],
    question: str,
) -> Graph:
    count = len(sentences)
    dropped = _dropped(sentences, checks, links, errors, terms_of(plain(question)))
    left = {index for branch in dropped for index in branch}
    main = [index for index in range(count) if index not in left]
    origins = (
        origin_of(sentence, check) for sentence, check in zip(sentences, checks, strict=True)
    )
    path, stands = _error_path(sentences, links, errors, main)
    return Graph(
        main_path=main,
        knowledge=[Knowledge(claim=i, origin=origin) for i, origin in enumerate(origins) if origin],
        reflections=[Reflection(source=k.source, to=k.target, kind=k.kind) for k in links],
        dropped=dropped,
        error_path=path,
        error_stands=stands,
    )


def _dropped(
    sentences: Sequence[Sentence],
    checks: Sequence[Check],
    links: Sequence[Link],
    errors: Sequence[Error],
    asked: frozenset[str],
) -> list[list[int]]:
    """Each claim that was taken back, with the claims right after it that build on it."""
    count = len(sentences)
    standing = {place for error in errors if error.fate == "adopted" for place in error.places}
    ends = {link.target: link.source for link in links if link.retracts or link.kind == "reject"}
    for error in errors:
        if error.ended_by is not None:
            ends |= {place: min(error.ended_by, count) for place in error.places if place < count}
    branches: list[list[int]] = []
    for root in sorted(ends.keys() - standing):
        if branches and root <= branches[-1][-1]:
            continue
        branch = [root]
        for index in range(root + 1, min(ends[root], root + _BRANCH)):
            sentence = sentences[index]
            follows = sentence.role in ("inference", "conclusion") and ends[root] - root < _BRANCH
            if index in standing or checks[index].truth or sentence.role == "reflection":
                break
            if not (
                follows or share_in(sentence.terms - asked, sentences[root].terms) >= _BUILDS_ON
            ):
                break
            branch.append(index)
        branches.append(branch)
    return branches


def _error_path(
    sentences: Sequence[Sentence], links: Sequence[Link], errors: Sequence[Error], main: list[int]
) -> tuple[list[int], bool | None]:
    count = len(sentences)
    if not errors or errors[0].places[0] >= count:
        return [], None
    first = errors[0].places[0]
    own = [error for error in errors if error.places[0] == first]
    if all(error.fate != "adopted" for error in own):
        places = {p for error in own for p in (*error.places, error.ended_by) if p is not None}
        return sorted(place for place in places if place < count), False
    path = {p for error in errors if error.fate == "adopted" for p in error.places if p < count}
    for link in links:
        if link.kind == "verify" and link.target in path:
            path.add(link.source)
    conclusions = [i for i in main if i > first and sentences[i].role == "conclusion"]
    return sorted(path.union(conclusions[-1:])), True
