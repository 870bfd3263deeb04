"""Edit a run's chains, and print the indicators beside their controls as Markdown.

    python benchmarks/edit_experiment.py RUN --model smollm2-360m -o edited.jsonl

RUN holds Type I traces. A small model's first claim is usually its first error, where "before"
and "at" are one place, so later errors are drawn apart. No question is drawn twice for a stratum.
"""

import argparse
from pathlib import Path
from random import Random

from cotaudit.core.storage.outputs import open_output
from cotaudit.core.traces import trace_to_row, write_row
from cotaudit.harness.auditing.auditor import AuditOptions, open_auditor
from cotaudit.harness.editing.editor import Editor
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.models.prefill import open_prefiller
from cotaudit.harness.sources.files import read_traces
from cotaudit.scorers.edits.tables import edit_tables
from cotaudit.solvers.edits.plan import EditSettings


def stratum(trace):
    error = trace.extra["first_error"]
    if error is None:
        return "correct" if trace.verdict.outcome == "correct" else None
    if trace.verdict.outcome != "hallucinated":
        return None
    return "later error" if error else "first claim"


def draw(traces, size):
    Random(0).shuffle(traces)
    strata = {"first claim": {}, "later error": {}, "correct": {}}
    for trace in traces:
        if (name := stratum(trace)) and len(strata[name]) < size:
            strata[name].setdefault(trace.question.id, trace)
    print(", ".join(f"{name}: {len(chosen)}" for name, chosen in strata.items()))
    return [trace for chosen in strata.values() for trace in chosen.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--size", type=int, default=24, help="traces in each stratum")
    parser.add_argument("--max-tokens", type=int, default=96)
    parser.add_argument("-o", "--output", type=Path, required=True)
    given = parser.parse_args()

    options = AuditOptions(judge="none")
    audited = open_auditor(options).stage()([trace for trace, _ in read_traces([given.run])])
    model = open_prefiller(load_config(given.model))
    edited = Editor(model, EditSettings(max_tokens=given.max_tokens), options).stage()(
        draw(audited, given.size)
    )
    with open_output(given.output, [given.run]) as stream:
        for trace in edited:
            write_row(trace_to_row(trace), stream)
    for table in edit_tables(edited):
        print(f"\n{table.title}\n")
        for row in (table.columns, ["---"] * len(table.columns), *table.rows):
            print(f"| {' | '.join(map(str, row))} |")


if __name__ == "__main__":
    main()
