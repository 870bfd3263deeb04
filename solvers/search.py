"""Beam search a statement at a time, on many problems at once."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice

from ..core.engine import NO_TAPS, Engine
from ..core.probe import Probe
from .beams import Search
from .ending import conclude
from .problems import Problem, Solution, budget
from .scoring import confidences
from .settings import Settings


def search(
    engine: Engine,
    problems: Sequence[Problem],
    settings: Settings,
    probe: Probe | None,
    width: int,
    on_done: Callable[[int, Solution], None],
) -> None:
    """Run up to `width` searches side by side. Those that end make room for those that wait."""
    waiting = deque(enumerate(problems))
    running: dict[int, Search] = {}
    while waiting or running:
        # Searches join and leave in waves, so that prompts and answers are batched too.
        wave = [waiting.popleft() for _ in range(min(len(waiting), width - len(running)))]
        running |= _begin(engine, wave, settings)
        enough = max(1, width // 2) if waiting else len(running)
        while sum(each.done for each in running.values()) < enough:
            _step(engine, [each for each in running.values() if not each.done], settings, probe)
        ended = [index for index, each in running.items() if each.done]
        for index, solution in zip(
            ended, _end(engine, [running.pop(i) for i in ended]), strict=True
        ):
            on_done(index, solution)


def _begin(
    engine: Engine, wave: Sequence[tuple[int, Problem]], settings: Settings
) -> dict[int, Search]:
    roots = engine.start([problem.request for _, problem in wave])
    return {
        index: Search(problem, root, budget(engine, problem.request, root.prompt_tokens), settings)
        for (index, problem), root in zip(wave, roots, strict=True)
    }


def _step(
    engine: Engine, searches: Sequence[Search], settings: Settings, probe: Probe | None
) -> None:
    forks = [each.forks() for each in searches]
    taps = probe.taps if probe else NO_TAPS
    steps = engine.extend(
        [fork for some in forks for fork in some], taps, settings.statement_tokens
    )
    read = [step.activations for step in steps if step.activations]
    found = iter(confidences(probe, read, settings.heat) if probe else ())
    results = iter(steps)
    for each, some in zip(searches, forks, strict=True):
        own = list(islice(results, len(some)))
        each.advance(own, [next(found) if probe and step.activations else None for step in own])


def _end(engine: Engine, searches: Sequence[Search]) -> list[Solution]:
    winners = [each.winner for each in searches]
    drafts = [beam.prefix for beam in winners]
    replies = conclude(engine, [each.problem for each in searches], drafts)
    return [
        Solution(
            reply.completion,
            each.spent + reply.completion.tokens - beam.prefix.tokens,
            reply.forced,
            {"steps": each.steps, "path": list(beam.path)},
        )
        for each, beam, reply in zip(searches, winners, replies, strict=True)
    ]
