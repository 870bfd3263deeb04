"""What a method takes from an earlier run: when to decline, or how many tokens to spend."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from ...core.errors import ConfigError, DataError, warn_once
from ...core.generation import Request
from ...core.records import Question, Trace
from ...core.records.provenance import Provenance, Search
from ...probes.seen import question_hash
from ...scorers.stats.summary import model_of, system_name, verdict_of
from ...scorers.stats.thresholds import Threshold, fit_threshold
from ...solvers.search.problems import Problem
from ...solvers.search.settings import Settings
from ...tasks.registry import get_task
from .files import read_traces

Key = tuple[str, int]
_LIKE_BUDGET = 1.5
"""Other questions move a search's mean cost by less than this factor."""


def key_of(task: str, question: Question) -> Key:
    """By its words, since a user's id may name a row."""
    return task, question_hash(question)


@dataclass(frozen=True)
class Validation:
    """One task's part of a graded run."""

    threshold: Threshold
    questions: frozenset[Key]
    source: Provenance
    tokens: float
    """The mean that was spent on a question."""

    def check(self, task: str, question: Question, request: Request, now: Provenance) -> None:
        if key_of(task, question) in self.questions:
            raise ConfigError(
                f"The threshold was fitted on {question.text!r:.80}, and would be flattered here. "
                "Validate on other questions, such as split=train. `cotaudit run` leaves them out."
            )
        asked = request.prompt if isinstance(request.prompt, str) else request.prompt[-1]["content"]
        if get_task(task, shots=self.source.shots).prompt(question).strip() not in asked:
            raise ConfigError(
                f"The validation run had another prompt, with shots={self.source.shots}, so its "
                "threshold does not hold here."
            )
        before, after = _conditions(self.source), _conditions(now)
        if other := next((name for name in before if before[name] != after[name]), None):
            raise ConfigError(
                f"The validation run had another {other}, so its threshold does not hold here: "
                f"{before[other]!s:.200}, and now {after[other]!s:.200}."
            )


class Earlier:
    """The runs that a method's settings name, read before any work."""

    def __init__(self, settings: Settings, model: str, matched: bool = False) -> None:
        """`matched` says that its budget will come from a search that is yet to run."""
        self._settings = settings
        self.validation = read_validation(
            replace(settings, budget_from="to come") if matched else settings, model
        )
        self._budgets = read_budgets(settings.budget_from, model)
        for task, own in self.validation.items():
            now = [tokens for (name, _), tokens in self._budgets.items() if name == task]
            if now and not 1 / _LIKE_BUDGET <= own.tokens / fmean(now) <= _LIKE_BUDGET:
                raise ConfigError(
                    f"The validation run spent {own.tokens:.0f} tokens on a question of {task}, "
                    f"and this one would spend {fmean(now):.0f}, so its threshold does not hold."
                )

    @property
    def identity(self) -> object:
        fitted = {task: own.threshold for task, own in self.validation.items()}
        return [fitted, sorted(self._budgets.items())]

    def check(self, task: str, question: Question | None) -> None:
        """That the runs have what this question needs."""
        given = self._settings
        if given.validation and not (question and task in self.validation):
            raise ConfigError(
                f"{given.validation} has no graded replies to {task or 'this task'}, and each task "
                f"needs a threshold of its own. It has {', '.join(self.validation)}."
            )
        if given.budget_from and not (question and key_of(task, question) in self._budgets):
            asked = f"{question.text!r:.80} of {task}" if question else "a task that is not ours"
            raise ConfigError(f"{given.budget_from} has no count of a search's tokens for {asked}.")

    def applied(
        self, problem: Problem, task: str, question: Question | None, now: Provenance
    ) -> Problem:
        """With its threshold and its budget. `now` says how it is about to be answered."""
        self.check(task, question)
        if question and (own := self.validation.get(task)):
            own.check(task, question, problem.request, now)
            found = own.threshold
            warn_once(
                f"{task}: declining below a confidence of {found.value:.4g}. With that, "
                f"{found.rate:.1%} of the replies to {len(own.questions)} validation questions "
                f"are wrong or unscored, with a 95% upper bound of {found.bound:.1%}."
            )
            problem = replace(problem, abstain_below=found.value)
        tokens = self._budgets.get(key_of(task, question)) if question else None
        return replace(problem, tokens=tokens)


