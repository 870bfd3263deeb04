"""A row's `label` beside our verdict: which of them counts, and how often they differ."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..errors import warn_once
from . import Trace, Verdict

LABEL_WORDS = {
    **dict.fromkeys(("1", "1.0", "true", "yes"), True),
    **dict.fromkeys(("0", "0.0", "false", "no"), False),
}
"""True is hallucinated."""
LABEL_SOURCE = "label_source"
"""The column that names the score of another task that a `label` was made from."""


def counted(trace: Trace) -> Verdict | None:
    """The verdict for every figure. A user's label overrules ours, and ours another task's score.

    A score knows no abstention, and whoever grades such a log has asked for our verdicts.
    """
    verdict, label = trace.verdict, _label(trace)
    if verdict is None or label is None or trace.columns.get(LABEL_SOURCE):
        return verdict
    return replace(verdict, outcome="hallucinated" if label else "correct")


class Disputes:
    def __init__(self) -> None:
        self._both: Counter[str] = Counter()
        self._differing: Counter[str] = Counter()
        self._unread = 0

    def add(self, trace: Trace) -> None:
        if trace.verdict and (label := _label(trace)) is not None:
            source = str(trace.columns.get(LABEL_SOURCE) or "")
            self._both[source] += 1
            self._differing[source] += trace.verdict.outcome != ("correct", "hallucinated")[label]
        elif trace.verdict and trace.columns.get("label") not in (None, ""):
            self._unread += 1

    def warnings(self) -> list[str]:
        unread = (
            f"the label of {self._unread} responses is not 1 or 0, true or false, yes or no, so "
            "their verdicts count."
        )
        return [unread] * bool(self._unread) + [
            f"the score '{source}' and our verdict differ on {count} of {self._both[source]} "
            "responses. Every figure uses the verdicts. For the scores, give the ungraded log."
            if source
            else f"the label and our verdict differ on {count} of {self._both[source]} responses. "
            "Every figure uses the labels (1 is hallucinated). For the verdicts: --columns label="
            for source, count in self._differing.items()
            if count
        ]


def noting_disputes(traces: Iterable[Trace]) -> Iterator[Trace]:
    """The same traces, with any warning after the last."""
    disputes = Disputes()
    for trace in traces:
        disputes.add(trace)
        yield trace
    for warning in disputes.warnings():
        warn_once(warning[0].upper() + warning[1:])


def _label(trace: Trace) -> bool | None:
    return LABEL_WORDS.get(str(trace.columns.get("label")).strip().lower())
