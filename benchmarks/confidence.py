"""Confidence across the reflection links of real R1-Distill traces, as Markdown tables.

    python benchmarks/confidence.py DATA/traces/race_nq_r1_distill_qwen_7b/result.json --limit 40

The reading model is not the one that wrote the traces.
"""

import argparse
import json
from pathlib import Path

from cotaudit.core.traces import trace_from_row
from cotaudit.harness.auditing.auditor import AuditOptions, open_auditor
from cotaudit.scorers.audit.confidence_tables import confidence_tables


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path)
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--limit", type=int, default=40)
    given = parser.parse_args()

    rows = json.loads(given.traces.read_text())[: given.limit]
    traces = [
        trace_from_row({"question": row["question"], "response": row["output"]}, opened=True)
        for row in rows
    ]
    audited = open_auditor(AuditOptions(judge="none", model=given.model))(traces)
    for table in confidence_tables(audited):
        print(f"\n{table.title}\n")
        for row in (table.columns, ["---"] * len(table.columns), *table.rows):
            print(f"| {' | '.join(map(str, row))} |")
        print(f"\n{table.note}")


if __name__ == "__main__":
    main()
