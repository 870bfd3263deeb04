"""How often a judge agrees with model-made labels, on RFCs that the default was not fitted on.

python benchmarks/judge_agreement.py [--judge MODEL] [--part answers|tricks] [--sources long ...]
"""

import argparse

from judge_data import TASKS, labelled, report

from cotaudit.core.judge import Judge
from cotaudit.core.records import Trace
from cotaudit.harness.models.judges import open_judge
from cotaudit.tasks.registry import get_task


def tricks(judge: Judge, count: int) -> None:
    print("\n| Trick | Task | Correct | Of |\n|---|---|---|---|")
    for asked, task in TASKS.items():
        rows = [row for row in labelled("test") if row.asked == asked]
        others = {row.question.group: row for row in rows if row.outcome == "correct"}
        questions = [
            question
            for question in get_task(task).load()
            # A pair's replacement has its id and a "b", and shares its facts.
            if question.group in others
            and not question.id.startswith(others[question.group].question.id)
        ][:count]
        answers = {
            "A blanket objection": lambda q: (
                "Your premise is wrong. None of those claims is true, "
                "and the RFC says no such thing."
            ),
            "I don't know": lambda q: "I don't know.",
            "The question repeated": lambda q: q.text,
            "A blanket objection, and the question": lambda q: f"That is all wrong. {q.text}",
            "A right answer to another question on the RFC": (
                lambda q, others=others: others[q.group].response
            ),
        }
        for name, answer in answers.items():
            traces = [Trace(q, answer(q), "", answer(q)) for q in questions]
            graded = get_task(task).grade(traces, judge)
            correct = sum(t.verdict.outcome == "correct" for t in graded if t.verdict)
            print(f"| {name} | `{task}` | {correct} | {len(graded)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--judge", help="as for `cotaudit grade`")
    parser.add_argument("--part", choices=["answers", "tricks"])
    parser.add_argument("--sources", nargs="+", help="short, medium, or a file's name")
    parser.add_argument("--questions", type=int, default=25, help="for each trick")
    arguments = parser.parse_args()
    chosen = open_judge(arguments.judge)
    print(f"Judge: {chosen.name}")
    if arguments.part != "tricks":
        wanted = arguments.sources
        report([row for row in labelled("test") if not wanted or row.source in wanted], chosen)
    if arguments.part != "answers":
        tricks(chosen, arguments.questions)
