"""What search is compared with: one reply, a vote among several, or the probe's choice of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from statistics import geometric_mean
from typing import Any

from ...core.engine import Engine, Fork
from ...core.errors import ConfigError
from ...core.generation import Completion, derive_seed
from ...core.probe import Probe
from ...core.reasoning import Delimiters
from ...core.statements import split_statements
from .ending import conclude
from .problems import Problem, Reply, Solution, SolverEngine, before_answer, budget, limited
from .scoring import confidences, log_confidence
from .voting import ballots


def draw_replies(
    engine: SolverEngine, problems: Sequence[Problem], count: int, answer_tokens: int | None = None
) -> list[list[Reply]]:
    """`count` replies to each problem, or as many as come nearest to its `tokens`.

    The first ones are the same however many there are.
    """
    roots = engine.start([problem.request for problem in problems])
    drawn: list[list[Reply]] = [[] for _ in problems]
    while owed := [
        (index, number)
        for index, own in enumerate(drawn)
        for number in range(len(own), len(own) + _more(problems[index], own, count))
    ]:
        copies, forks = [], []
        for index, number in owed:
            request, root = problems[index].request, roots[index]
            seed = derive_seed(request.seed, number) if number else request.seed
            most = before_answer(budget(engine, request, root.prompt_tokens), answer_tokens)
            copies.append(replace(problems[index], request=replace(request, seed=seed)))
            forks.append(Fork(root, seed, limited(request.sampling, most)))
        replies = conclude(engine, copies, engine.write(forks))
        for (index, _), reply in zip(owed, replies, strict=True):
            drawn[index].append(reply)
    return drawn


def _more(problem: Problem, drawn: Sequence[Reply], count: int) -> int:
    """How many replies to draw next. With a budget, at most as many as gave their mean length."""
    if problem.tokens is None:
        return count - len(drawn)
    if not drawn:
        return 1
    if (spent := _spent(drawn)) is None:
        raise ConfigError("An equal budget needs counts of tokens, and the server gave none.")
    if not spent:  # Every request has failed.
        return 0
    left = (problem.tokens - spent) * len(drawn) / spent
    return 0 if left < 0.5 else max(1, min(len(drawn), int(left * 3 / 4)))


def _spent(replies: Sequence[Reply]) -> int | None:
    written = [reply.completion for reply in replies]
    uncounted = any((own.text or own.reasoning) and not own.tokens for own in written)
    return None if uncounted else sum(own.tokens for own in written)


def only(reply: Reply) -> Solution:
    return Solution(reply.completion, _spent([reply]), reply.forced, confidence=reply.fluency)


def vote(
    problem: Problem, replies: Sequence[Reply], tags: Delimiters, pattern: str | None = None
) -> Solution:
    """The reply whose answer the others share most. A tie goes to the one drawn first.

    Its confidence is exp(-entropy) of the answers, of which an unreadable one is like no other.
    """
    replies = _given(replies)
    cast = ballots(problem, [_answer(problem, r.completion, tags) for r in replies], pattern)
    shares = [share for _, share in cast]
    notes = [{"vote": own} if pattern or problem.read else {} for own, _ in cast]
    found = _chosen(replies, shares.index(max(shares)), shares, notes)
    if replies[1:] and any(shares):
        floor = 1 / len(replies)
        unity = round(geometric_mean(max(share, floor) for share in shares), 6)
        return replace(found, confidence=unity)
    return found


def _given(replies: Sequence[Reply]) -> Sequence[Reply]:
    """A request that failed is no dissent."""
    return [r for r in replies if not (r.completion.failure or r.completion.withheld)] or replies


def _answer(problem: Problem, reply: Completion, tags: Delimiters) -> str:
    """A reply that was cut before its cue, where none could be forced, has not answered."""
    answer = reply.split(tags).answer
    return "" if reply.stop_reason == "length" and problem.cue not in answer else answer


def best_by_probe(
    engine: Engine, probe: Probe, problems: Sequence[Problem], drawn: Sequence[Sequence[Reply]]
) -> list[Solution]:
    """For each problem, the reply whose statements have the highest mean log-confidence.

    As in the search, a reply that ended by itself beats a truncated one, and what follows forced
    text is not scored.
    """
    drawn = list(map(_given, drawn))
    starts = [[_through_statements(reply) for reply in replies] for replies in drawn]
    texts = [
        list(dict.fromkeys(text for own in reply_starts for text in own)) for reply_starts in starts
    ]
    found = iter(_observe(engine, probe, problems, texts))
    solutions = []
    for problem, replies, reply_starts, own in zip(problems, drawn, starts, texts, strict=True):
        known = dict(zip(own, islice(found, len(own)), strict=True))
        each = [[known[text] for text in some] for some in reply_starts]
        means = [math.fsum(map(log_confidence, c)) / len(c) if c else -math.inf for c in each]
        ranks = [
            (bool(some), reply.completion.stop_reason != "length", mean)
            for some, reply, mean in zip(each, replies, means, strict=True)
        ]
        notes = [
            {"confidences": [round(c, 5) for c in some], "score": round(math.exp(mean), 5)}
            for some, mean in zip(each, means, strict=True)
        ]
        answers = [reply.completion.split(engine.delimiters).answer for reply in replies]
        shares = [share for _, share in ballots(problem, answers)]
        solutions.append(_chosen(replies, ranks.index(max(ranks)), shares, notes))
    return solutions


def _through_statements(reply: Reply) -> list[str]:
    """The reply up to the end of each of its statements."""
    text = reply.completion.text[: reply.forced["start"] if reply.forced else None]
    return [text[: statement.end] for statement in split_statements(text)]


def _observe(
    engine: Engine, probe: Probe, problems: Sequence[Problem], texts: Sequence[Sequence[str]]
) -> list[float]:
    flat = [text for own in texts for text in own]
    if not flat:
        return []
    contexts = [p.request for p, own in zip(problems, texts, strict=True) for _ in own]
    seen = engine.observe(flat, probe.taps, contexts)
    return confidences(probe, [seen.of_text(row) for row in range(len(flat))], 1.0)


def _chosen(
    replies: Sequence[Reply], best: int, shares: Sequence[float], notes: Sequence[Mapping[str, Any]]
) -> Solution:
    samples = [
        {
            "text": reply.completion.text,
            "tokens": reply.completion.tokens,
            "stop_reason": reply.completion.stop_reason,
            "forced": reply.forced,
            "agreement": round(share, 5),
            **note,
        }
        for reply, share, note in zip(replies, shares, notes, strict=True)
    ]
    spent = _spent(replies)
    details = {"samples": samples, "chosen": best}
    # That a lone reply agrees with itself says nothing.
    confidence = shares[best] if replies[1:] else replies[0].fluency
    return Solution(replies[best].completion, spent, replies[best].forced, details, confidence)
