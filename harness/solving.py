"""Guided search and its baselines, as both frameworks run them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.config import ModelConfig
from ..core.engine import Generator
from ..core.errors import ConfigError
from ..core.generation import Completion, Request
from ..core.probe import Probe
from ..core.records import Question
from ..core.records.provenance import Provenance, Search
from ..core.storage.store import digest
from ..probes.seen import refuse_seen
from ..solvers.search.problems import Problem, Solution
from ..solvers.search.settings import Settings, parse_settings
from ..solvers.search.solve import record, sampling_for, solve
from ..tasks.registry import TASKS, get_task
from .models.backend import identity_of, provenance
from .models.writers import open_writer
from .run.resuming import EVERYTHING, code_version
from .sources.earlier import Earlier

if TYPE_CHECKING:
    from ..probes.default import Once


def make_problem(request: Request, task: str = "", question: Question | None = None) -> Problem:
    """What a solver may know of a question: its text and its choices, and never its gold."""
    if question is None or task not in TASKS:
        return Problem(request)
    spec = get_task(task)
    return Problem(
        request, spec.cue, spec.read and partial(spec.read, replace(question, gold=None))
    )


def load_solution(saved: Mapping[str, Any]) -> Solution:
    return Solution(**{**saved, "completion": Completion(**saved["completion"])})


def read_arguments(given: Mapping[str, Any]) -> tuple[Settings, Path | None]:
    """The settings and the probe's folder among a user's arguments. A `reader` is the config's."""
    settings = parse_settings({k: v for k, v in given.items() if k not in ("probe", "reader")})
    if given.get("probe") is None:
        return settings, None
    if not settings.needs_probe:
        raise ConfigError(f"method={settings.method} uses no probe. Leave out probe=.")
    path = Path(str(given["probe"])).expanduser()
    if not str(given["probe"]) or not path.exists():
        raise ConfigError(
            f"There is no probe at '{given['probe']}'. Train one with `cotaudit probe train`, "
            "or leave out probe= for the default."
        )
    return settings, path


class Solving:
    """One method on one model."""

    def __init__(
        self,
        config: ModelConfig,
        generator: Generator,
        settings: Settings,
        path: Path | None,
        once: "Once | None" = None,
        batch_size: int | None = None,
    ) -> None:
        self._once = once
        self.config, self.generator = config, generator
        self._settings = settings
        self._said: set[str] = set()
        self._earlier = Earlier(settings, config.id)
        self._writer = open_writer(config, generator, settings, batch_size)
        self.reader = self._writer.reader
        self._path = path or config.probe or (self.reader.config.probe if self.reader else None)

    @cached_property
    def probe(self) -> Probe | None:
        """The named probe, or else the default, which is trained the first time it is needed."""
        if not (self._settings.needs_probe and self.reader):
            return None
        from ..probes.default import probe_for

        return probe_for(self.reader, self._path, self._once)

    @cached_property
    def identity(self) -> str:
        """A hash of all that decides a solution, besides its problem."""
        from ..probes.identity import dtype_of

        model: list[object] = [identity_of(self.generator, self.config), self._writer.variant]
        if reader := self.reader:
            model += [identity_of(reader, reader.config), dtype_of(reader)]
        probe = self.probe and dict(self.probe.description)
        return digest(
            code_version(*EVERYTHING), model, self._settings, probe, self._earlier.identity
        )

    def __call__(
        self, problems: Sequence[Problem], on_done: Callable[[int, Solution], object] | None = None
    ) -> list[Solution]:
        for problem in problems:
            self._advise(problem)
        # Searches that start together end together, so a batch's size bounds what a kill loses.
        size = self._writer.batch_size or len(problems) or 1
        solutions: dict[int, Solution] = {}

        def done(start: int, index: int, solution: Solution) -> None:
            request = self.used(problems[start + index].request)
            solutions[start + index] = solution = self._writer.settled(request, solution)
            if on_done:
                on_done(start + index, solution)

        for start in range(0, len(problems), size):
            some = problems[start : start + size]
            solve(self._writer.engine, some, self._settings, self.probe, partial(done, start))
        return [solutions[index] for index in range(len(problems))]

    def problem(self, request: Request, task: str, question: Question | None) -> Problem:
        if question and self._path:
            refuse_seen(self.probe, question)
        problem = make_problem(request, task, question)
        if not (self._settings.validation or self._settings.budget_from):
            return problem
        unanswered = self.provenance(request, Solution(Completion(""), 0))
        return self._earlier.applied(problem, task, question, unanswered)

    def used(self, request: Request) -> Request:
        """The request with the sampling settings that the method really decodes with."""
        return replace(request, sampling=sampling_for(self._settings, request.sampling))

    def provenance(self, request: Request, solution: Solution) -> Provenance:
        source = provenance(self.config, self.used(request).sampling)
        if own := self._writer.variant:
            source = source.but(variant={**(source.variant or {}), **own})
        return source.but(search=Search(**record(solution, self._settings, self.probe)))

    def note(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            logging.getLogger("cotaudit").warning(message)

    def _advise(self, problem: Problem) -> None:
        settings, used = self._settings, self.used(problem.request).sampling
        if problem.request.sampling.temperature == 0 and used.temperature > 0:
            self.note(
                f"Greedy decoding was asked for, but method={settings.method} needs samples that "
                f"differ. It draws them at temperature {used.temperature} and top-p {used.top_p}."
            )
        if settings.method == "self_consistency" and not (problem.read or settings.answer_pattern):
            self.note(
                "This task's answers have no short form to vote on, so the reply that shares the "
                "most words with the others wins. To vote on a match, give answer_pattern=REGEX."
            )
