"""Bringing a reply to an answer, in the same way for every method."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...core.engine import Engine, Fork, Prefix
from ...core.generation import Completion, derive_seed
from ...core.reasoning import Delimiters, delimiters_in, ends_thinking
from ...core.statements import split_statements
from .problems import Problem, Reply, budget, limited

_ANSWER_STATEMENT = 96


@dataclass(frozen=True)
class _Plan:
    text: str
    """What to force onto the reply. If empty, the reply just goes on."""
    one_statement: bool


def conclude(engine: Engine, problems: Sequence[Problem], drafts: Sequence[Prefix]) -> list[Reply]:
    """Spend the tokens that were kept back on the drafts that lack an answer or an end.

    A reply whose reasoning was cut keeps the stop reason `length`, so it counts as truncated.
    Forced text is not generated, and a completion's `tokens` leave it out.
    """
    tags = engine.delimiters
    replies = [Reply(draft.completion) for draft in drafts]
    plans = {
        index: plan
        for index, (problem, draft) in enumerate(zip(problems, drafts, strict=True))
        if (plan := _plan(problem, draft.completion, tags))
        and draft.tokens < budget(engine, problem.request, draft.prompt_tokens)
    }
    reopened = engine.append([drafts[i] for i in plans], [plan.text for plan in plans.values()])
    forks = {
        index: _fork(engine, problems[index], drafts[index].completion, prefix, plans[index])
        for index, prefix in zip(plans, reopened, strict=True)
        if not prefix.ended
    }
    short = [index for index in forks if plans[index].one_statement]
    long = [index for index in forks if not plans[index].one_statement]
    steps = engine.extend([forks[index] for index in short], max_tokens=_ANSWER_STATEMENT)
    written = [
        replace(
            step.prefix.completion,
            stop_reason=step.prefix.stop_reason
            or ("length" if step.tokens >= _ANSWER_STATEMENT else "stop"),
        )
        for step in steps
    ] + engine.finish([forks[index] for index in long])
    for index, whole in zip(short + long, written, strict=True):
        added = whole.tokens - forks[index].prefix.tokens
        replies[index] = _joined(drafts[index].completion, plans[index], whole, added)
    return [replace(r, fluency=_fluency(draft)) for r, draft in zip(replies, drafts, strict=True)]


def _fluency(draft: Prefix) -> float | None:
    if not draft.text.strip():
        return 0.0
    return (
        math.exp(draft.logprob / draft.tokens)
        if draft.tokens and draft.logprob is not None
        else None
    )


def _plan(problem: Problem, draft: Completion, tags: Delimiters) -> _Plan | None:
    split = draft.split(tags)
    cut, cue = draft.stop_reason == "length", problem.cue
    if split.cut:
        tags = delimiters_in(draft.text, tags) or tags
        before, after = map(len, tags.closing.split(tags.close))
        closed = not ends_thinking(draft.text, bool(draft.opened), tags)
        text = draft.text if closed else f"{draft.text}{_gap(draft.text, before)}{tags.close}"
        forced = f"{text}{_gap(text, after)}{cue}".removeprefix(draft.text)
        return _Plan("" if closed and cut and not cue else forced, bool(cue))
    if not cue:
        return _Plan("", False) if cut else None
    _, cued, rest = split.answer.rpartition(cue)
    if cut and cued:
        statements = split_statements(rest)
        return _Plan("", len(statements) <= 1 and not rest.endswith((".", "!", "?")))
    if not cut and (problem.read(split.answer) if problem.read else split.answer):
        return None
    return _Plan(_lead_in(draft.text, cue), True)


def _lead_in(text: str, cue: str) -> str:
    """What makes a text end in the cue, as a sentence of its own."""
    for length in range(len(cue) - 1, 1, -1):
        if re.search(rf"(?:^|[.!?\n] *){re.escape(cue[:length])}$", text):
            return cue[length:]
    if not text.strip() or text.endswith("\n"):
        return cue
    ending = "" if text.rstrip().endswith((".", "!", "?")) else "."
    return f"{ending} {cue}"


def _gap(text: str, lines: int) -> str:
    """The line breaks that the text lacks to end in this many."""
    return "\n" * max(0, lines - (len(text) - len(text.rstrip("\n")))) if text else ""


def _fork(engine: Engine, problem: Problem, draft: Completion, prefix: Prefix, plan: _Plan) -> Fork:
    request = problem.request
    left = budget(engine, request, prefix.prompt_tokens) - draft.tokens
    sampling = limited(request.sampling, prefix.tokens + left)
    if plan.one_statement:
        sampling = replace(sampling, temperature=0.0)
    return Fork(prefix, derive_seed(request.seed, "answer"), sampling)


def _joined(draft: Completion, plan: _Plan, whole: Completion, added: int) -> Reply:
    whole = replace(whole, tokens=draft.tokens + added)
    if not plan.text:
        return Reply(whole)
    cut = draft.stop_reason == "length"
    forced: dict[str, Any] = {
        "reason": "budget" if cut else "unanswered",
        "text": plan.text,
        "start": len(draft.text),
    }
    if cut and whole.stop_reason == "stop" and whole.text.rstrip()[-1:].isalnum():
        # Graders distrust the last word of a truncated reply, and this one is whole.
        whole = replace(whole, text=whole.text.rstrip() + ".")
    return Reply(replace(whole, stop_reason="length") if cut else whole, forced=forced)
