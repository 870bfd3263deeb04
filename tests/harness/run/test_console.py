import io
from dataclasses import replace

from rich.console import Console

from cotaudit.core.records import Verdict
from cotaudit.core.traces import trace_from_row
from cotaudit.harness.detecting.results import DetectorTally
from cotaudit.harness.run.console import show_tables
from cotaudit.scorers.evaluation.detectors import evaluate_traces


def shown(labels):
    rows = [
        {"id": i, "response": "x", "label": label, "scores": {"good": i, "length": i % 2}}
        for i, label in enumerate(labels)
    ]
    text = io.StringIO()
    console = Console(file=text, width=110, markup=False)
    tally = DetectorTally(None)
    for row in rows:
        tally.add(trace_from_row(row))
    show_tables(console, tally.tables())
    return text.getvalue()


def test_the_tables_say_what_beats_length_and_what_is_chance():
    text = shown([0] * 40 + [1] * 40 + [None])
    assert "raw AUROC" in text
    assert "test AUROC" in text
    assert "Beats length, read in either direction: good." in text
    assert "AUROC interval includes 0.5: length." in text
    assert "Left out: 1 with no label." in text


def test_one_class_and_no_labels_are_explained():
    assert "Undefined: a class is missing" in shown([1] * 5)
    assert "No trace has a label" in shown([None] * 5)


def test_grading_is_advised_only_for_ungraded_traces():
    trace = trace_from_row({"id": 1, "response": "x", "scores": {"length": 1}})
    graded = [replace(trace, verdict=Verdict(outcome)) for outcome in ("abstained", "unscored")]
    assert "cotaudit grade" in evaluate_traces([trace, *graded]).why_not_evaluated()
    assert evaluate_traces(graded).why_not_evaluated().endswith("abstained or was unscored.")
