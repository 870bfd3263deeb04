"""Two runs compared on the questions that both answered."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.estimates import Estimate
from ...core.records import Outcome, Question, Trace
from .differences import SIGN, SIGNIFICANCE, paired_difference, with_doubt
from .labels import context_of
from .ranking import Floats
from .summary import BOUNDS, RATES, QuestionTally, Tally, estimate, with_span

COMPARED = (*RATES.values(), "truncation_rate")


@dataclass(frozen=True, eq=False)
class Answered:
    """One question in one run, under each id that it has there."""

    entries: Sequence[QuestionTally]

    @property
    def group(self) -> str:
        question = self.entries[0].question
        return question.group or question.id

    @property
    def subsets(self) -> set[str]:
        return {entry.question.subset for entry in self.entries}

    def within(self, subset: str | None) -> "Answered":
        """All of it, if its run does not put it in that subset."""
        own = [entry for entry in self.entries if entry.question.subset == subset]
        return Answered(own) if own else self

    def mean(self, counts: Callable[[QuestionTally], Sequence[float]]) -> Floats:
        """Over its samples, so that it counts once however many it has."""
        total: Floats = np.sum([counts(entry) for entry in self.entries], axis=0)
        return total / sum(entry.samples for entry in self.entries)


@dataclass(frozen=True)
class Paired:
    first: Estimate
    second: Estimate
    """Each is what a summary of the shared questions gives."""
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
Pair = tuple[Answered, Answered]


def asked_in(trace: Trace) -> Asked:
    return _asked(trace.question, context_of(trace), by_id=True)


def answers_of(tally: Tally, by_id: bool = True) -> Answers:
    """Without `by_id`, a user's question is known by its words alone."""
    entries: dict[Asked, list[QuestionTally]] = defaultdict(list)
    for entry in tally.entries:
        entries[_asked(entry.question, entry.context, by_id)].append(entry)
    return {key: Answered(own) for key, own in entries.items()}


def ids_pair(first: Tally, second: Tally) -> bool:
    """False if the ids miss a question that both runs have, as where each row has its own."""
    one, other = (
        {_asked(e.question, e.context, True): _asked(e.question, e.context, False) for e in entries}
        for entries in (first.entries, second.entries)
    )
    return {one[key] for key in one.keys() & other.keys()} == {*one.values()} & {*other.values()}


def compare_runs(first: Answers, second: Answers, subset: str | None = None) -> Comparison:
    """In a difference each shared question counts once, however many samples either run drew."""
    pairs = [
        (one.within(subset), other.within(subset))
        for one, other in _pairs(first, second)
        if subset is None or subset in one.subsets
    ]
    if not pairs:
        return Comparison(0, 0, dict.fromkeys(COMPARED, Paired(*[Estimate()] * 3)))
    groups = _groups(pairs)
    counts = _by_group(pairs, groups, lambda entry: [entry.samples])[:, 0, 0]
    names = list(pairs[0][0].entries[0].rates)
    sums = _by_group(pairs, groups, lambda entry: [count for count, _ in entry.rates.values()])
    shares = dict(zip(names, sums.T, strict=True))
    one, other = (_rates([pair[side] for pair in pairs]) for side in (0, 1))
    rates = {}
    for name in COMPARED:
        difference = paired_difference(np.stack([shares[name][1] - shares[name][0], counts], 1))
        if name in BOUNDS:
            least, most = (shares[bound] for bound in BOUNDS[name])
            difference = with_doubt(difference, least[1] - most[0], most[1] - least[0], counts)
        rates[name] = Paired(with_span(one, name), with_span(other, name), difference)
    return Comparison(len(pairs), len(groups), rates)


def f_score_difference(tasks: Sequence[tuple[Tally, Tally]]) -> Estimate:
    """The second run's `f_score` minus the first's, or that of their means over several tasks.

    One that is clear of 0 has a doubt if it would not be, had the leader's undecided replies all
    been wrong and the other's all correct.
    """
    paired = [
        _pairs(*(answers_of(tally, by_id) for tally in tallies))
        for tallies in tasks
        for by_id in [ids_pair(*tallies)]
    ]
    if not all(paired):
        return Estimate()
    found = _f_difference(paired, None, None)
    if not (found.low > 0 or found.high < 0):
        return found
    least = _f_difference(paired, "correct", "hallucinated")
    most = _f_difference(paired, "hallucinated", "correct")
    if least.low > 0 or most.high < 0:
        return found
    doubt = SIGN if least.value <= 0 <= most.value else SIGNIFICANCE
    return replace(found, span=(least.value, most.value), doubt=doubt)


def _f_difference(tasks: Sequence[Sequence[Pair]], *undecided: Outcome | None) -> Estimate:
    """`undecided` is what those replies are taken for in each run."""

    def ratios(entry: QuestionTally) -> list[float]:
        return [x for o in undecided for x in (entry.had_they_been(o) if o else entry).f_ratio]

    groups = _groups([pair for pairs in tasks for pair in pairs])
    value, pull, counts = 0.0, np.zeros(len(groups)), np.zeros(len(groups))
    for pairs in tasks:
        sums = _by_group(pairs, groups, ratios)
        counts += _by_group(pairs, groups, lambda entry: [entry.samples])[:, 0, 0]
        for sign, (above, below) in ((-1, sums[:, 0, :2].T), (1, sums[:, 1, 2:].T)):
            score = float(above.sum() / below.sum())
            value += sign * score / len(tasks)
            # A ratio is no mean of questions. To first order, each group moves it by this much.
            pull += sign * (above - score * below) / below.sum() / len(tasks)
    found = paired_difference(np.stack([value * counts + pull * counts.sum(), counts], 1))
    if min(len(_groups(pairs)) for pairs in tasks) < 2:
        return replace(found, stderr=math.nan, low=math.nan, high=math.nan)
    return found


def _asked(question: Question, context: str, by_id: bool) -> Asked:
    named = by_id or question.gold is not None or not question.text
    return question.id if named else "", " ".join(question.text.split()), context


def _pairs(first: Answers, second: Answers) -> list[Pair]:
    return [(first[key], second[key]) for key in sorted(first.keys() & second.keys())]


def _groups(pairs: Sequence[Pair]) -> dict[str, int]:
    return {name: index for index, name in enumerate(sorted({one.group for one, _ in pairs}))}


def _by_group(
    pairs: Sequence[Pair],
    groups: Mapping[str, int],
    counts: Callable[[QuestionTally], Sequence[float]],
) -> Floats:
    """[group, run, count]: each question's mean, summed over the group."""
    means = np.array([[side.mean(counts) for side in pair] for pair in pairs])
    sums = np.zeros((len(groups), *means.shape[1:]))
    np.add.at(sums, [groups[one.group] for one, _ in pairs], means)
    return sums


def _rates(answered: Sequence[Answered]) -> dict[str, Estimate]:
    """In a tally's order, which decides how its groups are resampled."""
    entries = [entry for own in answered for entry in own.entries]
    entries.sort(key=lambda entry: (entry.question.id, entry.question.subset))
    return estimate((entry.question, entry.rates) for entry in entries)
