"""What a trace's scores depend on besides itself: its prompt, and other samples."""

import json
import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...core.config import Thinking
from ...core.errors import DataError
from ...core.generation import Completion, Messages, Request, Sampling, derive_seed
from ...core.habits import Habits
from ...core.reasoning import Split
from ...core.records import Trace
from ...scorers.detectors.cases import text_list
from ...scorers.stats.summary import model_of
from ...tasks.lookup import QuestionFinder
from ...tasks.registry import TASKS, get_task, is_task
from ..models.backend import sampling_asked
from ..models.catalog import config_sampling
from .tools import Model


class Questions:
    """Gives a user's row the benchmark's question, where it is of one of our tasks."""

    def __init__(self, task: str | None = None, data: Path | None = None) -> None:
        self._task = task
        self._warned = False
        self._finder = QuestionFinder(task, data)

    def attach(self, trace: Trace, place: str) -> Trace:
        if trace.provenance.task_version:
            return trace
        if self._task or is_task(trace.task):
            try:
                return self._finder.attach(trace, place)
            except DataError as error:
                if self._task or not trace.question.text:
                    raise
                if not self._warned:
                    message = f"{error} Such rows are read with their own question as the prompt."
                    logging.getLogger("cotaudit").warning(message)
                self._warned = True
        if not trace.task and not trace.question.text and trace.question.id[:3].lower() == "rfc":
            with suppress(DataError):
                return self._finder.attach(trace, place)
        return trace


def is_ours(trace: Trace) -> bool:
    return trace.task in TASKS and trace.question.gold is not None


def prompt_of(trace: Trace) -> str | Messages:
    """The prompt of the trace's task, or else its question, after the row's `context`.

    Empty if it has none of these.
    """
    text = trace.question.text
    if is_ours(trace):
        text = get_task(trace.task, shots=trace.provenance.shots).prompt(trace.question)
    system = _system(trace)
    # A conversation's own turns may hold the passages already.
    passages = _passages(trace.columns.get("context"))
    if not all(passage in text or passage in system for passage in passages):
        text = "\n\n".join(filter(None, (*passages, text)))
    lead = [{"role": "system", "content": system}] if system else []
    return [*lead, {"role": "user", "content": text}] if text else ""


def _system(trace: Trace) -> str:
    return trace.provenance.system or "\n\n".join(_passages(trace.columns.get("system")))


def _passages(value: object) -> list[str]:
    """A text, or a list of texts or of objects with a `text`. Anything else is shown as JSON."""
    if isinstance(value, list | tuple):
        return [passage for item in value for passage in _passages(item)]
    if isinstance(value, dict) and isinstance(value.get("text"), str):
        value = value["text"]
    if value is None or value == {}:
        return []
    text = value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return [text] if text else []


def own_samples(trace: Trace, tags: Thinking) -> list[Split]:
    """The row's `samples`, each split as a response is."""
    texts = text_list(trace, "samples") or ()
    habits, replies = Habits(tags.delimiters), [Completion(t, opened=tags.opened) for t in texts]
    for reply in (Completion(trace.response, trace.stop_reason), *replies):
        habits.add(reply)
    return [habits.settle(reply).split(tags.delimiters) for reply in replies]


class Siblings:
    """The responses of each model to each question, wherever they stand in the input."""

    def __init__(self) -> None:
        self._responses: dict[object, set[tuple[int, str, str, str]]] = defaultdict(set)

    def add(self, trace: Trace) -> None:
        self._responses[_question_key(trace)].add(_entry(trace))

    def of(self, trace: Trace) -> list[Split]:
        """The others, in an order that the input's does not change."""
        others = self._responses.get(_question_key(trace), set()) - {_entry(trace)}
        return [Split(reasoning, answer) for _, _, reasoning, answer in sorted(others)]

    def exist(self, trace: Trace) -> bool:
        return len(self._responses.get(_question_key(trace), ())) > 1


def _question_key(trace: Trace) -> object:
    question = trace.question
    # Our ids name questions. A user's may name rows.
    asked = question.id if is_ours(trace) else question.text or question.id
    setting = [trace.provenance.shots, _system(trace), _passages(trace.columns.get("context"))]
    return trace.task, model_of(trace), asked, str(setting)


def _entry(trace: Trace) -> tuple[int, str, str, str]:
    # Equal for a trace that is given twice, and not for two samples that agree.
    return trace.sample, trace.question.id, trace.reasoning, trace.answer


def draw_samples(traces: Sequence[Trace], writer: Model, count: int) -> list[list[Split]]:
    """New responses to each trace's prompt. Their seeds depend on the prompt alone."""
    requests = [
        Request(prompt, _sampling(trace, writer), derive_seed("detect", prompt, index))
        for trace in traces
        for prompt in [prompt_of(trace)]
        for index in range(count)
    ]
    replies = writer.replies(requests)
    return [list(filter(None, replies[at : at + count])) for at in range(0, len(replies), count)]


def _sampling(trace: Trace, writer: Model) -> Sampling:
    """The settings that the trace was drawn with, as far as they are known and are not greedy."""
    defaults = get_task(trace.task).sampling if trace.task in TASKS else Sampling()
    sampling = sampling_asked(trace, config_sampling(writer.config, defaults, writer.generator))
    return sampling if sampling.temperature > 0 else replace(sampling, temperature=1.0)
