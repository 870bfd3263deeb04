"""The summaries of a run: each task's own metrics, and those that take two tasks."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..core.estimates import Estimate
from ..core.records import Trace
from ..scorers.stats.summary import GROUP_F_SCORE, Summary, Tally, mean_f_score, verdict_of
from .registry import GROUPS, get_task
from .rfc.joint import joint_metrics


def tally_tasks(traces: Iterable[Trace]) -> dict[str, Tally]:
    """Count one model's graded traces, task by task."""
    tallies: dict[str, Tally] = {}
    for trace in traces:
        count_trace(tallies, trace)
    return tallies


def count_trace(tallies: dict[str, Tally], trace: Trace) -> None:
    verdict_of(trace)  # An ungraded row may name no task, which would be the less helpful error.
    if trace.task not in tallies:
        tallies[trace.task] = get_task(trace.task).tally()
    tallies[trace.task].add(trace)


def summarize_task(name: str, tallies: Mapping[str, Tally]) -> Summary:
    """One task's summary, given the tallies of all that ran with it."""
    summary = tallies[name].summary()
    return replace(
        summary,
        overall={**summary.overall, **joint_metrics(name, tallies), **_of_group(name, tallies)},
    )


def _of_group(name: str, tallies: Mapping[str, Tally]) -> dict[str, Estimate]:
    """A group's score stands with its last task, if all of them ran. A full set serves too."""
    for members in GROUPS.values():
        ran = [tallies.get(task) or tallies.get(f"{task}_full") for task in members]
        if name == members[-1] and all(ran):
            return {GROUP_F_SCORE: mean_f_score(list(filter(None, ran)))}
    return {}
