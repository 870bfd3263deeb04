"""The paper's Table 2, on the corpus's replies with thinking. See docs/results/findings.md."""

from corpus import FOLDER, HALVES

import cotaudit
from cotaudit.scorers.audit.tables import audit_tables


def thinking():
    return cotaudit.read([FOLDER / f"{half}-thinking.jsonl" for half in HALVES])


def print_tables(tables):
    for table in tables:
        print(f"\n{table.title}\n")
        for row in (table.columns, ["---"] * len(table.columns), *table.rows):
            print(f"| {' | '.join(map(str, row))} |")
        print(f"\n{table.note}")


if __name__ == "__main__":
    print_tables(audit_tables(cotaudit.audit(cotaudit.grade(thinking()))))
