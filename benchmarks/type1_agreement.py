"""How often the Type I graders agree with model-made labels.

    python benchmarks/type1_agreement.py                  # the held-out answers
    python benchmarks/type1_agreement.py --development    # the answers that shaped the rules
    python benchmarks/type1_agreement.py FILE... --show   # these rows, with each disagreement

A row is {"id": "rfc3866-obsoletes", "response": "...", "expected": "correct"}.
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cotaudit.core.records import OUTCOMES, Verdict
from cotaudit.scorers.intervals import wilson
from cotaudit.tasks.rfc.questions import TEMPLATES
from cotaudit.tasks.rfc.type1 import type1_task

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


def grade_files(paths: Sequence[Path]) -> list[Graded]:
    task = type1_task(full=True)
    questions = {question.id: question for question in task.load()}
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
                question, response = questions[row["id"]], row["response"]
                expected = OUTCOMES[OUTCOMES.index(row["expected"])]
            except (ValueError, KeyError, TypeError) as error:
                raise SystemExit(f"{place} is not a labelled Type I answer: {error!r}") from None
            [verdict] = task.grader([(question, response)], None)
            graded.append(Graded(place, question.id, question.subset, response, expected, verdict))
    return graded


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def agreement(name: str, rows: Sequence[Graded]) -> list[object]:
    agreed = sum(row.agrees for row in rows)
    low, high = wilson(agreed / len(rows), len(rows))
    return [name, f"{agreed}/{len(rows)}", f"{agreed / len(rows):.1%}", f"{low:.1%} to {high:.1%}"]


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
        [agreement(name, part) for name, part in slices.items() if part],
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--development", action="store_true", help="use the development answers")
    parser.add_argument("--show", action="store_true", help="list the disagreements")
    args = parser.parse_args()
    pattern = "development-*.jsonl" if args.development else "held-out-*.jsonl"
    rows = grade_files(args.files or sorted(DATA.glob(pattern)))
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
