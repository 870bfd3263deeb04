"""The audit of a batch of traces. See docs/audit.md."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...core.claims import Chain, Check, Checker
from ...core.errors import DataError
from ...core.records import Trace
from ...core.records.audit import AUDIT_VERSION, Audit, Claim, Coverage
from ...core.statements import Statement, split_statements
from ..detectors.cases import Subject
from ..text.markers import chain_of, count_markers
from .annotations import Label, may_be_key, merged_checks, merged_links, relabelled, with_fates
from .answers import Passage, with_gold
from .facts import canonical, home_of
from .fates import Error, Response, fate_of, premise_fates, trace_errors
from .graph import build_graph, key_errors, origin_of
from .links import find_links
from .roles import Sentence, read_sentences

Annotate = Callable[[Sequence[Trace]], list[list[Label]]]
_Text = tuple[Trace, str, list[Statement], Sequence[Label]]


def audit_traces(
    traces: Sequence[Trace], checker: Checker, annotate: Annotate | None = None
) -> list[Trace]:
    """The same traces, each with its `audit`."""
    labels = annotate(traces) if annotate else [[] for _ in traces]
    said = list(zip(traces, map(statements_of, traces), labels, strict=True))
    chains = [(t, chain_of(t), own, found[: len(own)]) for t, (own, _), found in said]
    finals = [(t, t.answer * _reasons(t), end, found[len(own) :]) for t, (own, end), found in said]
    return list(map(_audited, traces, _check(chains, checker), _check(finals, checker), labels))


def statements_of(trace: Trace) -> tuple[list[Statement], list[Statement]]:
    """Those of the chain, and of a final answer that follows it."""
    return claims_of(trace), split_statements(trace.answer * _reasons(trace))


def claims_of(trace: Trace) -> list[Statement]:
    """The chain's statements, or the row's own. One that the chain lacks has an empty span."""
    chain, subject = chain_of(trace), Subject(trace)
    try:
        if subject.given is None:
            return split_statements(chain)
    except DataError as error:
        raise DataError(f"{trace.question.id or trace.question.text[:80]}: {error}") from None
    end = len(chain)
    return [Statement(s.text, min(s.start, end), min(s.end, end)) for s in subject.statements]


def _reasons(trace: Trace) -> bool:
    return bool(trace.reasoning.strip())


def false_premises(trace: Trace) -> Sequence[Any]:
    question = trace.question
    return question.details.get("facts", ()) if question.subset == "type2" else ()


def _check(texts: Sequence[_Text], checker: Checker) -> list[Passage]:
    read = [
        relabelled(read_sentences([s.text for s in found], t.question.text), labels)
        for t, _, found, labels in texts
    ]
    chains = [
        Chain(trace, text, tuple(statements), tuple(s.asserted for s in sentences))
        for (trace, text, statements, _), sentences in zip(texts, read, strict=True)
    ]
    checked = [
        list(map(partial(canonical, home=home_of(chain.trace.question)), checks))
        for chain, checks in zip(chains, checker.check(chains) if chains else [], strict=True)
    ]
    return [
        Passage(found, relabelled(list(map(_informed, sentences, checks)), labels), checks)
        for (_, _, found, labels), sentences, checks in zip(texts, read, checked, strict=True)
    ]


def _informed(sentence: Sentence, check: Check) -> Sentence:
    """The checker knows better than shared words whether a fact is the question's."""
    if check.premise is None or sentence.role not in ("internal_knowledge", "prompt_knowledge"):
        return sentence
    if check.truth is None:
        return sentence
    return replace(sentence, role="internal_knowledge" if check.truth else "prompt_knowledge")


def _audited(trace: Trace, chain: Passage, answer: Passage, labels: Sequence[Label]) -> Trace:
    wrong_answer, checks, final = with_gold(trace, chain, answer)
    count, checks = len(chain.sentences), merged_checks([*checks, *final], labels)
    chain, answer = replace(chain, checks=checks[:count]), replace(answer, checks=checks[count:])
    explicit = sum(sentence.role == "reflection" for sentence in chain.sentences)
    links = list(merged_links(find_links(chain.sentences, chain.checks), labels))
    read = list(chain.sentences)
    for link in links:
        read[link.source] = replace(read[link.source], role="reflection")
    chain = replace(chain, sentences=read)
    response = Response(
        [*chain.sentences, *answer.sentences],
        [*chain.checks, *answer.checks],
        count if _reasons(trace) else 0,
        false_premises(trace),
        trace.verdict.details.get("facts", ()) if trace.verdict else (),
    )
    errors = list(with_fates(trace_errors(response, links), checks, labels))
    at: dict[int, list[tuple[Error, int]]] = defaultdict(list)
    for error in errors:
        for rank, place in enumerate(error.places, 1):
            end = bisect_left(error.places, count) if place < count else len(error.places)
            at[place].append((error, end - rank))
    statements = [*chain.statements, *answer.statements]
    said = zip(statements, response.sentences, response.checks, strict=True)
    claims = [_claim(*parts, at.get(index, [])) for index, parts in enumerate(said)]
    for index, label in enumerate(labels):
        claims[index] = claims[index].but(labeller=label.labeller, opinion=checks[index].opinion)
    weighty = [error for error in errors if may_be_key(error, labels)]
    claims, answer_claims = claims[:count], claims[count:]
    question = trace.question
    audit = Audit(
        version=AUDIT_VERSION,
        claims=claims,
        first_error=min((place for place in at if place < count), default=None),
        answer_claims=answer_claims,
        chain="reasoning" if _reasons(trace) else "answer",
        wrong_answer=wrong_answer,
        key_errors=key_errors(weighty, chain.sentences, f"{home_of(question)} {question.subset}"),
        coverage=Coverage(
            checked=sum(claim.truth is not None for claim in claims),
            assertions=sum(claim.asserted or claim.truth is not None for claim in claims),
        ),
        counts=count_markers([sentence.plain for sentence in chain.sentences], explicit),
        premises=premise_fates(response, errors),
        graph=build_graph(chain.sentences, chain.checks, links, errors, question.text),
    )
    return replace(trace, audit=audit)


def _claim(
    statement: Statement, sentence: Sentence, check: Check, errors: list[tuple[Error, int]]
) -> Claim:
    return Claim(
        text=statement.text,
        start=statement.start,
        end=statement.end,
        role=sentence.role,
        asserted=sentence.asserted,
        look_up=sentence.look_up,
        truth=check.truth,
        checker=check.checker,
        evidence=check.evidence,
        correction=check.correction,
        origin=origin_of(sentence, check),
        fate=fate_of([error for error, _ in errors]) if errors else None,
        repeats=max((later for _, later in errors), default=None),
    )
