"""From traces to the report's files."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import ConfigError
from ...core.storage.outputs import open_output
from ..flags import Report as Flags
from ..options import as_path, reasoning_tags
from ..run.console import progress
from ..sources.files import Source, read_traces, source_files
from ..sources.questions import open_finder
from .page import Report, make_report, render
from .paths import endings
from .runs import gather_runs


def write_report(flags: Flags, given: Sequence[Source], output: Path) -> Report:
    if (folder := as_path(flags.tables)) and folder.exists() and not folder.is_dir():
        raise ConfigError(f"--tables takes a folder, and {folder} is a file.")
    tags = reasoning_tags(flags.model, flags.opened)
    find = open_finder(flags.task, as_path(flags.rfc_data))
    inputs = source_files([path for path in given if isinstance(path, Path)])
    whole = {
        source: str(source.resolve() if isinstance(source, Path) else source) for source in given
    }
    names = endings(set(whole.values()))
    with open_output(output, inputs) as stream:
        runs = gather_runs(
            (
                names[name],
                progress(read_traces([source], tags, find, columns=flags.columns), "Reading"),
            )
            for source, name in whole.items()
        )
        made = make_report(runs, flags.title)
        stream.writelines(render(made))
    for warning in (warning for run in runs for warning in run.warnings):
        logging.getLogger("cotaudit").warning(warning)
    if folder:
        for name, text in made.exports().items():
            with open_output(folder / name, [*inputs, output]) as stream:
                stream.write(text)
    return made
