"""Guided search and its baselines, as both frameworks run them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.config import ModelConfig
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
from .run.resuming import EVERYTHING, code_version
from .sources.earlier import Earlier

if TYPE_CHECKING:
    from ..engine.local import LocalEngine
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
    """The settings and the probe's folder among a user's arguments."""
    settings = parse_settings({name: value for name, value in given.items() if name != "probe"})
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


def refuse_served(name: str) -> ConfigError:
    return ConfigError(
        f"Guided search and its baselines need local weights, whose cache they fork and whose "
        f"activations they read, and '{name}' gives only text."
    )


class Solving:
    """One method on one model."""

    def __init__(
        self,
        engine: "LocalEngine",
        settings: Settings,
        path: Path | None,
        once: "Once | None" = None,
    ) -> None:
        self._once = once
        self.engine = engine
        self._settings = settings
        self._path = path or engine.config.probe
        self._said: set[str] = set()
        self._earlier = Earlier(settings, engine.config.id)

    @property
    def config(self) -> ModelConfig:
        return self.engine.config

    @cached_property
    def probe(self) -> Probe | None:
        """The named probe, or else the default, which is trained the first time it is needed."""
        if not self._settings.needs_probe:
            return None
        from ..probes.default import probe_for

        return probe_for(self.engine, self._path, self._once)

    @cached_property
    def identity(self) -> str:
        """A hash of all that decides a solution, besides its problem."""
        from ..probes.identity import dtype_of

        model = [identity_of(self.engine, self.config), dtype_of(self.engine)]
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
        size = self.engine.batch_size or len(problems) or 1
        solutions: list[Solution] = []

        def done(index: int, solution: Solution) -> None:
            if on_done:
                on_done(len(solutions) + index, solution)

        for start in range(0, len(problems), size):
            some = problems[start : start + size]
            solutions += solve(self.engine, some, self._settings, self.probe, done)
        return solutions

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
