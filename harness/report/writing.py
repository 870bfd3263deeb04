"""From traces to the report's files."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import ConfigError
from ...core.storage.outputs import open_output
from ..options import PathName, as_path, reasoning_tags
from ..run.console import progress
from ..sources.files import Source, read_traces, source_files
from ..sources.questions import open_finder
from .page import Report, make_report, render
from .paths import endings
from .runs import gather_runs


def write_report(
    given: Sequence[Source],
    output: Path,
    *,
    tables: PathName | None = None,
    title: str = "cotaudit report",
    task: str | None = None,
    model: str | None = None,
    opened: bool = False,
    rfc_data: PathName | None = None,
) -> Report:
    if (folder := as_path(tables)) and folder.exists() and not folder.is_dir():
        raise ConfigError(f"--tables takes a folder, and {folder} is a file.")
    tags, find = reasoning_tags(model, opened), open_finder(task, as_path(rfc_data))
    inputs = source_files([path for path in given if isinstance(path, Path)])
    whole = {
        source: str(source.resolve() if isinstance(source, Path) else source) for source in given
    }
    names = endings(set(whole.values()))
    with open_output(output, inputs) as stream:
        runs = gather_runs(
            (names[name], progress(read_traces([source], tags, find), "Reading"))
            for source, name in whole.items()
        )
        made = make_report(runs, title)
        stream.writelines(render(made))
    for warning in (warning for run in runs for warning in run.warnings):
        logging.getLogger("cotaudit").warning(warning)
    if folder:
        for name, text in made.exports().items():
            with open_output(folder / name, [*inputs, output]) as stream:
                stream.write(text)
    return made
