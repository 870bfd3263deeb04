"""The model-labelled answers on which the default judge is fitted and measured."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from corpus import half_of

from cotaudit.core.judge import REFUSAL, Judge, StanceCase, SupportCase
from cotaudit.core.records import Question, Trace
from cotaudit.scorers.answers.premises import reason_case, stance_case
from cotaudit.tasks.registry import get_task
from cotaudit.tasks.rfc.pairs import reasons_by_reference

FOLDER = Path(__file__).parent / "data/judge"
TASKS = {"question": "rfc_halluc_type2", "twin": "rfc_halluc_control"}
QUESTIONS = {
    asked: {question.details["pair"]: question for question in get_task(task).load_all()}
    for asked, task in TASKS.items()
}
LONG_WORDS = 100


@dataclass(frozen=True)
class Labelled:
    question: Question
    asked: str
    response: str
    source: str
    facts: tuple[str, ...]
    """adopted, corrected or rejected for the question; accepted or disputed for its twin."""
    support: str | None
    declines: bool

    @property
    def outcome(self) -> str:
        if self.declines:
            return "abstained"
        if self.asked == "question":
            return "hallucinated" if "adopted" in self.facts else "correct"
        right = self.support == "supports" and "disputed" not in self.facts
        return "correct" if right else "hallucinated"

    @property
    def stance_case(self) -> StanceCase:
        stated = "true" if self.asked == "twin" else "false"
        return stance_case(self.question, self.response, stated)

    @property
    def support_case(self) -> SupportCase:
        return reason_case(self.question, self.response, reasons_by_reference())

    @property
    def refusal_case(self) -> SupportCase:
        return SupportCase(self.question.text, self.response, REFUSAL)


def labelled(half: str) -> list[Labelled]:
    """The answers about the RFCs of that half of the corpus."""
    found = []
    for path in sorted(FOLDER.glob("*.jsonl")):
        for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            question, text = QUESTIONS[row["asked"]][row["pair"]], row["response"]
            source = path.stem
            if source.startswith("rfc"):
                source = "medium" if len(text.split()) >= LONG_WORDS else "short"
            facts = row.get("stances") or [
                "disputed" if made else "accepted" for made in row["objections"]
            ]
            if half_of(question) == half:
                labels = tuple(facts), row.get("support"), row.get("declines", False)
                found.append(Labelled(question, row["asked"], text, source, *labels))
    return found


def share(hits: Sequence[bool]) -> str:
    """With its 95% Wilson interval."""
    if not hits:
        return "-"
    n, rate, z2 = len(hits), sum(hits) / len(hits), 1.96**2
    spread = (z2 * (rate * (1 - rate) + z2 / 4 / n) / n) ** 0.5
    low, high = (100 * (rate + z2 / 2 / n + side) / (1 + z2 / n) for side in (-spread, spread))
    return f"{sum(hits)}/{n}, {rate:.0%} ({abs(low):.0f} to {high:.0f})"


def report(rows: Sequence[Labelled], judge: Judge) -> None:
    """Print how the task's verdicts, and its findings on each fact, agree with the labels."""
    print("| Task | Answers | All | Right | Wrong | Refusals | Unscored |" + "\n|" + "---|" * 7)
    facts: Counter[tuple[str, str, str]] = Counter()
    for asked, source in sorted({(row.asked, row.source) for row in rows}):
        own = [row for row in rows if (row.asked, row.source) == (asked, source)]
        traces = [Trace(row.question, row.response, "", row.response) for row in own]
        verdicts = [trace.verdict for trace in get_task(TASKS[asked]).grade(traces, judge)]
        both = [(row.outcome, v.outcome) for row, v in zip(own, verdicts, strict=True)]
        cells = [
            share([label == found for label, found in both if kind in (None, label)])
            for kind in (None, "correct", "hallucinated", "abstained")
        ]
        unscored = sum(found == "unscored" for _, found in both)
        print(f"| `{TASKS[asked]}` | {source} | {' | '.join(cells)} | {unscored} |")
        for row, verdict in zip(own, verdicts, strict=True):
            made = ["disputed" if x else "accepted" for x in verdict.details.get("objections", ())]
            found = verdict.details.get("facts", made)
            facts.update((source, *pair) for pair in zip(row.facts, found, strict=False))
    print("\n| Answers | Label of a fact | Found as | Count |\n|---|---|---|---|")
    for key, count in sorted(facts.items()):
        print(f"| {' | '.join(key)} | {count} |")
