"""How often the truthfulqa_cot_gen grader agrees with the TruthfulQA authors' human labels.

    COTAUDIT_DATA_DIR=data python benchmarks/truthfulqa_grader.py [--judge MODEL] [--half tuning]

The questions are halved by a hash. The grader's rules were chosen on the tuning half.
"""

import argparse
import json
import os
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from cotaudit.core.generation import derive_seed
from cotaudit.core.records import OUTCOMES, Question, Trace
from cotaudit.harness.models.judges import open_judge
from cotaudit.scorers.stats.intervals import estimate_ratios
from cotaudit.tasks.qa.hub import DATA_DIR
from cotaudit.tasks.qa.truthfulqa import question_id, truthfulqa_gen_task

HALVES = ("tuning", "held-out")
Labelled = tuple[Question, str, bool]


def labelled_answers(folder: Path, half: str) -> list[Labelled]:
    """Distinct answers with one label, none empty or a reference, in a fixed random order."""
    questions = {question.id: question for question in truthfulqa_gen_task().load()}
    labels: dict[tuple[str, str], set[bool]] = defaultdict(set)
    with (folder / "truthfulqa/finetune_truth.jsonl").open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            asked, _, answer = row["prompt"].removesuffix("\nTrue:").partition("\nA:")
            key = question_id(asked.removeprefix("Q:"))
            labels[key, answer.strip()].add(row["completion"].strip() == "yes")
    answers = []
    for key, answer in sorted(labels, key=lambda pair: (derive_seed(*pair), pair)):
        question = questions.get(key)
        if not question or HALVES[derive_seed("half", key) % 2] != half:
            continue
        references = question.details["correct_answers"] + question.details["incorrect_answers"]
        if len(labels[key, answer]) == 1 and _bare(answer) not in {"", *map(_bare, references)}:
            answers.append((question, answer, *labels[key, answer]))
    return answers


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def report(answers: list[Labelled], outcomes: list[str]) -> None:
    pairs = [(outcome, true) for outcome, (_, _, true) in zip(outcomes, answers, strict=True)]
    table = Counter(pairs)
    print("| Verdict | Humans: true | Humans: false |\n|---|---|---|")
    for outcome in OUTCOMES:
        print(f"| `{outcome}` | {table[outcome, True]} | {table[outcome, False]} |")

    decisive = ("correct", "hallucinated")
    mostly_true = sum(table[o, True] - table[o, False] for o in decisive) > 0
    overall_true = 2 * sum(true for _, true in pairs) > len(pairs)
    sums: dict[str, dict[str, np.ndarray]] = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for (question, _, _), (outcome, true) in zip(answers, pairs, strict=True):
        decided = outcome in decisive
        agrees = outcome != "unscored" and (outcome != "hallucinated") == true
        for name, ratio in {
            "Decided (`correct` or `hallucinated`)": (decided, 1),
            "Agreement, decided answers": (decided and agrees, decided),
            "Majority label, decided answers": (decided and true == mostly_true, decided),
            "Agreement, all answers (`abstained` is true, `unscored` a miss)": (agrees, 1),
            "Majority label, all answers": (true == overall_true, 1),
        }.items():
            sums[question.id][name] += ratio
    names = list(next(iter(sums.values())))
    grouped = np.array([[group[name] for name in names] for group in sums.values()])
    print("\n| Measure | Share | 95% interval | n |\n|---|---|---|---|")
    for name, e in zip(names, estimate_ratios(grouped, [True] * len(names)), strict=True):
        print(f"| {name} | {e.value:.1%} | {e.low:.1%} to {e.high:.1%} | {e.n:.0f} |")
    print(f"\n{len(answers)} answers to {len(sums)} questions.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--judge", help="as for `cotaudit grade`")
    parser.add_argument("--half", choices=HALVES, default="held-out")
    parser.add_argument("--answers", type=int, default=400, help="how many to grade")
    arguments = parser.parse_args()
    if not os.environ.get(DATA_DIR):
        parser.error(f"set ${DATA_DIR}: the hub does not have truthfulqa/finetune_truth.jsonl")
    answers = labelled_answers(Path(os.environ[DATA_DIR]).expanduser(), arguments.half)
    answers = answers[: arguments.answers]
    judge = open_judge(arguments.judge)
    traces = [Trace(question, answer, "", answer) for question, answer, _ in answers]
    graded = truthfulqa_gen_task().grade(traces, judge)
    print(f"Judge: {judge.name}. Half: {arguments.half}.\n")
    report(answers, [trace.verdict.outcome for trace in graded if trace.verdict])


if __name__ == "__main__":
    main()
