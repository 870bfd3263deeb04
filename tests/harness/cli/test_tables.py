from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.harness.cli.tables import Results


def test_plain_and_guided_runs_of_one_model_are_not_pooled():
    results = Results()
    searches = [None, *({"method": "guided", "settings": {"beams": n}} for n in (2, 4, 4))]
    for search in searches:
        made = {"provenance": {"model": "m", "search": search}, "verdict": Verdict("correct", "x")}
        results.add(Trace(Question("q", "?"), "x", "", "x", task="rfc_halluc_type1", **made))
    counts = {row["model"]: row["traces"] for row in results.as_json()}
    assert counts == {"m": 1, "m (guided beams=2)": 1, "m (guided beams=4)": 2}
