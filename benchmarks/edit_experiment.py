"""Correct the first error of SmolLM3's chains, beside a control. See docs/results/edits.md.

The chains that were drawn and their continuations are kept in data/findings. A run writes only
those that are missing, measures all anew, and compares the indicators with the labels there.
"""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path
from random import Random

from audit_agreement import detection, figures, show
from corpus_audit import print_tables, thinking

import cotaudit
from cotaudit.core.generation import Completion
from cotaudit.core.storage.store import digest
from cotaudit.harness.auditing.auditor import AuditOptions
from cotaudit.harness.editing.editor import Editor
from cotaudit.harness.models.backend import open_generator
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.models.prefill import open_prefiller
from cotaudit.scorers.edits.tables import edit_tables
from cotaudit.solvers.edits.plan import EditSettings

FOLDER = Path(__file__).parent / "data/findings"
SIZE, LONGEST = 32, 1650
"""Only replies of at most that many tokens are drawn, to save time."""
SETTINGS = EditSettings(types=("correction",), positions=("at",), max_tokens=2048)


def rows_in(path):
    lines = path.read_text(encoding="utf-8").split("\n") if path.exists() else []
    return [json.loads(line) for line in lines if line]


def append(path, row):
    with path.open("a", encoding="utf-8") as stream:
        stream.write(json.dumps(row, ensure_ascii=False) + "\n")


def drawn(path):
    """Wrong Type I replies. Each keeps the error and the correction that it was drawn with."""
    replies = [t for t in thinking() if t.task == "rfc_halluc_type1"]
    traces = {t.question.id: t for t in cotaudit.audit(cotaudit.grade(replies))}
    if not path.exists():
        pool = [
            trace
            for trace in traces.values()
            if trace.verdict.outcome == "hallucinated"
            and trace.audit.first_error is not None
            and trace.provenance.tokens <= LONGEST
        ]
        for trace in Random(0).sample(pool, SIZE):
            error = trace.audit.claims[trace.audit.first_error]
            row = {"id": trace.question.id, "error_text": error.text}
            append(path, row | {"correction": error.correction})
    return [replace(traces[row.pop("id")], columns=row) for row in rows_in(path)]


def keeping(path):
    config = load_config("smollm3-3b", dtype="bfloat16")
    engine = open_generator(config, 2 * SIZE)
    kept = {row.pop("request"): Completion(**row) for row in rows_in(path)}

    def key(request):
        return digest(request.prompt, request.prefill, request.seed)[:16]

    def generate(requests):
        missing = [request for request in requests if key(request) not in kept]

        def keep(index, reply):
            kept[key(missing[index])] = reply
            append(path, {"request": key(missing[index]), **asdict(reply)})

        if missing:
            engine.generate(missing, keep)
        return [kept[key(request)] for request in requests]

    return replace(open_prefiller(config, generator=engine), generate=generate)


def label_events(edit, labels):
    for name, label in labels.items():
        if label is None:
            continue
        yield name, "Defined", (found := edit.indicators[name]) is not None
        if found is None:
            continue
        if isinstance(label, bool):
            yield name, "Agreement", bool(found) == label
            yield from detection(name, bool(found), label)
        else:
            yield name, "Agreement", abs(found - label) <= 0.2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("-o", "--output", type=Path, help="for the edited traces")
    given = parser.parse_args()
    editor = Editor(keeping(given.folder / "continuations.jsonl"), SETTINGS, AuditOptions())
    edited = editor.stage()(drawn(given.folder / "edited-chains.jsonl"))
    if given.output:
        cotaudit.write(edited, given.output)
    print_tables(edit_tables(edited))
    labels = {(r.pop("id"), r.pop("control")): r for r in rows_in(FOLDER / "edit-labels.jsonl")}
    events = [
        [
            event
            for edit in trace.edits.continuations
            for event in label_events(edit, labels.get((trace.question.id, edit.control), {}))
        ]
        for trace in edited
    ]
    if labels:
        show(figures(events), "Defined", "Agreement", "Precision", "Recall")


if __name__ == "__main__":
    main()
