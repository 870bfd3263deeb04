"""The scorecard of some files, as `cotaudit summary` prints it and a run saves it."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...core.storage.columns import Named
from ...core.storage.outputs import write_whole
from ..run.results import Results
from ..run.scorecard import Scorecard
from ..sources.files import Source, expanded, read_traces
from ..sources.runs import run_files

SCORECARDS = ("scorecard.json", "scorecard.md", "scorecard.tex")


def results_by_run(given: Sequence[Source], columns: Named = None) -> Results:
    """Two runs of one model are told apart as the report does, which has to hold their traces."""
    results = Results()
    for source in expanded(given):
        results.begin()
        for trace, _ in read_traces([source], columns=columns):
            results.add(trace)
    if not results.mixed:
        return results
    from ..report.paths import endings
    from ..report.runs import gather_runs

    parts: list[Source] = []
    for source in given:
        files = run_files(source) if isinstance(source, Path) else []
        parts += files or [source]
    sources = [(str(own.resolve() if isinstance(own, Path) else own), own) for own in parts]
    results, names = Results(), endings({name for name, _ in sources})
    runs = gather_runs((names[name], read_traces([own], columns=columns)) for name, own in sources)
    times = Counter(run.model for run in runs)
    for run in runs:
        for trace in run.traces:
            results.add(trace, run.name if times[run.model] > 1 else "")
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
