"""Confidence across reflections, read by the model that wrote the chains.

See docs/results/confidence.md. Each claim's measures are kept in data/findings. A run reads only
the chains that are missing, and finds the links anew.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from random import Random

from corpus_audit import print_tables, thinking
from edit_experiment import FOLDER, append, rows_in

import cotaudit
from cotaudit.core.records.audit import Confidence
from cotaudit.harness.auditing.confidence import add_confidence
from cotaudit.harness.models.backend import open_generator
from cotaudit.harness.models.catalog import load_config
from cotaudit.scorers.audit.confidence import MEASURES, with_confidence
from cotaudit.scorers.audit.confidence_similarity import ENCODER, embed
from cotaudit.scorers.audit.confidence_tables import confidence_tables


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("--limit", type=int, default=30, help="chains, of those with two links")
    given = parser.parse_args()
    path, config = given.folder / "confidence.jsonl", load_config("smollm3-3b", dtype="bfloat16")
    kept = {row["id"]: row["claims"] for row in rows_in(path)}
    traces = cotaudit.audit([t for t in thinking() if t.task == "rfc_halluc_type1"])
    left = [t for t in traces if t.question.id not in kept and len(t.audit.graph.reflections) > 1]
    Random(0).shuffle(left)
    engine = open_generator(config)
    for trace in left[: max(0, given.limit - len(kept))]:
        [read] = add_confidence([trace], engine, None)
        claims = [[claim.confidence[name] for name in MEASURES] for claim in read.audit.claims]
        kept[trace.question.id] = claims
        append(path, {"id": trace.question.id, "claims": claims})
    about, measured = Confidence(version=1, reader=config.id, encoder=ENCODER), []
    for trace in (trace for trace in traces if trace.question.id in kept):
        values = [dict(zip(MEASURES, claim, strict=True)) for claim in kept[trace.question.id]]
        audit = with_confidence(trace.audit, trace.question.text, values, embed, about)
        measured.append(replace(trace, audit=audit))
    print_tables(confidence_tables(measured))


if __name__ == "__main__":
    main()
