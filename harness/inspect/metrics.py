"""Our summaries as Inspect metrics."""

from collections.abc import Sequence

from inspect_ai.scorer import SampleScore

from ...core.errors import warn_once
from ...core.records import Trace
from ...core.traces import trace_from_row
from ...scorers.stats.summary import Tally
from ...tasks.results import summarize_task, tally_tasks
from ..options import TaskOptions
from ..run.advice import advice
from ..run.metrics import flatten
from ..sources.inspect_outputs import TRACE_KEY

# Some metrics take two tasks, and Inspect shows a metric one scorer's scores alone. It does call
# an eval's metrics in the scorers' order and without a pause, so each finds here what those
# before it have just counted.
_latest: dict[str, Tally] = {}

_ENOUGH_TO_ADVISE = 5


def advise(traces: Sequence[Trace]) -> None:
    for warning in advice(traces, "inspect", _ENOUGH_TO_ADVISE):
        warn_once(warning)


def compute_metrics(task: str, scores: list[SampleScore]) -> dict[str, float]:
    _latest.pop(task, None)
    if not scores:
        return {}
    traces = [trace_from_row((sample.score.metadata or {})[TRACE_KEY]) for sample in scores]
    _latest.update(tally_tasks(traces))
    run = scores[0].sample_metadata or {}
    options = TaskOptions(**run.get("options", {}))
    advise(traces)
    tasks = run.get("tasks", [task])
    tallies = {name: _latest[name] for name in tasks[: tasks.index(task) + 1] if name in _latest}
    return flatten(summarize_task(task, tallies), options.metrics)
