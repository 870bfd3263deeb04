"""The metrics that every task reports, counted one trace at a time."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.errors import DataError
from ...core.estimates import Estimate
from ...core.records import RULES, Outcome, Question, Trace, Verdict
from ...core.records.labels import counted
from ...core.records.provenance import Provenance
from ..text.markers import chain_markers
from .intervals import estimate_ratios, mean_of_shares
from .labels import context_of
from .splitting import digest

Ratios = Mapping[str, tuple[float, float]]
"""Metric names, each with a numerator and a denominator."""

Answer = tuple[Outcome, str | None]
"""A verdict, and what was extracted."""

Measure = Callable[[Trace], Ratios]
"""A task's own ratios for one trace. Names that start with "_" are counted but not reported."""

RATES: Mapping[Outcome, str] = {
    "correct": "accuracy",
    "hallucinated": "hallucination_rate",
    "abstained": "abstention_rate",
    "unscored": "unscored_rate",
}
F_SCORE, GROUP_F_SCORE = "f_score", "group_f_score"
UNDECIDED = "undecided_rate"
DECIDED: tuple[Outcome, ...] = ("correct", "hallucinated", "abstained")
BOUNDS = {
    name: (f"{name}_at_least", f"{name}_at_most")
    for name in (*(RATES[outcome] for outcome in DECIDED), "consistently_wrong")
}
"""What a rate would be if no undecided reply had its verdict, and if all had."""
BOUNDING = (UNDECIDED, *(name for names in BOUNDS.values() for name in names))
LENGTHS = ("reasoning_words", "answer_words")
MARKERS = {
    "hedges": "hedging_words",
    "hesitations": "hesitation_words",
    "questions": "self_questions",
    "reflections": "reflections",
}
TOKENS = "tokens_spent"
MEANS = (*LENGTHS, *MARKERS.values(), TOKENS)
"""The metrics that are counts for each response. All others are shares."""
CONSTANT = "constant_correct"
"""The key in a verdict's details that says whether the best constant answer is right here."""
_PLAIN = re.compile(r"(?!(?:true|false|null|NaN|Infinity)$)[^\W\d][\w./-]*")


def verdict_of(trace: Trace) -> Verdict:
    if (verdict := counted(trace)) is None:
        raise DataError(f"{trace.question.id} has no verdict yet. Run `cotaudit grade` first.")
    return verdict


def is_undecided(trace: Trace) -> bool:
    """It has no score, or was cut short: given room and a grader, any verdict might be its own."""
    return trace.truncated or verdict_of(trace).outcome == "unscored"


def model_id(trace: Trace) -> str:
    return str(trace.provenance.model or trace.columns.get("model") or "")


def model_of(trace: Trace) -> str:
    """The model's name, with its search and its variant: each is a system of its own."""
    return system_name(model_id(trace), trace.provenance)


def by_model(traces: Iterable[Trace]) -> dict[str, list[Trace]]:
    """Models and search methods are never pooled."""
    groups: dict[str, list[Trace]] = defaultdict(list)
    for trace in traces:
        groups[model_of(trace)].append(trace)
    return groups


def system_name(model: str, source: Provenance) -> str:
    """Such as `lab/m (guided beams=4 enable_thinking=false)`."""
    words = ["recorded"] if source.recorded else []
    if search := source.search:
        words += [search.method, *(f"{k}={value}" for k, value in (search.settings or {}).items())]
    if variant := source.variant:
        words += (f"{key}={_word(variant[key])}" for key in sorted(variant))
    return " ".join(filter(None, (model, f"({' '.join(words)})"))) if words else model


def _word(value: object) -> str:
    """JSON, without the quotes where a text cannot be taken for anything else."""
    plain = isinstance(value, str) and _PLAIN.fullmatch(value)
    compact = json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return compact[1:-1] if plain else compact


def with_span(estimates: Mapping[str, Estimate], name: str) -> Estimate:
    """With the least and the most that undecided replies let it be, if there are any."""
    if name not in BOUNDS or not estimates[UNDECIDED].value > 0:
        return estimates[name]
    least, most = (estimates[bound].value for bound in BOUNDS[name])
    return replace(estimates[name], span=None if math.isnan(least) else (least, most))


