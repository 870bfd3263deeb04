"""Traces from lm-eval's samples files. Reading them does not import lm-eval."""

import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...core.config import Thinking
from ...core.errors import DataError
from ...core.generation import Completion
from ...core.records import Question, Trace
from ...core.records.provenance import Provenance
from ...core.traces import make_trace, trace_from_row
from ...scorers.answers.letters import listed_choices

TRACES_KEY = "n_traces"
"""The metric whose value for each document, in the samples file, is that document's traces."""

_FILE_NAME = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")


def samples_files(folder: Path) -> list[Path]:
    """The newest samples file of each task in an output folder, which holds one model's runs."""
    found = [(m, p) for p in folder.rglob("samples_*.jsonl") if (m := _FILE_NAME.fullmatch(p.name))]
    models = sorted({str(path.parent) for _, path in found})
    if len(models) > 1:
        raise DataError(f"{folder} holds several models' runs. Name one of: {', '.join(models)}.")
    newest = {match["task"]: path for match, path in sorted(found, key=lambda f: f[0]["time"])}
    if len(newest) < len(found):
        logging.getLogger("cotaudit").warning(
            f"{folder} holds several runs. Reading the newest of each task."
        )
    return [newest[task] for task in sorted(newest)]


def _model_of(samples: Path) -> str:
    """lm-eval names the folder after the model, with `__` for each slash."""
    name = samples.resolve().parent.name
    return name.replace("__", "/") if name.startswith("__") else name


def is_sample(row: Mapping[str, Any]) -> bool:
    return {"doc", "resps", "arguments"} <= row.keys()


def sample_traces(
    row: Mapping[str, Any], path: Path, place: str, tags: Thinking
) -> Iterator[Trace]:
    """The traces of one document: ours as stored, or else made from its responses."""
    if isinstance(row.get(TRACES_KEY), list):
        yield from (trace_from_row(stored, place) for stored in row[TRACES_KEY])
        return
    try:
        doc, arguments = row["doc"], row["arguments"]["gen_args_0"]
        prompt = str(arguments["arg_0"])
        responses = [response for request in row["resps"] for response in request]
        text = str(doc.get("question", prompt))
        # The document may hold the choices in another order than the prompt does.
        details = {"choices": choices} if (choices := listed_choices(prompt, text)) else {}
        question = Question(str(doc.get("id", row["doc_id"])), text, details=details)
    except (KeyError, TypeError, AttributeError):
        raise DataError(f"{place}: not a row of an lm-eval samples file.") from None
    if not all(isinstance(response, str) for response in responses):
        raise DataError(f"{place}: these are log-likelihoods, not generated responses.")
    name = _FILE_NAME.fullmatch(path.name)
    opened = bool(tags.opened) or tags.delimiters.opened_by(prompt)
    # Our models log each whole reply, and how it came about, as a third argument.
    searched = arguments.get("arg_2")
    if not isinstance(searched, list) or len(searched) != len(responses):
        searched = [{}] * len(responses)
    for index, (response, found) in enumerate(zip(responses, searched, strict=True)):
        source = {"framework": "lm-eval", "model": _model_of(path)}
        completion = Completion(response, opened=opened)
        if isinstance(found, dict) and "completion" in found:
            source |= found["provenance"]
            completion = Completion(**found["completion"])
        yield make_trace(
            question,
            completion,
            tags.delimiters,
            task=name["task"] if name else "",
            sample=index,
            provenance=Provenance.model_validate(source),
        )
