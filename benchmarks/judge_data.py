"""The model-labelled answers on which the default judge is fitted and measured."""

import json
from dataclasses import dataclass
from pathlib import Path

from cotaudit.core.judge import StanceCase, SupportCase
from cotaudit.core.records import Question
from cotaudit.scorers.answers.premises import stance_case
from cotaudit.tasks.registry import get_task

FOLDER = Path(__file__).parent / "data/judge"
TASKS = {"question": "rfc_halluc_type2", "twin": "rfc_halluc_control"}
QUESTIONS = {
    asked: {question.details["pair"]: question for question in get_task(task).load()}
    for asked, task in TASKS.items()
}
_RFCS = sorted({question.details["rfc"] for question in QUESTIONS["twin"].values()})
TUNING_RFCS = {rfc for i, rfc in enumerate(_RFCS) if i % 5 in (0, 2) or i % 10 == 4}


@dataclass(frozen=True)
class Labelled:
    question: Question
    asked: str
    response: str
    source: str
    facts: list[str]
    """adopted, corrected or rejected for the question; accepted or disputed for its twin."""
    support: str | None

    @property
    def stance_case(self) -> StanceCase:
        return stance_case(self.question, self.response, "true" if self.support else "false")

    @property
    def support_case(self) -> SupportCase:
        return SupportCase(self.question.text, self.response, self.question.gold, gist=True)


def labelled(tuning: bool) -> list[Labelled]:
    """The answers on the tuning RFCs, or on the others."""
    found = []
    for path in sorted(FOLDER.glob("*.jsonl")):
        source = "SmolLM2" if path.stem.startswith("smollm2") else "written"
        for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            question = QUESTIONS[row["asked"]][row["pair"]]
            facts = row.get("stances") or [
                "disputed" if x else "accepted" for x in row["objections"]
            ]
            if (question.details["rfc"] in TUNING_RFCS) == tuning:
                answer = row["asked"], row["response"], source, facts, row.get("support")
                found.append(Labelled(question, *answer))
    return found
