"""How often the belief reader agrees with model-made labels on answers written after its rules.

python benchmarks/belief_agreement.py
"""

from pathlib import Path

from type1_agreement import grade_files, print_table, share_row

from cotaudit.tasks.registry import get_task

if __name__ == "__main__":
    rows = grade_files([Path(__file__).parent / "data/belief.jsonl"], get_task("rfc_halluc_belief"))
    for row in rows:
        if not row.agrees:
            print(f"{row.place}: labelled {row.expected}, graded {row.verdict.outcome}")
    header = ["Answers", "Agree", "Agreement", "95% Wilson interval"]
    print_table(header, [share_row("all", [row.agrees for row in rows])])
