"""The other samples that a trace is compared with: its row's, its run's, or new ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...core.config import Thinking
from ...core.generation import Completion, Request, Sampling, derive_seed
from ...core.habits import Habits
from ...core.reasoning import Split
from ...core.records import Trace
from ...scorers.detectors.cases import text_list
from ...scorers.stats.summary import model_of
from ...tasks.prompting import id_names_question, prompt_of, setting_of
from ...tasks.registry import TASKS, get_task
from ..models.backend import sampling_asked
from ..models.catalog import config_sampling
from .tools import Model


def own_samples(trace: Trace, tags: Thinking) -> list[Split]:
    """The row's `samples`, each split as a response is."""
    texts = text_list(trace, "samples") or ()
    habits, replies = Habits(tags.delimiters), [Completion(t, opened=tags.opened) for t in texts]
    for reply in (Completion(trace.response, trace.stop_reason), *replies):
        habits.add(reply)
    return [habits.settle(reply).split(tags.delimiters) for reply in replies]


class Siblings:
    """The responses of each model to each question, wherever they stand in the input."""

    def __init__(self, traces: Iterable[Trace] = ()) -> None:
        self._responses: dict[object, set[tuple[int, str, str, str]]] = defaultdict(set)
        for trace in traces:
            self.add(trace)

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
    asked = question.id if id_names_question(trace) else question.text or question.id
    return trace.task, model_of(trace), asked, setting_of(trace)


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
