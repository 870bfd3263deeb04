"""How often the Type I graders agree with model-made labels.

    python benchmarks/type1_agreement.py                  # the held-out answers
    python benchmarks/type1_agreement.py --development    # the answers that shaped the rules
    python benchmarks/type1_agreement.py FILE... --show   # these rows, with each disagreement
    python benchmarks/type1_agreement.py --subjects       # the subject check
    python benchmarks/type1_agreement.py --constants      # the best constant answers

A row is {"id": "rfc3866-obsoletes", "response": "...", "expected": "correct"}.
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cotaudit.core.errors import DataError
from cotaudit.core.records import OUTCOMES, Trace, Verdict
from cotaudit.scorers.rfc.grade.graders import is_correct
from cotaudit.scorers.rfc.subject import SubjectCheck
from cotaudit.scorers.stats.intervals import wilson
from cotaudit.tasks.rfc.facts import read_facts
from cotaudit.tasks.rfc.library import load_library
from cotaudit.tasks.rfc.questions import TEMPLATES
from cotaudit.tasks.rfc.type1 import best_constant, find_question, type1_task
from cotaudit.tasks.spec import TaskSpec

DATA = Path(__file__).parent / "data" / "type1"
LONG = 60
"""An answer of at least this many words is long."""


@dataclass(frozen=True)
class Graded:
    place: str
    id: str
    kind: str
    response: str
    expected: str
    verdict: Verdict

    @property
    def agrees(self) -> bool:
        return self.verdict.outcome == self.expected


def grade_files(paths: Sequence[Path], task: TaskSpec) -> list[Graded]:
    graded = []
    for path in paths:
        if not path.is_file():
            raise SystemExit(f"{path} is not a file.")
        for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
            if not line.strip():
                continue
            place = f"{path.name}:{number}"
            try:
                row = json.loads(line)
                question, response = find_question(row["id"]), row["response"]
                if question is None:
                    raise KeyError(row["id"])
                expected = OUTCOMES[OUTCOMES.index(row["expected"])]
            except (ValueError, KeyError, TypeError, DataError) as error:
                raise SystemExit(f"{place} is not a labelled answer: {error!r}") from None
            trace = Trace(question, response, "", response, row.get("stop_reason", "stop"))
            verdict = task.grade([trace])[0].verdict
            graded.append(Graded(place, question.id, question.subset, response, expected, verdict))
    return graded


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def share_row(name: str, trials: Sequence[bool]) -> list[object]:
    share = sum(trials) / len(trials)
    low, high = wilson(share, len(trials))
    return [name, f"{sum(trials)}/{len(trials)}", f"{share:.1%}", f"{low:.1%} to {high:.1%}"]


def report(rows: Sequence[Graded]) -> None:
    counts = Counter((row.expected, row.verdict.outcome) for row in rows)
    print_table(
        ["Label (row), verdict (column)", *OUTCOMES],
        [[label, *(counts[label, verdict] for verdict in OUTCOMES)] for label in OUTCOMES],
    )
    slices = {
        "all": rows,
        f"long ({LONG} words or more)": [r for r in rows if len(r.response.split()) >= LONG],
        "short": [r for r in rows if len(r.response.split()) < LONG],
        **{f"`{kind}`": [r for r in rows if r.kind == kind] for kind in TEMPLATES},
    }
    print_table(
        ["Answers", "Agree", "Agreement", "95% Wilson interval"],
        [share_row(name, [r.agrees for r in part]) for name, part in slices.items() if part],
    )


def report_subjects() -> None:
    """Each row has a true paraphrase, and a false description from the same field."""
    subjects = SubjectCheck(load_library())
    lines = (DATA / "subjects.jsonl").read_text(encoding="utf-8").splitlines()
    rows = list(map(json.loads, lines))
    described = {
        "a true one": [row["true"] for row in rows],
        "a neighbouring subject": [row["false"] for row in rows],
        "another row's": [row["true"] for row in rows[17:] + rows[:17]],
    }
    rfcs = [subjects.library.rfcs[row["rfc"]] for row in rows]
    print_table(
        ["Description", "Found foreign", "Share", "95% Wilson interval"],
        [
            share_row(
                name, [subjects.fit([t], r).fits is False for t, r in zip(texts, rfcs, strict=True)]
            )
            for name, texts in described.items()
        ],
    )


def report_constants() -> None:
    """What a model that knows nothing scores by giving one reply to each kind of question."""
    rfcs = read_facts().rfcs
    rows: list[list[object]] = [[f"`{kind}`"] for kind in TEMPLATES]
    totals: list[object] = ["all"]
    for questions in (type1_task().load(), type1_task(full=True).load()):
        total = 0
        for row, kind in zip(rows, TEMPLATES, strict=True):
            asked = [rfcs[q.details["rfc"]] for q in questions if q.subset == kind]
            reply = best_constant(kind, asked)
            right = sum(is_correct(kind, rfc, reply) for rfc in asked)
            row += [len(asked), f'"{reply}"', f"{right / len(asked):.1%}"]
            total += right
        totals += [len(questions), "", f"{total / len(questions):.1%}"]
    best = ["Best constant", "Its accuracy"]
    print_table(["Kind", "Sample", *best, "Full", *best], [*rows, totals])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--development", action="store_true", help="use the development answers")
    parser.add_argument("--show", action="store_true", help="list the disagreements")
    parser.add_argument("--subjects", action="store_true", help="score the subject check")
    parser.add_argument("--constants", action="store_true", help="score the best constant answers")
    args = parser.parse_args()
    if args.subjects:
        report_subjects()
        return
    if args.constants:
        report_constants()
        return
    pattern = "development-*.jsonl" if args.development else "held-out-*.jsonl"
    rows = grade_files(args.files or sorted(DATA.glob(pattern)), type1_task(full=True))
    if not rows:
        raise SystemExit(f"No answers in {', '.join(map(str, args.files)) or DATA / pattern}.")
    for row in rows:
        if args.show and not row.agrees:
            verdict = row.verdict
            print(f"== {row.place} {row.id}: labelled {row.expected}, graded {verdict.outcome}")
            print(f"   ({verdict.reason[:300]})\n{row.response}\n")
    report(rows)


if __name__ == "__main__":
    main()
