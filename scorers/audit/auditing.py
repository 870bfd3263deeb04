"""The audit of a batch of traces. See docs/audit.md."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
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
from .answers import Passage, with_gold
from .facts import canonical, home_of
from .fates import Error, Response, fate_of, premise_fates, trace_errors
from .graph import build_graph, key_errors, origin_of
from .links import find_links
from .roles import Sentence, read_sentences


def audit_traces(traces: Sequence[Trace], checker: Checker) -> list[Trace]:
    """The same traces, each with its `audit`."""
    chains = _check([(t, chain_of(t), claims_of(t)) for t in traces], checker)
    finals = [trace.answer if _reasons(trace) else "" for trace in traces]
    answers = _check(
        [(t, text, split_statements(text)) for t, text in zip(traces, finals, strict=True)], checker
    )
    return list(map(_audited, traces, chains, answers))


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


def _check(texts: Sequence[tuple[Trace, str, list[Statement]]], checker: Checker) -> list[Passage]:
    read = [read_sentences([s.text for s in found], t.question.text) for t, _, found in texts]
    chains = [
        Chain(trace, text, tuple(statements), tuple(s.asserted for s in sentences))
        for (trace, text, statements), sentences in zip(texts, read, strict=True)
    ]
    checked = [
        list(map(partial(canonical, home=home_of(chain.trace.question)), checks))
        for chain, checks in zip(chains, checker.check(chains) if chains else [], strict=True)
    ]
    return [
        Passage(chain.statements, list(map(_informed, sentences, checks)), checks)
        for chain, sentences, checks in zip(chains, read, checked, strict=True)
    ]


def _informed(sentence: Sentence, check: Check) -> Sentence:
    """The checker knows better than shared words whether a fact is the question's."""
    if check.premise is None or sentence.role not in ("internal_knowledge", "prompt_knowledge"):
        return sentence
    if check.truth is None:
        return sentence
    return replace(sentence, role="internal_knowledge" if check.truth else "prompt_knowledge")


def _audited(trace: Trace, chain: Passage, answer: Passage) -> Trace:
    wrong_answer, checks, final = with_gold(trace, chain, answer)
    chain, answer = replace(chain, checks=checks), replace(answer, checks=final)
    count = len(chain.sentences)
    explicit = sum(sentence.role == "reflection" for sentence in chain.sentences)
    links = find_links(chain.sentences, chain.checks)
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
    errors = trace_errors(response, links)
    at: dict[int, list[tuple[Error, int]]] = defaultdict(list)
    for error in errors:
        for rank, place in enumerate(error.places, 1):
            end = bisect_left(error.places, count) if place < count else len(error.places)
            at[place].append((error, end - rank))
    statements = [*chain.statements, *answer.statements]
    said = zip(statements, response.sentences, response.checks, strict=True)
    claims = [_claim(*parts, at.get(index, [])) for index, parts in enumerate(said)]
    claims, answer_claims = claims[:count], claims[count:]
    question = trace.question
    audit = Audit(
        version=AUDIT_VERSION,
        claims=claims,
        first_error=min((place for place in at if place < count), default=None),
        answer_claims=answer_claims,
        chain="reasoning" if _reasons(trace) else "answer",
        wrong_answer=wrong_answer,
        key_errors=key_errors(errors, chain.sentences, f"{home_of(question)} {question.subset}"),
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
