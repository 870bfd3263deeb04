import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotaudit.core.claims import Check
from cotaudit.core.errors import DataError
from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.core.records.parsing import findings_in
from cotaudit.harness.auditing.checking import open_checker
from cotaudit.scorers.audit.auditing import audit_traces
from cotaudit.scorers.audit.memory import Memory
from cotaudit.scorers.text.markers import chain_markers

EXACT = open_checker("none")
QUESTION = Question("rfc3866-date", "When was RFC 3866 published?", subset="date")
WRONG, RIGHT = "RFC 3866 was published in 2003.", "RFC 3866 was published in July 2004."


def audit(reasoning, answer="", **extra):
    return audit_traces([Trace(QUESTION, "", reasoning, answer, **findings_in(extra))], EXACT)[
        0
    ].extra


@pytest.mark.parametrize(
    ("reasoning", "answer", "fate"),
    [
        (WRONG, "", "adopted"),
        (f"{WRONG} I'm not sure about that.", "", "adopted"),
        (f"{WRONG} Maybe I'm wrong.", "", "adopted"),
        (f"{WRONG} Was it published in 2004?", "", "adopted"),
        (f"{WRONG} Is there another edition? No.", "", "adopted"),
        (f"{WRONG} Some people find directories dull, but that's wrong.", "", "adopted"),
        (f"{WRONG} Wait, no, {RIGHT}", WRONG, "adopted"),
        (f"{WRONG} Wait, no, {RIGHT} Then again, {WRONG}", "", "adopted"),
        ("", f"{WRONG} {RIGHT}", "adopted"),
        ("", f"{WRONG} Actually, {RIGHT}", "corrected"),
        (f"{WRONG} Wait, no, it was 2004.", "", "corrected"),
        (f"{WRONG} It covers LDAP. {RIGHT}", "", "corrected"),
        (WRONG, RIGHT, "corrected"),
        (f"{WRONG} No, that's not right.", "", "rejected"),
        (f"{WRONG} Is that right? No.", "", "rejected"),
        (f"{WRONG} It covers LDAP. RFC 3866 was not published in 2003.", "", "rejected"),
        (f"{WRONG} Wait, no, RFC 3866 was published in 1999.", "", "rejected"),
        ("RFC 3866 obsoletes nothing. RFC 2596 was obsoleted by RFC 3866.", "", "corrected"),
        ("RFC 3866 obsoletes RFC 822. RFC 3866 obsoletes RFC 2596.", "", "adopted"),
        ("Jon Postel wrote RFC 3866.", "RFC 3866 was written by J. Postel.", "adopted"),
    ],
)
def test_fate(reasoning, answer, fate):
    found = audit(reasoning, answer)
    assert (found["first_error"], found["claims"][0]["fate"]) == (0, fate)
    assert (0 in found["audit"]["key_errors"]) == (fate == "adopted")
    assert (0 in found["audit"]["graph"]["main_path"]) == (fate == "adopted")


def test_a_final_answers_claims_are_checked_apart_from_the_chains():
    found = audit("It is an old text.", f"Here you are. {WRONG}")
    [_, claim] = found["audit"]["answer_claims"]
    assert (claim["start"], claim["truth"], claim["fate"]) == (14, False, "adopted")
    assert found["first_error"] is None


def test_correcting_the_date_leaves_the_wrong_author_standing():
    found = audit(f"RFC 3866 was written by Jon Postel in 2003. Wait, no, {RIGHT}")
    assert found["claims"][0]["fate"] == "adopted"


def test_a_fact_is_repeated_in_any_wording():
    chain = "RFC 3866 obsoletes RFC 822. Does it? RFC 822 was obsoleted by RFC 3866."
    found = audit(chain, "RFC 3866 obsoletes RFC 822.")
    assert [claim["repeats"] for claim in found["claims"]] == [1, None, 0]
    assert found["audit"]["key_errors"] == [0]


def test_five_key_errors_with_the_one_that_was_asked_about_first():
    others = " ".join(f"RFC 3866 updates RFC {number}." for number in range(100, 107))
    assert audit(f"{others} {WRONG}")["audit"]["key_errors"] == [7, 0, 1, 2, 3]


