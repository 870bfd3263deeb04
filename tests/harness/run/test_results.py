import json

from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.core.records.provenance import Provenance
from cotaudit.core.tables import COULD_BE
from cotaudit.harness.run.results import Results


def test_plain_and_guided_runs_of_one_model_are_not_pooled():
    results = Results()
    searches = [None, *({"method": "guided", "settings": {"beams": n}} for n in (2, 4, 4))]
    for search in searches:
        made = {
            "provenance": Provenance(model="m", search=search),
            "verdict": Verdict("correct", "x"),
        }
        results.add(Trace(Question("q", "?"), "x", "", "x", task="rfc_halluc_type1", **made))
    counts = {row["model"]: row["traces"] for row in results.as_json()}
    assert counts == {"m": 1, "m (guided beams=2)": 1, "m (guided beams=4)": 2}


def test_the_tables_of_a_summary_are_plain_json():
    made = {"task": "rfc_halluc_type1", "verdict": Verdict("correct", "x")}
    ends = {"a": "stop", "b": "length"}
    traces = [Trace(Question(q, "?"), "x", "", "x", stop_reason=ends[q], **made) for q in ends]
    [table] = Results(traces).tables()
    found = json.loads(json.dumps(table.as_json(), allow_nan=False))
    rows = {name: cells for name, *cells in found["rows"]}
    assert (rows["accuracy"][0]["value"], *rows["accuracy"][1:]) == (1, 2, "50.0 to 100.0")
    assert rows["self_consistency"][0]["value"] is None
    assert found["notes"] == [f"Cut off or unscored: 1 of 2. {COULD_BE}"]
