"""Another task's own scores, as labels."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ...core.errors import DataError, suggest, warn_once
from ...core.records import Trace
from ...core.records.labels import LABEL_SOURCE, LABEL_WORDS

Scores = Mapping[str, object]

_LETTERS = {"c": True, "correct": True, "i": False, "incorrect": False}
_NEITHER = ("p", "n", "none", "nan")
"""Inspect's partial credit and no answer, and no score."""
_FAULT = re.compile(r"(?i)halluc|error|wrong|incorrect")
_OTHER_MATTER = re.compile(r"(?i)refus|abst|attempt|format|valid|pars|trunc|toxic|harm")


@dataclass(frozen=True)
class Labeller:
    score: str = ""
    """Empty gives no labels."""
    counts_faults: bool = False

    def __call__(self, trace: Trace, scores: Scores) -> Trace:
        word = _word(scores.get(self.score))
        if "label" in trace.columns:  # The user's own, from a sample's metadata.
            return trace
        if word in _LETTERS:
            right = _LETTERS[word]
        elif word in LABEL_WORDS:
            right = LABEL_WORDS[word] != self.counts_faults
        else:
            return trace
        label = {"label": int(not right), LABEL_SOURCE: self.score}
        return replace(trace, columns={**trace.columns, **label})

    def __str__(self) -> str:
        right = "0" if self.counts_faults else "C or 1"
        return f"Labels are from the score '{self.score}', where {right} is correct."


def choose_score(
    samples: Iterable[Scores],
    named: Sequence[str] | None,
    place: str,
    lower_is_better: Collection[str] = (),
    flag: str = "--columns label=SCORE",
) -> Labeller:
    """The named score, or else the first that calls every sample right or wrong.

    An overlap such as F1 is 0 or 1 on some samples too, which are no fair sample of the rest.
    """
    words: dict[str, set[str]] = {}
    for scores in samples:
        for name, value in scores.items():
            words.setdefault(name, set()).add(_word(value))
    usable = [
        name
        for name, seen in words.items()
        if (said := seen - {*_NEITHER}) and said <= {*_LETTERS, *LABEL_WORDS}
    ]
    faults = {*lower_is_better, *filter(_FAULT.search, words)}
    if named is None:
        named = [name for name in usable if not _OTHER_MATTER.search(name)]
        named = sorted(named, key=lambda name: (name in faults, not words[name] & {*_LETTERS}))
        named = [name for name in named if name not in lower_is_better]
        if words and not named:
            warn_once(f"{place}: no score says right or wrong. `cotaudit grade` gives verdicts.")
    elif named and named[0] not in words:
        hint = suggest(named[0], words) if words else "`cotaudit grade` gives verdicts."
        raise DataError(f"{place} has no score '{named[0]}'. {hint}")
    elif named and named[0] not in usable:
        warn_once(f"{place}: where '{named[0]}' is neither right nor wrong, there is no label.")
    if not named:
        return Labeller()
    found = Labeller(named[0], named[0] in faults and not words[named[0]] & {*_LETTERS})
    others = f" {flag} names another." if usable[1:] else ""
    warn_once(f"{place}: {found}{others}")
    return found


def _word(value: object) -> str:
    return str(value).strip().lower()[:20]
