"""Sample numbers for rows that have none: from 0 for each model and question, across files."""

from collections import Counter, defaultdict
from dataclasses import replace

from ...core.records import Trace
from ...scorers.stats.summary import model_of


class Numbering:
    def __init__(self) -> None:
        self._next: Counter[int] = Counter()
        self._texts: dict[int, int] = {}
        self._starts: dict[object, dict[int, int]] = defaultdict(dict)
        self._file: object = None
        self._within: Counter[int] = Counter()

    def begin(self, file: object) -> None:
        """A file that is given again gets the same numbers again, which is how stages notice it."""
        self._file, self._within = file, Counter()

    def number(self, trace: Trace, numbered: bool) -> Trace:
        """A trace that is `numbered` keeps its number, and those that follow go on from it."""
        key = self._key(trace)
        if not numbered:
            start = self._starts[self._file].setdefault(key, self._next[key])
            trace = replace(trace, sample=start + self._within[key])
        self._within[key] += not numbered
        self._next[key] = max(self._next[key], trace.sample + 1)
        return trace

    def _key(self, trace: Trace) -> int:
        """An id names one question, whether or not a row gives its text, until two texts differ."""
        question = trace.question
        named = hash((trace.task, model_of(trace), question.id))
        if not question.text:
            return named
        text = hash(" ".join(question.text.split()))
        first = self._texts.setdefault(named, text) if question.id else None
        return named if text == first else hash((named, text))