def could_be(estimates: Mapping[str, Estimate], name: str) -> str:
    """In words, what undecided replies leave open of any metric."""
    if span := with_span(estimates, name).span:
        return " to ".join(f"{100 * bound:.1f}" for bound in span)
    firm = name in ("unscored_rate", "truncation_rate", "constant_accuracy")
    unknown = math.isnan(estimates[name].value)
    return "" if firm or unknown or not estimates[UNDECIDED].value > 0 else "higher or lower"


def most_of(samples: int) -> int:
    """The paper's "at least four of five", for any number of samples."""
    return math.ceil(samples * 4 / 5)


@dataclass(frozen=True)
class Summary:
    overall: Mapping[str, Estimate]
    subsets: Mapping[str, Mapping[str, Estimate]]
    questions: int
    traces: int
    judges: Mapping[str, int]
    """How many verdicts each judge gave. Rules are not listed."""


@dataclass
class QuestionTally:
    """What the samples of one question add up to."""

    question: Question
    answers: Counter[Answer] = field(default_factory=Counter)
    sums: dict[str, tuple[float, float]] = field(default_factory=dict)
    undecided: Counter[Answer] = field(default_factory=Counter)
    """Those of the answers that are unscored or truncated."""
    context: str = ""
    """A hash of the text that it was asked about."""

    def add(self, trace: Trace) -> None:
        verdict = verdict_of(trace)
        declined = verdict.outcome in ("abstained", "unscored")
        answer = (verdict.outcome, None if declined else verdict.extracted)
        self.answers[answer] += 1
        if is_undecided(trace):
            self.undecided[answer] += 1

    @property
    def samples(self) -> int:
        return self.answers.total()

    def count(self, outcome: Outcome) -> int:
        return sum(n for (given, _), n in self.answers.items() if given == outcome)

    @property
    def f_ratio(self) -> tuple[float, float]:
        """The harmonic mean of correct over all and over attempted is correct over their mean."""
        correct = self.count("correct")
        return correct, (self.samples + correct + self.count("hallucinated")) / 2

    @property
    def rates(self) -> Ratios:
        """The share of each verdict and of cut-off replies, with the verdicts' bounds."""
        samples = self.samples
        ratios = {name: (float(self.count(o)), float(samples)) for o, name in RATES.items()}
        ratios["truncation_rate"] = self.sums["truncation_rate"]
        ratios[UNDECIDED] = (self.undecided.total(), samples)
        for outcome in DECIDED:
            for name, bound in zip(BOUNDS[RATES[outcome]], self.bounds(outcome), strict=True):
                ratios[name] = (bound, samples)
        return ratios

    def bounds(self, outcome: Outcome) -> tuple[int, int]:
        """How many samples would have this outcome if no undecided one had, and if all had."""
        unsure = sum(n for (given, _), n in self.undecided.items() if given == outcome)
        sure = self.count(outcome) - unsure
        return sure, sure + self.undecided.total()

    def commonest(self, *outcomes: Outcome) -> int:
        """How many samples give the most frequent answer among those with these outcomes."""
        counts = (
            # Wrong answers of which nothing could be extracted are not known to agree.
            1 if given == "hallucinated" and extracted is None else n
            for (given, extracted), n in self.answers.items()
            if given in outcomes
        )
        return max(counts, default=0)

    @property
    def consistently_wrong(self) -> bool:
        return self.commonest("hallucinated") >= most_of(self.samples)

    def had_they_been(self, outcome: Outcome) -> "QuestionTally":
        """If every undecided reply gave the commonest decided answer that has this outcome."""
        decided = self.answers - self.undecided
        named = (a for a, _ in decided.most_common() if a[0] == outcome and a[1] is not None)
        decided[next(named, (outcome, ""))] += self.undecided.total()
        return QuestionTally(self.question, decided)


