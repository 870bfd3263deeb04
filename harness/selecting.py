"""The select stage: the paper's four subsets of a run."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..core.errors import DataError
from ..core.records import Trace
from ..core.tables import Table
from ..tasks.lookup import QuestionFinder
from ..tasks.rfc.selection import POOLS, select_subset
from ..tasks.rfc.selection_tables import selection_tables
from .flags import Select
from .grading import open_grader
from .options import as_path, reasoning_tags
from .run.advice import Where
from .run.results import Results
from .run.resuming import Journals
from .sources.files import Source, other_inputs, read_traces
from .stage import Job, run


def select(flags: Select, files: Sequence[Source], journals: Journals) -> Job:
    tags, data = reasoning_tags(flags.model, flags.opened), as_path(flags.rfc_data)
    finder, grader = QuestionFinder(flags.task, data), open_grader(flags.judge, data)

    def selected() -> Iterator[Trace]:
        found = read_traces(
            files,
            tags,
            lambda t, at: t if t.verdict else finder.attach(t, at),
            columns=flags.columns,
        )
        read = [trace for trace, _ in found]
        graded = iter(list(run(grader, [trace for trace in read if not trace.verdict], journals)))
        traces = [trace if trace.verdict else next(graded) for trace in read]
        chosen = _Selection(traces).chosen()
        for trace in traces:
            yield replace(trace, selection=chosen[trace.task, trace.question.id])

    tally = _Selection()
    return Job(selected(), tally, other_inputs(data, flags.judge, flags.model), tally.warn)


class _Selection(Results):
    def chosen(self) -> dict[tuple[str, str], str]:
        """The subset of each (task, question id)."""
        if len(models := sorted(self.tallies)) > 1:
            raise DataError(
                f"Subsets are one model's, and these traces are of {', '.join(models)}."
            )
        tallies = self.tallies[models[0]]
        if not any(name in pool for name in tallies for pool in POOLS.values()):
            raise DataError(f"The subsets come from rfc_halluc, not from {', '.join(tallies)}.")
        return {
            (name, key): select_subset(name, entry)
            for name, tally in tallies.items()
            for key, entry in tally.questions.items()
        }

    def tables(self) -> list[Table]:
        [(model, tallies)] = self.tallies.items()
        return selection_tables(tallies, self.chosen(), model)

    def warn(self, where: Where = "cli") -> None:
        super().warn(where)
        [tallies] = self.tallies.values()
        if any(q.samples == 1 for tally in tallies.values() for q in tally.questions.values()):
            logging.getLogger("cotaudit").warning(
                "Some questions have one sample, which is consistent by construction. "
                "The paper's subsets take five."
            )