def test_a_dropped_branch_holds_what_was_inferred_from_its_root():
    graph = audit(f"{WRONG} So it is an old text. No, that's wrong. {RIGHT}")["audit"]["graph"]
    assert (graph["dropped"], graph["main_path"]) == ([[0, 1]], [2, 3])
    assert (graph["error_path"], graph["error_stands"]) == ([0, 3], False)


def test_questions_and_suppositions_are_neither_false_nor_counted_as_assertions():
    found = audit(f"Maybe {WRONG} Was RFC 3866 published in 2003? The user says {WRONG} Cats purr.")
    assert found["first_error"] is None
    assert found["audit"]["coverage"] == {"checked": 0, "assertions": 1}


def test_the_rows_own_statements_and_fields_are_kept():
    found = audit(f"Well. {WRONG}", statements=json.dumps([WRONG, "Absent."]), claims="mine")
    assert [(c["text"], c["end"] - c["start"]) for c in found["claims"]] == [
        (WRONG, 31),
        ("Absent.", 0),
    ]
    assert found["source_claims"] == "mine"
    assert audit(f"Well. {WRONG}", **found) == found
    with pytest.raises(DataError, match="rfc3866-date: 'statements'"):
        audit(WRONG, statements=[1])


class Scripted:
    CHECKS = {  # noqa: RUF012
        "It is red.": Check(False, "judge", premise=0),
        "It is blue, not red.": Check(True, "judge", premise=0),
        "It is not red.": Check(True, "judge", premise=0),
    }

    def check(self, chains):
        return [[self.CHECKS.get(s.text, Check()) for s in c.statements] for c in chains]


@pytest.mark.parametrize(
    ("reasoning", "answer", "graded", "fate"),
    [
        ("It is red.", "", None, "adopted"),
        ("It is red. It is blue, not red.", "", None, "corrected"),
        ("It is red.", "It is not red.", None, "rejected"),
        ("It is not red.", "It is red.", None, "adopted"),
        ("Hm.", "Because.", None, None),
        ("Hm.", "Because.", "adopted", "adopted"),
        ("It is red.", "Azure, in truth.", "corrected", "corrected"),
        ("It is not red.", "Because.", "adopted", "rejected"),
        ("", "It is not red.", "adopted", "adopted"),
    ],
)
def test_the_fate_of_a_false_premise(reasoning, answer, graded, fate):
    facts = [{"true": "It is blue.", "false": "It is red."}]
    trace = Trace(Question("q", "Why?", None, "type2", "", {"facts": facts}), "", reasoning, answer)
    if graded:
        trace = replace(trace, verdict=Verdict("hallucinated", details={"facts": [graded]}))
    found = audit_traces([trace], Scripted())[0].extra
    assert found["audit"]["premises"] == [fate]
    assert {claim["fate"] for claim in found["claims"]} <= {None, fate}


PIECES = [
    WRONG,
    RIGHT,
    "No.",
    "Wait, that's wrong.",
    "Yes.",
    "Is it?",
    "So it is old.",
    "\n\n",
    "If",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=14), st.sampled_from(PIECES)
)
def test_the_graph_is_well_formed(pieces, answer):
    chain = " ".join(pieces)
    found = audit(chain, answer)
    claims, graph = found["claims"], found["audit"]["graph"]
    dropped = [index for branch in graph["dropped"] for index in branch]
    assert sorted(graph["main_path"] + dropped) == list(range(len(claims)))
    assert all(0 <= link["to"] < link["from"] for link in graph["reflections"])
    reflections = [index for index, claim in enumerate(claims) if claim["role"] == "reflection"]
    assert [link["from"] for link in graph["reflections"]] == reflections
    assert all((claim["truth"] is False) == bool(claim["fate"]) for claim in claims)
    assert graph["error_path"][:1] == (
        [] if found["first_error"] is None else [found["first_error"]]
    )
    assert found["audit"]["counts"] == chain_markers(Trace(QUESTION, "", chain, answer))


def test_a_reflection_is_compared_with_a_bounded_number_of_claims(monkeypatch):
    sizes, candidates = [], Memory.candidates

    def watched(memory, index):
        terms = memory.sentences[index].terms
        sizes.append(sum(len(memory._recent.get(term, ())) for term in terms))
        return candidates(memory, index)

    monkeypatch.setattr(Memory, "candidates", watched)
    audit("The goat crosses first. Let me double-check the goat. " * 500)
    assert len(sizes) == 500
    assert max(sizes) == max(sizes[:20])
