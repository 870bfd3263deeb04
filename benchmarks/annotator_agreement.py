"""An annotator's agreement with people's labels. See docs/results/audit.md.

    python benchmarks/annotator_agreement.py requests REQUESTS [--model NAME]
    python benchmarks/annotator_agreement.py score RESULTS

The annotator sees the question and the steps of MR-Ben, with the letter of the right choice, and
no other field. ReasoningFlow's chains come with no gold. `--development` takes the MR-Ben chains
that are not held out, and leaves ReasoningFlow out. Intervals resample chains. A chain without a
readable reply counts as a miss. Both steps need $COTAUDIT_DATA_DIR.
"""

import argparse
import json
from itertools import accumulate
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from audit_agreement import detection
from chain_data import held_out, rows_of
from reader_agreement import FLOW, f1, report

import cotaudit
from cotaudit.harness.cli.stages import requests

FAULTY, SOUND = 115, 35


def chosen(development):
    rows = [row for row in rows_of("mr_ben") if held_out(row) != development]
    draw = Random(15).sample
    faulty = draw([row for row in rows if row["first_error_step"] is not None], FAULTY)
    sound = draw([row for row in rows if not row["label"]], SOUND)
    flows = [] if development else rows_of("reasoningflow")
    return faulty + sound, [row for row in flows if row["labeller"] == "human_D"]


def shown(solutions, flows):
    """All that the audit is given. An id may tell which solution of a question it is."""
    for row in solutions:
        asked = {"question": row["question"], "gold": row["gold"]}
        yield asked | {"response": "\n".join(row["steps"]), "statements": row["steps"]}
    for row in flows:
        yield {name: row[name] for name in ("question", "reasoning", "statements")} | {"answer": ""}


def error_events(row, audit):
    found, theirs = audit.first_error, row["first_error_step"]
    read = all(claim.labeller for claim in audit.claims)
    yield "Chains with a readable reply", "Agreement", read
    if theirs is None:
        yield "False alarms on sound chains", "Agreement", found is not None or not read
        return
    found = found if read else None
    yield "First error, exactly", "Agreement", found == theirs
    # People marked a numbered step, and their label is its first line.
    steps = list(accumulate(line.lstrip().startswith("Step") for line in row["steps"]))
    same = found is not None and (found == theirs or 0 < steps[found] == steps[theirs])
    yield "First error, in the same numbered step", "Agreement", same
    yield "Within one line", "Agreement", found is not None and abs(found - theirs) <= 1
    yield "Any error in a faulty chain", "Agreement", found is not None
    yield "Baseline: always the first step", "Agreement", theirs == 0


def role_events(row, audit):
    """As `reader_agreement.flow_events`, of the annotator's roles."""
    turns = {end for _, end, kind in row["edges"] if kind in ("plan:verify", "plan:backtrack")}
    for at, (claim, theirs) in enumerate(zip(audit.claims, row["roles"], strict=True)):
        if theirs not in FLOW:
            continue
        role, reflects = claim.labeller and claim.role, at in turns or theirs == "reflection"
        right = FLOW[theirs] | ({"reflection"} if theirs == "planning" and reflects else set())
        yield "Statements with a readable reply", "Agreement", bool(role)
        yield "Role", "Agreement", role in right
        yield "Baseline: always `inference`", "Agreement", "inference" in right
        yield f"Their {theirs}", "Agreement", role in right
        yield from detection("Reflection", role == "reflection", reflects)
        yield from f1(role == "reflection", reflects)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["requests", "score"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", default="annotator")
    parser.add_argument("--development", action="store_true")
    given = parser.parse_args()
    solutions, flows = chosen(given.development)
    with TemporaryDirectory() as folder:
        chains = Path(folder, "chains.jsonl")
        chains.write_text("".join(json.dumps(row) + "\n" for row in shown(solutions, flows)))
        if given.step == "requests":
            requests([chains], annotator=given.model, output=given.file)
            return
        traces = cotaudit.audit(chains, judge="none", annotator=f"batch:{given.file}")
    audits = iter(trace.audit for trace in traces)
    for name, rows, events in (
        ("mr_ben", solutions, error_events),
        ("reasoningflow", flows, role_events),
    ):
        if rows:
            print(f"\n## {name}: {len(rows)} chains")
            report([list(events(row, next(audits))) for row in rows])


if __name__ == "__main__":
    main()
