"""A trace's label, and the group and subset that it belongs to."""

from collections.abc import Sequence
from dataclasses import replace

from ...core.errors import DataError
from ...core.records import Trace
from ...core.records.labels import LABEL_WORDS, counted
from .splitting import digest

_VERDICTS = {"hallucinated": True, "correct": False}


def read_label(value: object, place: str) -> bool | None:
    """True for hallucinated. Null and an empty cell are no label."""
    word = "" if value is None else str(value).strip().lower()
    if word and word not in LABEL_WORDS:
        raise DataError(
            f"{place}: the label {value!r} is not 1 or 0, true or false, yes or no "
            "(1 is hallucinated)."
        )
    return LABEL_WORDS.get(word)


def label_of(trace: Trace) -> int | None:
    """1 for hallucinated and 0 for correct, by the verdict that counts or else the `label`."""
    label = read_label(trace.columns.get("label"), place_of(trace))
    if verdict := counted(trace):
        label = _VERDICTS.get(verdict.outcome)
    return None if label is None else int(label)


def group_of(trace: Trace, name: str = "") -> str:
    """What the split and the bootstrap keep together. `name` stands for its question."""
    return _named_group(trace) or name or trace.question.id or _asked(trace)


def groups_of(traces: Sequence[Trace]) -> list[str]:
    """Each trace's group. Where none is named, rows that share an id or a question are one."""
    parents: dict[str, str] = {}
    askers: dict[str, str] = {}

    def root(name: str) -> str:
        while (parent := parents.get(name, name)) != name:
            parents[name] = parents.get(parent, parent)
            name = parents[name]
        return name

    names = [group_of(trace) for trace in traces]
    for trace, name in zip(traces, names, strict=True):
        if trace.question.text and not _named_group(trace):
            first, second = sorted((root(askers.setdefault(_asked(trace), name)), root(name)))
            parents[second] = first
    return [root(name) for name in names]


def grouped(traces: Sequence[Trace]) -> list[Trace]:
    """Each with its group named, so that no interval takes one question's rows as independent."""
    return [
        replace(trace, question=replace(trace.question, group=group))
        for trace, group in zip(traces, groups_of(traces), strict=True)
    ]


def known_as(trace: Trace, names: dict[str, str]) -> str:
    """For a stream: the name of the first row that asked this question, which `names` keeps."""
    name = trace.question.id or _asked(trace)
    if _named_group(trace) or not trace.question.text:
        return name
    return names.setdefault(digest(_asked(trace)), name)


def fingerprint_of(trace: Trace) -> str:
    """What a calibration knows a trace by. An id alone will not do: files reuse and change them."""
    if trace.question.text:
        return digest("question", _asked(trace))
    if group := _named_group(trace):
        return digest("group", group)
    return digest("row", trace.question.id, _asked(trace), trace.response)


def subset_of(trace: Trace) -> str:
    return trace.question.subset or _own(trace, "subset")


def context_of(trace: Trace) -> str:
    """The text that the question is about, whatever its spacing."""
    context = trace.given.get("context")
    return " ".join(str(context or "").split())


def place_of(trace: Trace) -> str:
    """How a message names a trace."""
    return f"Trace {trace.question.id or trace.question.text[:60]!r}"


def _named_group(trace: Trace) -> str:
    return trace.question.group or _own(trace, "group")


def _asked(trace: Trace) -> str:
    """One instruction over two contexts is two questions."""
    context = trace.given.get("context")
    return f"{trace.question.text} #{digest(str(context))}" if context else trace.question.text


def _own(trace: Trace, column: str) -> str:
    value = trace.columns.get(f"source_{column}")
    return "" if value is None else str(value)
