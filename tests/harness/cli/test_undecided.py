"""What the terminal and the frameworks say of replies that were cut off or unscored."""

import json
import re

import pytest
from typer.testing import CliRunner

from cotaudit.core.traces import trace_from_row
from cotaudit.harness.cli.main import app
from cotaudit.harness.run.metrics import flatten
from cotaudit.tasks.results import summarize_task, tally_tasks

WRONG = "It obsoletes RFC 822. That is all"
WHOLE = [{"id": "rfc3866-date", "response": "July 2004."}] * 5
# Three are wrong for sure. One is wrong as far as it goes, and one never got to its answer.
CUT = [
    *[{"id": "rfc3866-obsoletes", "response": WRONG}] * 3,
    {"id": "rfc3866-obsoletes", "response": WRONG, "finish_reason": "length"},
    {"id": "rfc3866-obsoletes", "response": "<think>Hm", "finish_reason": "length"},
]


def invoke(*arguments, rows):
    text = rows if isinstance(rows, str) else "".join(json.dumps(row) + "\n" for row in rows)
    return CliRunner().invoke(app, [*arguments, "-"], input=text, catch_exceptions=False)


def test_the_bounds_stand_beside_the_rates():
    shown = invoke("grade", rows=WHOLE + CUT).stderr
    assert re.search(r"\nhallucination_rate +40\.0 .* 30\.0 to 50\.0", shown)
    assert re.search(r"\naccuracy +50\.0 .* 50\.0 to 70\.0", shown)
    assert re.search(r"\nobsoletes .*\n +could be 0\.0 to 40\.0 +could be 60\.0 to 100\.0", shown)
    assert re.search(r"\ndate .*\nobsoletes", shown)
    assert "Cut off or unscored: 2 of 10." in shown


@pytest.mark.parametrize("command", ["grade", "select"])
def test_nothing_is_added_where_every_reply_is_decided(command):
    shown = invoke(command, rows=WHOLE + CUT[:3]).stderr.lower()
    assert not re.search("could be|undecided|at_most|cut off or", shown)


def test_json_and_the_frameworks_give_the_same_bounds():
    graded = invoke("grade", rows=WHOLE + CUT).stdout
    [found] = json.loads(invoke("summary", "--json", rows=graded).stdout)
    names = ("hallucination_rate_at_least", "hallucination_rate_at_most", "undecided_rate")
    assert [found["overall"][name]["value"] for name in names] == [0.3, 0.5, 0.2]
    traces = [trace_from_row(json.loads(line)) for line in graded.splitlines()]
    summary = summarize_task(traces[0].task, tally_tasks(traces))
    flat = flatten(summary, "all")
    bounds = {
        "accuracy_at_least": 0.5,
        "accuracy_at_most": 0.7,
        "hallucination_rate_at_least": 0.3,
        "hallucination_rate_at_most": 0.5,
        "hallucination_rate_at_most/date": 0,
        "hallucination_rate_at_most/obsoletes": 1,
    }
    assert flat.items() >= bounds.items()


def test_no_other_metric_passes_for_safe():
    wrong = {"id": "rfc3866-obsoletes", "response": "RFC 822.", "finish_reason": "stop"}
    cut = wrong | {"response": "<think>Hm", "finish_reason": "length"}
    shown = invoke("grade", rows=[wrong] * 3 + [cut] * 2).stderr
    assert re.search(r"consistently_wrong +0.0.* 0.0 to 100.0", shown)
    assert re.search("self_consistency .* higher or lower", shown)


def test_a_question_may_or_may_not_belong_to_a_subset():
    _, sixth, seventh = re.split("Table [67]", invoke("select", rows=WHOLE + CUT).stderr)
    assert re.findall("could be [0-9]\\S+ to \\S+", sixth) == ["could be 0.0 to 50.0"]
    assert "could be 30.0 to 50.0" in seventh


def test_the_detectors_and_the_audits_tables_count_what_was_cut_off():
    graded = invoke("grade", rows=WHOLE + CUT).stdout
    shown = " ".join(invoke("detect", "--detectors", "length", rows=graded).stderr.split())
    assert "Cut off: 1 of the 9 labelled traces." in shown
    shown = invoke("audit", "--judge", "none", rows=graded).stderr
    assert re.search("Cut off by the token limit +1 +0 +1", shown)
