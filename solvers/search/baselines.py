"""What search is compared with: one reply, a vote among several, or the probe's choice of them."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from ...core.engine import Engine, Fork
from ...core.generation import derive_seed
from ...core.probe import Probe
from ...core.reasoning import Delimiters
from ...core.statements import split_statements
from .ending import conclude
from .problems import Problem, Reply, Solution, SolverEngine, before_answer, budget, limited
from .scoring import confidences, log_confidence


def draw_replies(
    engine: SolverEngine, problems: Sequence[Problem], count: int, answer_tokens: int | None = None
) -> list[list[Reply]]:
    """`count` replies to each problem. The first is the same whatever `count` is."""
    copies = [
        replace(p, request=replace(p.request, seed=derive_seed(p.request.seed, n))) if n else p
        for p in problems
        for n in range(count)
    ]
    roots = engine.start([problem.request for problem in problems])
    forks = []
    for index, copy in enumerate(copies):
        request, root = copy.request, roots[index // count]
        most = before_answer(budget(engine, request, root.prompt_tokens), answer_tokens)
        forks.append(Fork(root, request.seed, limited(request.sampling, most)))
    replies = conclude(engine, copies, engine.write(forks))
    return [replies[start : start + count] for start in range(0, len(replies), count)]


def only(reply: Reply) -> Solution:
    return Solution(reply.completion, reply.completion.tokens, reply.forced)


def vote(
    problem: Problem, replies: Sequence[Reply], tags: Delimiters, pattern: str | None = None
) -> Solution:
    """The first reply that gives the commonest answer. A tie goes to the answer drawn first.

    Where answers have no canonical form, the one that shares the most words with the others wins.
    """
    answers = [r.completion.split(tags).answer for r in replies]
    if pattern:
        votes = [_last_match(pattern, answer) for answer in answers]
    elif problem.read:
        votes = [problem.read(answer) if answer else None for answer in answers]
    else:
        stated = [
            answer.rpartition(problem.cue)[2] if problem.cue else answer for answer in answers
        ]
        scores = _agreement(stated)
        best = max(range(len(replies)), key=lambda i: (bool(answers[i]), scores[i]))
        return _chosen(replies, best, [{"agreement": round(score, 5)} for score in scores])
    counts = Counter(answer for answer in votes if answer is not None)
    best = votes.index(counts.most_common(1)[0][0]) if counts else 0
    return _chosen(replies, best, [{"vote": answer} for answer in votes])


def best_by_probe(
    engine: Engine, probe: Probe, problems: Sequence[Problem], drawn: Sequence[Sequence[Reply]]
) -> list[Solution]:
    """For each problem, the reply whose statements have the highest mean log-confidence.

    As in the search, a reply that ended by itself beats a truncated one, and what follows forced
    text is not scored.
    """
    starts = [[_through_statements(reply) for reply in replies] for replies in drawn]
    texts = [
        list(dict.fromkeys(text for own in reply_starts for text in own)) for reply_starts in starts
    ]
    found = iter(_observe(engine, probe, problems, texts))
    solutions = []
    for replies, reply_starts, own in zip(drawn, starts, texts, strict=True):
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
        solutions.append(_chosen(replies, ranks.index(max(ranks)), notes))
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


def _last_match(pattern: str, answer: str) -> str | None:
    matches = list(re.finditer(pattern, answer))
    if not matches:
        return None
    return (matches[-1][1 if matches[-1].re.groups else 0] or "").strip().casefold() or None


def _agreement(answers: Sequence[str]) -> list[float]:
    """Each answer's mean Jaccard overlap of words with the others."""
    words = [set(re.findall(r"\w+", answer.casefold())) for answer in answers]
    return [
        sum(len(own & other) / max(1, len(own | other)) for other in words if other is not own)
        / max(1, len(words) - 1)
        for own in words
    ]


def _chosen(replies: Sequence[Reply], best: int, notes: Sequence[Mapping[str, Any]]) -> Solution:
    samples = [
        {
            "text": reply.completion.text,
            "tokens": reply.completion.tokens,
            "stop_reason": reply.completion.stop_reason,
            "forced": reply.forced,
            **note,
        }
        for reply, note in zip(replies, notes, strict=True)
    ]
    spent = sum(reply.completion.tokens for reply in replies)
    details = {"samples": samples, "chosen": best}
    return Solution(replies[best].completion, spent, replies[best].forced, details)
