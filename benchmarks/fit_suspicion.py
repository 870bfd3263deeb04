"""Fit the `suspicion` detector, on development questions alone. See docs/results/detectors.md."""

import json
from collections import Counter, defaultdict
from statistics import fmean

import numpy as np
import shortqa
from published_runs import SETS, knowledge_traces
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from cotaudit.core.detector import Case, Sample
from cotaudit.core.records import Trace
from cotaudit.harness.detecting.inputs import Siblings
from cotaudit.scorers.detectors.cases import part_of
from cotaudit.scorers.detectors.doubt import WEIGHTS, signs_of, wording_of, words_of
from cotaudit.scorers.stats.labels import label_of
from cotaudit.scorers.stats.summary import model_id

FEWEST_QUESTIONS = 40
OFF_TOPIC = 30
"""A word counts if it is so many times likelier in a question's replies than in the question."""
UNPENALISED = 10
"""A feature that is this much larger is hardly penalised."""


def cases_of(traces: list[Trace]) -> list[Case]:
    siblings = Siblings(traces)
    return [
        Case(trace, "both", part_of(trace, "both"), 0, (), samples)
        for trace in traces
        if label_of(trace) is not None
        for samples in [tuple(Sample("", answer=other.answer) for other in siblings.of(trace))]
    ]


def vocabulary(cases: list[Case]) -> dict[str, None]:
    """Words of reasoning, and not of any subject."""
    written = defaultdict(set)
    for case in cases:
        written[case.trace.question.text].update(words_of(case.text))
    asked = Counter(word for question in written for word in set(words_of(question)))
    used = Counter(word for words in written.values() for word in words)
    least = {word: max(FEWEST_QUESTIONS, OFF_TOPIC * asked[word]) for word in used}
    return dict.fromkeys(sorted(word for word in used if used[word] >= least[word]))


def main() -> None:
    sets = {name: cases_of(knowledge_traces(name, "development")) for name in SETS}
    sets["shortqa"] = cases_of(shortqa.traces("development"))
    cases = [case for own in sets.values() for case in own]
    words, signs = vocabulary(cases), list(map(signs_of, cases))
    usual = {name: fmean(s[name] for s in signs if s[name] is not None) for name in signs[0]}
    # Each run has an intercept of its own, so that no weight tells a weak model from a strong one.
    runs = [f"run {name} {model_id(case.trace)}" for name, own in sets.items() for case in own]
    rows = [
        wording_of(case.text, words)
        | {f"sign {k}": UNPENALISED * (v - usual[k]) for k, v in own.items() if v is not None}
        | {run: UNPENALISED}
        for case, own, run in zip(cases, signs, runs, strict=True)
    ]
    columns = DictVectorizer()
    model = LogisticRegression(max_iter=2000)
    model.fit(columns.fit_transform(rows), [label_of(case.trace) for case in cases])
    weights = dict(zip(columns.feature_names_, model.coef_[0], strict=True))
    fitted = {
        "signs": {name: UNPENALISED * weights[f"sign {name}"] for name in usual},
        "usual": usual,
        "words": {word: weights[word] for word in words},
    }
    rounded = {k: {name: np.round(v, 3) for name, v in own.items()} for k, own in fitted.items()}
    WEIGHTS.write_text(json.dumps(rounded, indent=0) + "\n")
    print(f"{len(cases)} traces of {len(set(runs))} runs, {len(words)} words: {rounded['signs']}")


if __name__ == "__main__":
    main()
