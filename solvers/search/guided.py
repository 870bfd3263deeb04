"""Beam search a statement at a time, on many problems at once."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from ...core.engine import NO_TAPS, Engine
from ...core.probe import Probe
from .beams import Search
from .ending import conclude
from .problems import Problem, Solution, SolverEngine, budget
from .scoring import confidences
from .settings import Settings

_OWN_TOKENS = 256
_WORKING_SHARE = 1 / 3
"""The room that a step needs, as a share of what the searches keep."""

_Queue = deque[tuple[int, Search]]


def search(
    engine: SolverEngine,
    problems: Sequence[Problem],
    settings: Settings,
    probe: Probe | None,
    width: int,
    on_done: Callable[[int, Solution], None],
) -> None:
    """Run up to `width` searches side by side, as far as their beams fit in memory.

    Those that end make room for those that wait. If memory fills, the youngest wait again.
    """
    waiting = _begin(engine, problems, settings)
    running: dict[int, Search] = {}
    while waiting or running:
        # Searches join and leave in waves, so that prompts and answers are batched too.
        _admit(engine, waiting, running, width)
        enough = max(1, len(running) // 2) if waiting else len(running)
        while sum(each.done for each in running.values()) < min(enough, len(running)):
            _step(engine, [each for each in running.values() if not each.done], settings, probe)
            if any(each.done for each in running.values()) and _cramped(engine, running):
                break
            _shed(engine, waiting, running)
        ended = [index for index, each in running.items() if each.done]
        for index, solution in zip(
            ended, _end(engine, [running.pop(i) for i in ended]), strict=True
        ):
            on_done(index, solution)


def _begin(engine: Engine, problems: Sequence[Problem], settings: Settings) -> _Queue:
    roots = engine.start([problem.request for problem in problems])
    return deque(
        (i, Search(problem, root, budget(engine, problem.request, root.prompt_tokens), settings))
        for i, (problem, root) in enumerate(zip(problems, roots, strict=True))
    )


def _admit(engine: SolverEngine, waiting: _Queue, running: dict[int, Search], width: int) -> None:
    """Fill up to half of the memory, so that beams can grow for a while before any must go."""
    room = (engine.cache_room() - _held(running)) / 2
    while waiting and len(running) < width:
        room -= _size(waiting[0][1])
        if room < 0 and running:
            return
        running.update([waiting.popleft()])


def _shed(engine: SolverEngine, waiting: _Queue, running: dict[int, Search]) -> None:
    """After a step, make the youngest searches wait, until the next step has room."""
    active = [index for index, each in running.items() if not each.done]
    beams = [p for index in active for p in running[index].prefixes if not p.ended]
    # An engine that has given up caches has room, but would read them again at every step.
    lost = sum(not engine.holds(prefix) for prefix in beams) / max(1, len(beams))
    staying = len(active) * (1 - lost)
    while len(active) > 1 and (len(active) > staying or _cramped(engine, running)):
        index = active.pop()
        waiting.appendleft((index, running.pop(index)))
        engine.release(waiting[0][1].prefixes)


def _cramped(engine: SolverEngine, running: Mapping[int, Search]) -> bool:
    return engine.cache_room() < _WORKING_SHARE * _held(running)


def _held(running: Mapping[int, Search]) -> int:
    return sum(map(_size, running.values()))


def _size(search: Search) -> int:
    """About how many tokens a search keeps. Its beams share all but their last statements."""
    return max(p.prompt_tokens + p.tokens for p in search.prefixes) + _OWN_TOKENS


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
            reply.fluency,
        )
        for each, beam, reply in zip(searches, winners, replies, strict=True)
    ]
