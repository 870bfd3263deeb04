"""The summaries of a run: each task's own metrics, and those that take two tasks."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

from ..core.estimates import Estimate
from ..core.records import Trace
from ..scorers.stats.summary import GROUP_F_SCORE, Summary, Tally, mean_f_score, verdict_of
from .custom.fields import content_id
from .registry import CUSTOM, GROUPS, get_task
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
    key = ""
    if trace.task == CUSTOM:
        trace = replace(trace, question=replace(trace.question, id=content_id(trace.question)))
        # A user's subsets may be conditions, each of which asks the same questions.
        key = f"{trace.question.id} {trace.question.subset}"
    tallies[trace.task].add(trace, key)


def summarize_task(name: str, tallies: Mapping[str, Tally]) -> Summary:
    """One task's summary, given the tallies of all that ran with it."""
    summary = tallies[name].summary()
    return replace(
        summary,
        overall={**summary.overall, **joint_metrics(name, tallies), **_of_group(name, tallies)},
    )


def whole_groups(ran: Container[str]) -> dict[str, list[str]]:
    """The groups whose tasks all ran, with those tasks. A full set serves too."""
    groups = {
        group: [task if task in ran else f"{task}_full" for task in members]
        for group, members in GROUPS.items()
    }
    return {group: tasks for group, tasks in groups.items() if all(task in ran for task in tasks)}


def _of_group(name: str, tallies: Mapping[str, Tally]) -> dict[str, Estimate]:
    """A group's score stands with its last task."""
    for tasks in whole_groups(tallies).values():
        if name == tasks[-1]:
            return {GROUP_F_SCORE: mean_f_score([tallies[task] for task in tasks])}
    return {}
