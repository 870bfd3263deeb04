"""Traces from lm-eval's samples files. Reading them does not import lm-eval."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.config import Thinking
from ...core.errors import DataError
from ...core.generation import Completion
from ...core.records import Question, Trace
from ...core.records.provenance import Provenance
from ...core.storage.columns import Columns
from ...core.storage.decoding import read_text
from ...core.storage.rows import Row
from ...core.storage.values import parse_json
from ...core.traces import make_trace, trace_from_row
from ...scorers.answers.letters import listed_choices
from ...tasks.custom.fields import QUESTION_KEY, gold_from
from ...tasks.registry import is_task
from .renaming import of_stored, with_fields
from .task_scores import Labeller, Scores, choose_score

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


@dataclass
class SamplesFile:
    path: Path
    rows: Callable[[], Iterator[Row]]
    tags: Thinking
    columns: Columns

    def traces(self, row: Row) -> Iterator[Trace]:
        """Those of one document: ours as stored, or else made from its responses."""
        fields = row.fields
        # lm-eval writes each document once for each of a task's filters.
        if fields.get("filter") != self._filter:
            return
        if isinstance(fields.get(TRACES_KEY), list):
            stored = (trace_from_row(own, row.place) for own in fields[TRACES_KEY])
            yield from (of_stored(trace, self.columns) for trace in stored)
            return
        traces = list(_made(fields, self.path, row.place, self.tags))
        for trace in traces:
            if not is_task(trace.task):
                trace = replace(trace, question=replace(trace.question, gold=_gold(fields)))
                # Of several responses the default filter scores the first, and others may vote.
                if len(traces) == 1 or (trace.sample == 0 and self._filter == "none"):
                    trace = self._labeller(trace, self._scores[str(fields.get("doc_id"))])
            yield with_fields(trace, fields["doc"], self._of_documents)

    @cached_property
    def _filter(self) -> object:
        return next(row.fields.get("filter") for row in self._samples())

    def _samples(self) -> Iterator[Row]:
        return (row for row in self.rows() if is_sample(row.fields))

    @cached_property
    def _of_documents(self) -> Columns:
        columns = self.columns.without({"label"})
        columns.check(Row(row.fields["doc"], row.place) for row in self._samples())
        return columns

    @cached_property
    def _scores(self) -> Mapping[str, Scores]:
        """By document, under every filter."""
        scores: dict[str, dict[str, object]] = defaultdict(dict)
        for fields in (row.fields for row in self._samples()):
            suffix = "" if fields.get("filter") in (None, "none") else f"/{fields['filter']}"
            names = fields.get("metrics")
            for name in names if isinstance(names, list) else ():
                scores[str(fields.get("doc_id"))][f"{name}{suffix}"] = fields.get(str(name))
        return scores

    @cached_property
    def _labeller(self) -> Labeller:
        names = {name for own in self._scores.values() for name in own}
        lower = _lower_is_better(self.path)
        faults = {name for name in names if name.partition("/")[0] in lower}
        named = self.columns.names.get("label")
        return choose_score(self._scores.values(), named, self.path.name, faults)


def _lower_is_better(samples: Path) -> set[str]:
    """By the results file that was written with it, if that is there."""
    with suppress(DataError, LookupError, TypeError, AttributeError):
        if name := _FILE_NAME.fullmatch(samples.name):
            path = samples.with_name(f"results_{name['time']}.json")
            better = parse_json(read_text(path), str(path))["higher_is_better"][name["task"]]
            return {metric for metric, higher in better.items() if higher is False}
    return set()


def _gold(row: Mapping[str, Any]) -> str | list[str] | None:
    with suppress(DataError):
        return gold_from(row.get("target"))
    return None


def _made(row: Mapping[str, Any], path: Path, place: str, tags: Thinking) -> Iterator[Trace]:
    try:
        doc, arguments = row["doc"], row["arguments"]["gen_args_0"]
        prompt = str(arguments["arg_0"])
        responses = [response for request in row["resps"] for response in request]
        text = str(doc.get("question", prompt))
        # The document may hold the choices in another order than the prompt does.
        details = {"choices": choices} if (choices := listed_choices(prompt, text)) else {}
        question = Question(str(doc.get("id", row["doc_id"])), text, details=details)
        if QUESTION_KEY in doc:
            question = Question(**parse_json(doc[QUESTION_KEY], place))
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