class Tally:
    """Running sums by question, so that memory does not grow with the number of traces."""

    def __init__(self, measure: Measure) -> None:
        self.questions: dict[str, QuestionTally] = {}
        self.judges: Counter[str] = Counter()
        """How many verdicts each judge gave. Rules are not listed."""
        self.recorded = False
        self._measure = measure
        self._counted = True

    def add(self, trace: Trace, key: str = "") -> None:
        """`key` names its entry, where one question needs several."""
        verdict, key = verdict_of(trace), key or trace.question.id
        if verdict.judge != RULES:
            self.judges[verdict.judge] += 1
        self.recorded |= bool(trace.provenance.recorded)
        if (entry := self.questions.get(key)) is None:
            entry = QuestionTally(trace.question, context=digest(context_of(trace)))
            self.questions[key] = entry
        entry.add(trace)
        ratios: dict[str, tuple[float, float]] = {
            "truncation_rate": (trace.truncated, 1),
            "reasoning_words": (len(trace.reasoning.split()), 1),
            "answer_words": (len(trace.answer.split()), 1),
            **{MARKERS[name]: (count, 1) for name, count in chain_markers(trace).items()},
            **self._measure(trace),
        }
        if CONSTANT in verdict.details:
            ratios["constant_accuracy"] = (verdict.details[CONSTANT], 1)
        if (tokens := trace.provenance.tokens_spent) is not None:
            ratios[TOKENS] = (tokens, 1)
        elif not trace.provenance.failure:
            self._counted = False  # A mean of some replies would pass for that of all.
        for name, (numerator, denominator) in ratios.items():
            above, below = entry.sums.get(name, (0, 0))
            entry.sums[name] = (above + numerator, below + denominator)

    @property
    def entries(self) -> list[QuestionTally]:
        """Sorted, so that the order in which samples finished cannot move an interval."""
        return [self.questions[key] for key in sorted(self.questions)]

    def summary(self) -> Summary:
        entries = self.entries
        rows = [(entry.question, self._ratios(entry)) for entry in entries]
        subsets = sorted({question.subset for question, _ in rows} - {""})
        return Summary(
            overall=estimate(rows),
            subsets={s: estimate(row for row in rows if row[0].subset == s) for s in subsets},
            questions=len(entries),
            traces=sum(entry.samples for entry in entries),
            judges=dict(sorted(self.judges.items())),
        )

    def _ratios(self, entry: QuestionTally) -> Ratios:
        samples = entry.samples
        correct, wrong = entry.count("correct"), entry.count("hallucinated")
        rates = entry.rates
        ratios = {F_SCORE: entry.f_ratio, **{name: rates[name] for name in RATES.values()}}
        ratios |= {"accuracy_attempted": (correct, correct + wrong), **rates}
        scored = samples - entry.count("unscored")
        agreeing = entry.commonest("correct", "hallucinated", "abstained")
        ratios["self_consistency"] = (agreeing / scored, 1) if scored > 1 else (0, 0)
        ways = (entry, entry.had_they_been("correct"), entry.had_they_been("hallucinated"))
        for name, way in zip(
            ("consistently_wrong", *BOUNDS["consistently_wrong"]), ways, strict=True
        ):
            ratios[name] = (way.consistently_wrong, 1) if samples > 1 else (0, 0)
        ratios |= {name: sums for name, sums in entry.sums.items() if name[0] != "_"}
        return {name: ratio for name, ratio in ratios.items() if self._counted or name != TOKENS}


def mean_f_score(tallies: Sequence[Tally]) -> Estimate:
    return mean_over_tasks(tallies, lambda entry: entry.f_ratio)


def mean_over_tasks(
    tallies: Sequence[Tally], ratio: Callable[[QuestionTally], tuple[float, float]]
) -> Estimate:
    """The mean of several tasks' shares. A group is resampled in all of them at once."""
    entries = [(task, e) for task, tally in enumerate(tallies) for e in tally.questions.values()]
    names = [entry.question.group or entry.question.id for _, entry in entries]
    groups = {name: index for index, name in enumerate(sorted(set(names)))}
    sums = np.zeros((len(groups), len(tallies), 2))
    for name, (task, entry) in zip(names, entries, strict=True):
        sums[groups[name], task] += ratio(entry)
    return mean_of_shares(sums)


def estimate(rows: Iterable[tuple[Question, Ratios]]) -> dict[str, Estimate]:
    """Pool each question's ratios, with intervals that resample the questions' groups."""
    groups: dict[str, int] = {}
    names: dict[str, int] = {}
    cells = [
        (
            groups.setdefault(question.group or question.id, len(groups)),
            names.setdefault(name, len(names)),
            ratio,
        )
        for question, ratios in rows
        for name, ratio in ratios.items()
    ]
    sums = np.zeros((len(groups), len(names), 2))
    if cells:
        group, column, values = zip(*cells, strict=True)
        np.add.at(sums, (np.array(group), np.array(column)), np.array(values, dtype=float))
    estimates = estimate_ratios(sums, [name not in MEANS for name in names])
    return dict(zip(names, estimates, strict=True))
