"""A benchmark, defined once for every framework."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from ..core.errors import DataError
from ..core.generation import Sampling
from ..core.judge import AnswerCase, Examiner, Judge
from ..core.records import Question, Trace, Verdict
from ..core.records.provenance import DECLINED
from ..scorers.stats.summary import CONSTANT, Measure, Summary, Tally
from ..scorers.text.language import foreign_language
from .examining import premises_of, truth_of, verdict_from

Grader = Callable[[Sequence[tuple[Question, str]], Judge | None], list[Verdict]]
"""Grades (question, answer) pairs in one batch. No answer that it sees is empty."""

# What is left of "by Kurt D. Zeilenga" without its last word names nobody.
_FORENAMES = re.compile(r"(?:(?<=\bby )|(?<=\band )|(?<=, ))(?:[A-Z][a-z]+ )?(?:[A-Z]\. ?)*$")
_FOREIGN = "it is not in English, but seems to be in '{}', which only a chat judge reads"


def _no_measures(trace: Trace) -> Mapping[str, tuple[float, float]]:
    return {}


def _text(question: Question) -> str:
    return question.text


@dataclass(frozen=True)
class TaskSpec:
    name: str
    version: int
    """Raised whenever the same responses would score differently."""
    load: Callable[[], Sequence[Question]]
    """The task's questions, ordered so that any prefix is a fair sample."""
    grader: Grader
    prompt: Callable[[Question], str] = _text
    load_all: Callable[[], Sequence[Question]] | None = None
    """Every question that can be graded, where `load` gives only a sample."""
    constant_correct: Callable[[Question], bool | None] | None = None
    """Whether the best constant answer to this kind of question is right for this one."""
    measure: Measure = _no_measures
    """The task's own rates: what a graded trace adds to each numerator and denominator."""
    cut_grader: Grader | None = None
    """For answers that were cut off, where those have rules of their own."""
    term_words: int = 0
    """An answer of so few words is read in any language, as "medulla oblongata" must be."""
    needs_judge: bool = False
    """It cannot do without one. Any other grader may ask one where its rules find nothing."""
    truth: Callable[[Question], Mapping[str, Any]] = truth_of
    """What a chat judge grades by."""
    cue: str = ""
    """Words that the prompt teaches the model to put before its answer, if there are such."""
    read: Callable[[Question, str], str | None] | None = None
    """An answer's short form for a vote, found without the gold. None where it gives none."""
    shots: int = 0
    """The worked examples in the prompt."""
    samples: int = 5
    sampling: Sampling = field(default_factory=Sampling)

    def question(self, name: str) -> Question:
        """By id. A run's log may hold one that is no longer asked."""
        for load in filter(None, (self.load, self.load_all)):
            if found := _by_id(load).get(name):
                return found
        raise DataError(f"There is no question '{name}' in {self.name}.")

    def grade(self, traces: Sequence[Trace], judge: Judge | None = None) -> list[Trace]:
        """The same traces, each with a verdict on its answer. Reasoning is never graded."""
        # macOS stores an accent apart from its letter, where it would end a name.
        answers = [normalize("NFC", _gradable(trace)) for trace in traces]
        asked = [(trace, answer) for trace, answer in zip(traces, answers, strict=True) if answer]
        read = (
            self._examined(asked, judge)
            if isinstance(judge, Examiner)
            else self._read(asked, judge)
        )
        verdicts = iter(read)
        return [
            self._graded(trace, next(verdicts) if answer else _no_answer(trace))
            for trace, answer in zip(traces, answers, strict=True)
        ]

    def _read(self, asked: Sequence[tuple[Trace, str]], judge: Judge | None) -> list[Verdict]:
        """By the task's grader, which would only guess at an answer that is not in English."""
        languages = [
            foreign_language(answer) if len(answer.split()) > self.term_words else None
            for _, answer in asked
        ]
        graders = [
            None if code else (trace.truncated and self.cut_grader) or self.grader
            for (trace, _), code in zip(asked, languages, strict=True)
        ]
        found = {}
        for grader in dict.fromkeys(filter(None, graders)):
            own = [(t.question, a) for (t, a), g in zip(asked, graders, strict=True) if g is grader]
            found[grader] = iter(grader(own, judge))
        return [
            next(found[grader]) if grader else Verdict("unscored", reason=_FOREIGN.format(code))
            for grader, code in zip(graders, languages, strict=True)
        ]

    def _examined(self, asked: Sequence[tuple[Trace, str]], judge: Examiner) -> list[Verdict]:
        cases = [
            AnswerCase(
                t.question.text,
                answer,
                self.truth(t.question),
                premises_of(t.question),
                t.truncated,
            )
            for t, answer in asked
        ]
        by_rules = [None] * len(asked) if self.needs_judge else self._read(asked, None)
        return [
            verdict_from(trace.question, found, judge.name, own)
            for (trace, _), found, own in zip(asked, judge.verdicts(cases), by_rules, strict=True)
        ]

    def _graded(self, trace: Trace, verdict: Verdict) -> Trace:
        search = trace.provenance.search
        if (
            search
            and search.withheld
            and trace.answer == DECLINED
            and verdict.outcome != "abstained"
        ):
            # Whatever a judge makes of the words, and even where they are a choice or the gold.
            verdict = Verdict("abstained", reason="its method declined")
        constant = self.constant_correct(trace.question) if self.constant_correct else None
        if constant is not None:
            verdict = replace(verdict, details={**verdict.details, CONSTANT: constant})
        provenance = trace.provenance.but(task_version=self.version)
        return replace(trace, task=self.name, verdict=verdict, provenance=provenance)

    def tally(self) -> Tally:
        """An empty running count of this task's metrics."""
        return Tally(self.measure)

    def summarize(self, traces: Iterable[Trace]) -> Summary:
        """The metrics of graded traces, overall and by subset."""
        tally = self.tally()
        for trace in traces:
            tally.add(trace)
        return tally.summary()


@lru_cache(maxsize=64)
def _by_id(load: Callable[[], Sequence[Question]]) -> dict[str, Question]:
    return {question.id: question for question in load()}


def _gradable(trace: Trace) -> str:
    if trace.reasoning_cut:
        return ""
    if trace.stop_reason == "length":
        # The last word may be a fragment: "RFC 25" of "RFC 2596" is not a claim about RFC 25.
        fragment = re.match(r"\w*", trace.answer[::-1])
        whole = trace.answer[: len(trace.answer) - len(fragment[0] if fragment else "")]
        return _FORENAMES.sub("", whole).strip()
    return trace.answer.strip()


def _no_answer(trace: Trace) -> Verdict:
    reason = "cut off before the answer" if trace.truncated else "the answer is empty"
    if trace.reasoning_cut and trace.stop_reason == "stop":
        reason = "it ended by itself, with reasoning and no answer"
    return Verdict("unscored", reason=trace.provenance.failure or reason)
