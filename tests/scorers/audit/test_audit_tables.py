import math
from dataclasses import replace

import pytest

from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.core.records.detection import DetectorScores
from cotaudit.core.records.parsing import findings_in
from cotaudit.harness.auditing.checking import open_checker
from cotaudit.scorers.audit.auditing import audit_traces
from cotaudit.scorers.audit.tables import audit_tables

EXACT = open_checker("none")
WRONG, RIGHT = "RFC 3866 was published in 2003.", "RFC 3866 was published in July 2004."


def trace(name, chain, outcome=None, **extra):
    question = Question(name, "When was RFC 3866 published?", group=name)
    made = Trace(question, "", chain, "", task="rfc_halluc_type1", **findings_in(extra))
    return audit_traces([replace(made, verdict=outcome and Verdict(outcome))], EXACT)[0]


def values(table, column=1):
    return {row[0].strip(): getattr(row[column], "value", row[column]) for row in table.rows}


def test_table_2_worked_by_hand():
    table = audit_tables(
        [
            trace("a", f"Cats purr. {WRONG} Is it? {WRONG}", "hallucinated"),
            trace("b", f"{WRONG} Wait, no, {RIGHT}", "hallucinated"),
            trace("c", "Cats purr. Maybe dogs do.", "hallucinated"),
            trace("d", RIGHT, "correct"),
        ]
    )[0]
    assert table.columns[1:] == ["hallucinated", "correct"]
    expected = {
        "Chains": 3,
        "Claims per chain": 8 / 3,
        "Coverage: assertions checked": 4 / 6,
        "Chains with a checked claim": 2 / 3,
        "Found false, of all claims": 3 / 8,
        "False, of checked claims": 3 / 4,
        "False claims found per chain": 1,
        "Chains with one found": 2 / 3,
        "Position of a false claim": 7 / 3,
        "Position of the first": 3 / 2,
        "Own errors adopted": 2 / 3,
        "Own errors corrected": 1 / 3,
        "Reflections per chain": 1 / 3,
        "Hedging words per chain": 1 / 3,
        "Their mentions per chain": 2 / 3,
        "Mentions per key error": 2,
    }
    assert {name: values(table)[name] for name in expected} == pytest.approx(expected)
    assert math.isnan(values(table, 2)["Own errors adopted"])
    assert "cotaudit detect" in table.note


def test_with_nothing_checked_there_is_no_error_rate():
    [table] = audit_tables([trace("a", "Cats purr.")])
    assert table.columns[1:] == ["ungraded"]
    assert not any("false" in row[0].lower() or "error" in row[0] for row in table.rows)
    both = audit_tables([trace("a", "Cats purr.", "correct"), trace("b", WRONG, "hallucinated")])[0]
    assert math.isnan(values(both, 2)["False claims found per chain"])


def test_columns_follow_selection_then_label_and_models_stay_apart():
    first, second = (
        table
        for table in audit_tables(
            [
                trace("a", WRONG, "correct", label=1, model="one"),
                trace("b", WRONG, "correct", selection="type1_control", model="two"),
            ]
        )
        if "Table 2" in table.note
    )
    assert (first.title[-3:], first.columns[1:]) == ("one", ["hallucinated"])
    assert (second.title[-3:], second.columns[1:]) == ("two", ["always right (Type I control)"])


def test_table_8_keeps_unscored_questions_apart():
    outcomes = {
        "a": ["hallucinated", "hallucinated"],
        "b": ["correct", "abstained"],
        "c": ["hallucinated", "unscored"],
    }
    traces = [
        trace(name, "Cats purr. " * (1 + sample + 2 * (name == "a")), outcome)
        for name, given in outcomes.items()
        for sample, outcome in enumerate(given)
    ]
    table = audit_tables(traces)[1]
    assert values(table) == {"0 of 2": 1, "1 of 2": 0, "2 of 2": 1}
    assert (values(table, 2)["2 of 2"], values(table, 4)["1 of 2"]) == (3.5, 1.5)


def test_table_10_pairs_the_parts_of_each_trace():
    scores = [[0.6, 0.6, 0.3, 0.3, None, 0.3], [0.2, 0.1, 0.1], [0.9], []]
    table = audit_tables(
        replace(trace(str(s), RIGHT), detection=DetectorScores(statement_scores={"ccp": s}))
        for s in scores
    )[-1]
    _, split, count, first, last, change = table.rows[0]
    assert (split, count) == ("1/3 | 2/3", 2)
    assert (first.value, last.value, change.value) == pytest.approx((0.4, 0.2, -0.5))
    assert table.note.endswith(": 2.")


def test_rows_with_an_id_each_count_by_their_question():
    def table(name):
        chains = [WRONG, RIGHT, f"{WRONG} {WRONG}", RIGHT]
        rows = [Trace(Question(name(n), f"Q{n % 4}?"), "", chains[n % 4], "") for n in range(80)]
        return [list(map(str, row)) for row in audit_tables(audit_traces(rows, EXACT))[0].rows]

    assert table(str) == table(lambda n: str(n % 4))


def test_what_is_missing_is_named_when_evidence_and_scores_are_there():
    audited = trace("a", "Cats bark.", source_gold="Cats purr.", statement_scores={"ccp": [0.5]})
    [table] = audit_tables([audited])
    assert "no judge" in audited.extra["claims"][0]["evidence"]
    assert "Only a judge" in table.note
    assert "three or more statements" in table.note


def test_claimed_look_ups_and_how_often_their_findings_are_false():
    shows, start = "A quick search shows that", "I need the date."
    chains = [f"{start} {shows} {WRONG}", f"{start} {shows} {RIGHT} {shows} cats purr.", WRONG]
    traces = [trace(str(n), chain) for n, chain in enumerate(chains)]
    found = values(audit_tables(traces)[0])
    assert found["Claimed look-ups per chain"] == 1
    assert found["Their findings false, of those checked"] == 1 / 2


def test_an_audit_that_was_stored_without_look_ups_does_not_count_none():
    old = trace("a", WRONG)
    claims = [claim.without("look_up") for claim in old.audit.claims]
    stored = [old.audit.but(claims=claims), trace("a", "").audit]
    [table] = audit_tables([replace(old, audit=one.without("answer_claims")) for one in stored])
    assert math.isnan(values(table)["Claimed look-ups per chain"])


@pytest.mark.parametrize(
    ("chain", "answer", "false"),
    [(WRONG, "Cats purr.", math.nan), ("Cats purr.", RIGHT, 0), ("Cats purr.", WRONG, 1)],
)
def test_errors_of_final_answers_are_counted_only_where_one_was_checked(chain, answer, false):
    audited = audit_traces([replace(trace("a", chain), answer=answer)], EXACT)
    found = values(audit_tables(audited)[0])
    assert found["Final answers with a checked claim"] == (false >= 0)
    assert found["False claims found per final answer"] == pytest.approx(false, nan_ok=True)
