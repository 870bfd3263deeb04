"""The scorecard of some files, as `cotaudit summary` prints it and a run saves it."""

import json
from collections.abc import Sequence
from pathlib import Path

from ...core.storage.columns import Named
from ...core.storage.outputs import write_whole
from ..run.results import Results
from ..run.scorecard import Scorecard
from ..sources.files import read_traces
from ..sources.runs import run_files

SCORECARDS = ("scorecard.json", "scorecard.md", "scorecard.tex")


def results_by_run(given: Sequence[Path], columns: Named = None) -> Results:
    """Two runs of one model are told apart as the report does, which has to hold their traces."""
    results = Results(trace for trace, _ in read_traces(given, columns=columns))
    if not results.mixed:
        return results
    from ..report.paths import endings
    from ..report.runs import gather_runs

    sources = [str(source.resolve()) for path in given for source in run_files(path) or [path]]
    results, names = Results(), endings(set(sources))
    read = ((names[source], read_traces([source], columns=columns)) for source in sources)
    for run in gather_runs(read):
        for trace in run.traces:
            results.add(trace, run.name)
    return results


def write_scorecard(scorecard: Scorecard, folder: Path) -> None:
    from ..report.exports import to_markdown

    tables = scorecard.tables()
    texts = (
        json.dumps(scorecard.as_json(), indent=1) + "\n",
        "\n".join(map(to_markdown, tables)),
        "\n".join(table.as_latex() for table in tables),
    )
    for name, text in zip(SCORECARDS, texts, strict=True):
        write_whole(folder / name, text.encode())
