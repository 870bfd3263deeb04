"""Two runs compared on the questions that both answered."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.estimates import Estimate
from ...core.records import Trace
from .differences import paired_difference, with_doubt
from .intervals import estimate_ratios
from .labels import groups_of, subset_of
from .ranking import Floats
from .summary import DECIDED, RATES, QuestionTally

COMPARED = (*RATES.values(), "truncation_rate")


@dataclass(frozen=True, eq=False)
class Answered:
    """One question in one run: the share of its samples under each of `COMPARED`."""

    group: str
    subset: str
    shares: Floats
    spans: Mapping[str, Floats]
    """The least and the most that undecided replies let each verdict's rate be."""


@dataclass(frozen=True)
class Paired:
    first: Estimate
    second: Estimate
    difference: Estimate
    """The second minus the first."""


@dataclass(frozen=True)
class Comparison:
    questions: int
    groups: int
    rates: Mapping[str, Paired]


Asked = tuple[str, str, str]
"""A question's id, text and context: an id that names different questions pairs nothing."""

Answers = Mapping[Asked, Answered]


def asked_in(trace: Trace, by_id: bool = True) -> Asked:
    """Without `by_id`, a user's question is known by its words alone."""
    question = trace.question
    named = by_id or question.gold is not None or not question.text
    text, context = (
        " ".join(str(x or "").split()) for x in (question.text, trace.columns.get("context"))
    )
    return question.id if named else "", text, context


def answers_of(traces: Iterable[Trace], by_id: bool = True) -> Answers:
    """The questions of one run's graded traces."""
    listed = list(traces)
    samples: dict[Asked, list[Trace]] = defaultdict(list)
    groups: dict[Asked, str] = {}
    for trace, group in zip(listed, groups_of(listed), strict=True):
        key = asked_in(trace, by_id)
        samples[key].append(trace)
        groups.setdefault(key, group)
    return {key: _answered(own, groups[key]) for key, own in samples.items()}


def ids_pair(first: Sequence[Trace], second: Sequence[Trace]) -> bool:
    """False if the ids miss a question that both runs have, as where each row has its own."""
    one, other = ({asked_in(t): asked_in(t, by_id=False) for t in run} for run in (first, second))
    return {one[key] for key in one.keys() & other.keys()} == {*one.values()} & {*other.values()}


def compare_runs(first: Answers, second: Answers, subset: str | None = None) -> Comparison:
    """Each shared question counts once, however many samples either run drew for it."""
    shared = sorted(k for k in first.keys() & second.keys() if subset in (None, first[k].subset))
    groups = {name: i for i, name in enumerate(sorted({first[key].group for key in shared}))}
    sums = np.zeros((len(groups), 3, len(COMPARED), 2))
    for key in shared:
        one, other = first[key].shares, second[key].shares
        sums[groups[first[key].group], :, :, 0] += (one, other, other - one)
        sums[groups[first[key].group], :, :, 1] += 1
    count = len(COMPARED)
    own = estimate_ratios(sums[:, :2].reshape(len(groups), 2 * count, 2), [True] * 2 * count)
    rates = {
        name: Paired(own[i], own[count + i], paired_difference(sums[:, 2, i]))
        for i, name in enumerate(COMPARED)
    }
    for name in (RATES[outcome] for outcome in DECIDED):
        spans = np.zeros((len(groups), 2, 2))
        for key in shared:
            spans[groups[first[key].group]] += (first[key].spans[name], second[key].spans[name])
        rates[name] = _bounded(rates[name], spans, sums[:, 2, 0, 1])
    return Comparison(len(shared), len(groups), rates)


def _answered(traces: Sequence[Trace], group: str) -> Answered:
    entry, n = QuestionTally(traces[0].question), len(traces)
    for trace in traces:
        entry.add(trace)
    counts = (*map(entry.count, RATES), sum(trace.truncated for trace in traces))
    spans = {RATES[outcome]: np.divide(entry.bounds(outcome), n) for outcome in DECIDED}
    return Answered(group, subset_of(traces[0]), np.divide(counts, n), spans)


def _bounded(paired: Paired, spans: Floats, counts: Floats) -> Paired:
    """`spans[group, run] = (least, most)`, summed over the group's questions."""
    if not len(counts):
        return paired
    first, second = (
        (float(least), float(most)) if least < most else None
        for least, most in spans.sum(axis=0) / counts.sum()
    )
    least, most = spans[:, 1, 0] - spans[:, 0, 1], spans[:, 1, 1] - spans[:, 0, 0]
    return Paired(
        replace(paired.first, span=first),
        replace(paired.second, span=second),
        with_doubt(paired.difference, least, most, counts),
    )
