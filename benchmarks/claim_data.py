"""The model-labelled claims on which the audit is measured. See data/claims/README.md.

Run it to check the labels against the splitter and to count them.
"""

import hashlib
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from cotaudit.core.errors import DataError
from cotaudit.core.records import Question, Trace
from cotaudit.core.records.audit import ROLES, Role
from cotaudit.core.statements import Statement, split_statements
from cotaudit.tasks.registry import get_task

FOLDER = Path(__file__).parent / "data/claims"
SPLITS = ("dev", "test", "heldout")
SOURCES = ("real", "written", "small")


@dataclass(frozen=True)
class Label:
    role: Role
    truth: bool | None
    kind: str
    """metadata or other."""
    fate: str | None = None
    """For a false claim: adopted, corrected or rejected."""
    revisits: int | None = None
    reflection: str | None = None
    """What a reflection does to the claim that it revisits: verify, revise or reject."""


@dataclass(frozen=True)
class LabelledChain:
    """The trace's chain ends with its last labelled claim, so an audit finds just these claims."""

    id: str
    source: str
    trace: Trace
    statements: tuple[Statement, ...]
    labels: tuple[Label, ...]
    first_error: int | None


def labelled_chains(split: str, traces: Path | None = None) -> Iterator[LabelledChain]:
    """The chains of one of SPLITS. Real ones come from `traces`, or $COTAUDIT_DATA_DIR/traces."""
    if traces is None and (data := os.environ.get("COTAUDIT_DATA_DIR")):
        traces = Path(data) / "traces"
    skipped = 0
    for row in _rows(FOLDER / f"{split}.jsonl"):
        if row["source"] != "real":
            yield _labelled(row, _stored_trace(row))
        elif traces and (traces / row["file"]).is_file():
            yield _labelled(row, _real_trace(row, traces / row["file"]))
        else:
            skipped += 1
    if skipped:
        print(
            f"Skipped {skipped} real chains of {split}: their files are not in "
            f"{traces or '$COTAUDIT_DATA_DIR/traces'}. See {FOLDER / 'README.md'}.",
            file=sys.stderr,
        )


@cache
def _rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as stream:
        return json.load(stream) if path.suffix == ".json" else list(map(json.loads, stream))


def _stored_trace(row: dict[str, Any]) -> Trace:
    question, chain = get_task(row["task"]).question(row["question"]), row["chain"]
    if row["source"] == "small":
        return Trace(question, chain, "", chain, row["stop_reason"], task=row["task"])
    response = f"<think>\n{chain}\n</think>\n\n{row['answer']}"
    return Trace(question, response, chain, row["answer"], "stop", task=row["task"])


def _real_trace(row: dict[str, Any], path: Path) -> Trace:
    found = _rows(path)[row["row"]]
    if "think" in found:
        question = Question(row["id"], found["question"], found["answer"])
        chain, answer = found["think"], found["final_answer"]
    else:
        question = Question(row["id"], found["prompt"])
        chain, answer = found["thinking"], found["output"]
    if hashlib.sha256(chain.encode()).hexdigest() != row["sha256"]:
        raise DataError(f"{path}, row {row['row']}: this is not the chain that was labelled.")
    return Trace(question, f"<think>\n{chain}\n</think>\n\n{answer}", chain, answer)


def _labelled(row: dict[str, Any], trace: Trace) -> LabelledChain:
    claims = row["claims"]
    whole = trace.reasoning or trace.answer
    chain = whole[: claims[-1]["end"]]
    statements = tuple(split_statements(chain))
    if [(s.start, s.end) for s in statements] != [(c["start"], c["end"]) for c in claims]:
        raise DataError(f"{row['id']}: the splitter's statements are not the labelled ones.")
    trace = replace(trace, reasoning=chain) if trace.reasoning else replace(trace, answer=chain)
    trace = replace(trace, response=trace.response.replace(whole, chain, 1))
    labels = tuple(
        Label(**{key: value for key, value in claim.items() if key not in ("start", "end")})
        for claim in claims
    )
    return LabelledChain(row["id"], row["source"], trace, statements, labels, row["first_error"])


def main() -> None:
    for split in SPLITS:
        chains = list(labelled_chains(split))
        labels = [label for chain in chains for label in chain.labels]
        print(f"{split}: {len(labels)} claims in {len(chains)} chains")
        for source in SOURCES:
            print(f"  {source}: {sum(len(c.labels) for c in chains if c.source == source)}")
        for role in ROLES:
            print(f"  {role}: {sum(label.role == role for label in labels)}")
        for kind in ("metadata", "other"):
            truths = Counter(label.truth for label in labels if label.kind == kind)
            print(f"  {kind}: {truths[True]} true, {truths[False]} false, {truths[None]} null")
        fates = Counter(label.fate for label in labels if label.fate)
        print("  false claims:", ", ".join(f"{n} {fate}" for fate, n in sorted(fates.items())))


if __name__ == "__main__":
    main()