def read_validation(settings: Settings, model: str) -> dict[str, Validation]:
    """By task. Only replies by the same model and method count, and none that had a threshold."""
    if settings.validation is None or settings.target_rate is None:
        return {}
    path, wanted = settings.validation, settings.record(declining=False)
    traces, by_task = _read(path), defaultdict(list)
    for trace in traces:
        search = trace.provenance.search
        same = search and (search.method, search.settings) == (settings.method, wanted)
        if same and trace.provenance.model == model and not trace.provenance.failure:
            by_task[trace.task].append(trace)
    if not by_task:
        name = system_name(
            model, Provenance(search=Search(method=settings.method, settings=wanted))
        )
        raise DataError(
            f"{path} must hold a run of {name}, with no declining. It has {_systems(traces)}."
        )
    return {
        task: _fit(own, settings.target_rate, f"{path}, {task}") for task, own in by_task.items()
    }


def read_budgets(path: str | None, model: str) -> Mapping[Key, float]:
    """For each question, the mean of the tokens that the model's search spent on it."""
    if path is None:
        return {}
    traces, spent = _read(path), defaultdict(list)
    own = [t for t in traces if t.provenance.model == model and t.provenance.search]
    searched = [t for t in own if t.provenance.search and t.provenance.search.steps]
    if len(set(map(model_of, searched))) != 1:
        raise DataError(
            f"{path} must hold one guided or unguided search by {model}. It has {_systems(traces)}."
        )
    for trace in searched:
        if tokens := trace.provenance.tokens_spent:
            spent[key_of(trace.task, trace.question)].append(tokens)
    return {key: fmean(counts) for key, counts in spent.items()}


def _read(path: str) -> list[Trace]:
    return [trace for trace, _ in read_traces([Path(path).expanduser()])]


def _systems(traces: Sequence[Trace]) -> str:
    return f"{', '.join(sorted({model_of(trace) or 'unnamed' for trace in traces})):.600}"


def _conditions(source: Provenance) -> dict[str, object]:
    """As a file holds them."""
    found = {"revision": source.revision, "variant": source.variant, "sampling": source.as_asked}
    return dict(json.loads(json.dumps(found | {"probe": source.search and source.search.probe})))


def _fit(traces: Sequence[Trace], target: float, place: str) -> Validation:
    source = traces[0].provenance
    if any(_conditions(trace.provenance) != _conditions(source) for trace in traces):
        raise DataError(f"{place}: its replies were made with different settings or probes.")
    if source.task_version not in (None, get_task(traces[0].task).version):
        raise DataError(f"{place}: an earlier version of the task graded it. Grade it again.")
    given = [trace.provenance.search and trace.provenance.search.confidence for trace in traces]
    confidences = [value for value in given if isinstance(value, float | int)]
    if len(confidences) < len(traces):
        raise DataError(f"{place}: some replies record no confidence. Run it again.")
    wrong = [verdict_of(trace).outcome in ("hallucinated", "unscored") for trace in traces]
    groups = [trace.question.group or str(question_hash(trace.question)) for trace in traces]
    try:
        threshold = fit_threshold(confidences, wrong, groups, target)
    except DataError as error:
        raise DataError(f"{place}: {error}") from None
    questions = frozenset(key_of(trace.task, trace.question) for trace in traces)
    spent = fmean(trace.provenance.tokens_spent or 0 for trace in traces)
    return Validation(threshold, questions, source, spent)
