"""`cotaudit select`."""

import logging
from dataclasses import replace

from ...core.errors import DataError
from ...core.storage.outputs import open_output
from ...core.traces import trace_to_row, write_row
from .arguments import Files, Judge, Opened, Output, RfcData, Task, Writer
from .grade import grade_stream, reasoning_tags


def select(
    files: Files,
    task: Task = None,
    judge: Judge = None,
    model: Writer = None,
    opened: Opened = False,
    rfc_data: RfcData = None,
    output: Output = None,
) -> None:
    """Sort questions into the paper's four subsets (`selection`), and print its Tables 1, 6, 7.

    Responses that have no verdict yet are graded first.
    """
    from ...tasks.lookup import QuestionFinder
    from ...tasks.rfc.selection import POOLS, select_subset
    from ..run.console import console, show_tables
    from ..run.results import Results, selection_tables
    from ..sources.files import other_inputs, read_traces, source_files

    files = source_files(files)
    finder = QuestionFinder(task, rfc_data)
    tags = reasoning_tags(model, opened)
    with open_output(output, [*files, *other_inputs(rfc_data, judge, model)]) as stream:
        found = read_traces(files, tags, lambda t, at: t if t.verdict else finder.attach(t, at))
        read = [trace for trace, _ in found]
        ungraded = [trace for trace in read if not trace.verdict]
        graded = iter(list(grade_stream(ungraded, judge, rfc_data)))
        traces = [trace if trace.verdict else next(graded) for trace in read]
        results = Results()
        for trace in traces:
            results.add(trace)
        if len(models := sorted(results.tallies)) > 1:
            raise DataError(
                f"Subsets are one model's, and these traces are of {', '.join(models)}."
            )
        tallies = results.tallies[models[0]]
        if not any(name in pool for name in tallies for pool in POOLS.values()):
            raise DataError(f"The subsets come from rfc_halluc, not from {', '.join(tallies)}.")
        chosen = {
            (name, key): select_subset(name, entry)
            for name, tally in tallies.items()
            for key, entry in tally.questions.items()
        }
        for trace in traces:
            subset = chosen[trace.task, trace.question.id]
            write_row(trace_to_row(replace(trace, selection=subset)), stream)
    show_tables(console(stderr=True), selection_tables(tallies, chosen, models[0]))
    results.warn()
    if any(entry.samples == 1 for tally in tallies.values() for entry in tally.questions.values()):
        logging.getLogger("cotaudit").warning(
            "Some questions have one sample, which is consistent by construction. "
            "The paper's subsets take five."
        )
