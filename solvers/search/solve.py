"""One way in for guided search and its baselines."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ...core.errors import ConfigError
from ...core.generation import Sampling
from ...core.probe import Probe
from .baselines import best_by_probe, draw_replies, only, vote
from .declining import decline
from .guided import search
from .problems import RECORD_VERSION, Problem, Solution, SolverEngine, budget
from .settings import Settings

_WIDEST = 64


def solve(
    engine: SolverEngine,
    problems: Sequence[Problem],
    settings: Settings,
    probe: Probe | None = None,
    on_done: Callable[[int, Solution], object] | None = None,
) -> list[Solution]:
    """A solution for each problem, in order. None depends on the others, up to rounding."""
    if settings.needs_probe and probe is None:
        raise ConfigError(f"method={settings.method} needs a probe.")
    probe = probe if settings.needs_probe else None
    problems = [
        replace(p, request=replace(p.request, sampling=sampling_for(settings, p.request.sampling)))
        for p in problems
    ]
    solutions: dict[int, Solution] = {}

    def done(index: int, solution: Solution) -> None:
        request, reply = problems[index].request, solution.completion
        if (room := budget(engine, request, reply.prompt_tokens)) < request.sampling.max_tokens:
            solution = replace(solution, completion=replace(reply, in_force={"max_tokens": room}))
        below = problems[index].abstain_below if settings.validation else settings.abstain_below
        solutions[index] = solution = decline(solution, below, engine.delimiters)
        if on_done:
            on_done(index, solution)

    if settings.searches:
        search(engine, problems, settings, probe, _WIDEST, done)
    else:
        count = 1 if settings.method in ("greedy", "sampling") else settings.samples
        width = _WIDEST * (4 if count == 1 else 1)
        for start in range(0, len(problems), width):
            some = problems[start : start + width]
            for index, solution in enumerate(_choose(engine, some, settings, probe, count), start):
                done(index, solution)
    return [solutions[index] for index in range(len(problems))]


def sampling_for(settings: Settings, asked: Sampling) -> Sampling:
    """The settings that a method decodes with. All but `greedy` need replies that differ."""
    if settings.method == "greedy":
        return replace(asked, temperature=0.0)
    if asked.temperature == 0:
        usual = Sampling()
        return replace(asked, temperature=usual.temperature, top_p=min(asked.top_p, usual.top_p))
    return asked


def record(solution: Solution, settings: Settings, probe: Probe | None) -> dict[str, Any]:
    """How a solution came about, as JSON for logs. See docs/search.md."""
    return {
        "version": RECORD_VERSION,
        "method": settings.method,
        "settings": settings.record(),
        "probe": dict(probe.description) if probe and settings.needs_probe else None,
        "tokens_spent": solution.spent,
        "forced": solution.forced,
        "confidence": solution.confidence,
        **solution.details,
    }


def _choose(
    engine: SolverEngine,
    problems: Sequence[Problem],
    settings: Settings,
    probe: Probe | None,
    count: int,
) -> list[Solution]:
    drawn = draw_replies(engine, problems, count, settings.answer_tokens)
    if probe:
        return best_by_probe(engine, probe, problems, drawn)
    if settings.method == "self_consistency":
        tags = engine.delimiters
        pairs = zip(problems, drawn, strict=True)
        return [vote(problem, replies, tags, settings.answer_pattern) for problem, replies in pairs]
    return [only(reply) for (reply,) in drawn]
