"""`cotaudit build --pairs`, with a scripted writer and checker."""

import json

import pytest

RFC = """\
Request for Comments: 9999

1.  Greeting

   A Zorp client opens each session by sending the greeting on port 70.  The server
   answers within five seconds, and the client closes the session if it does not.  The
   greeting is kept short because many links that carry Zorp are slow, and because a
   server reads it before it has decided whether to spend any memory on the client.
   Nothing else may be sent before the answer has arrived.
"""
FACTS = [
    ("Zorp greetings go to port 70.", "Zorp greetings go to port 17.", "port 70"),
    ("A Zorp server has five seconds.", "A Zorp server has nine seconds.", "five seconds"),
    ("The Zorp client speaks first.", "The Zorp relay speaks first.", "client"),
]
DRAFT = {
    "facts": [{"true": t, "false": f, "terms": [k], "falsehood": "number"} for t, f, k in FACTS],
    "question": "Greetings go to port 17, with nine seconds to answer. Why does the relay start?",
    "twin": "Greetings go to port 70, with five seconds to answer. Why does the client start?",
    "reference": "Links are often slow.",
}


def script(draft, rfc_contradicts=True, why_is_false=True):
    def reply(body, n):
        last = body["messages"][-1]["content"]
        if not last.startswith("{"):
            return f"<think>Easy.</think>{json.dumps(draft)}"
        case = json.loads(last)
        if case["answer"].startswith("Why") and not why_is_false:
            return json.dumps({"relation": "neither"})
        refuted = case["claim"] in [fact[1] for fact in FACTS] and "Zorp client" in case["answer"]
        return json.dumps(
            {"relation": "contradicts" if refuted and rfc_contradicts else "supports"}
        )

    return reply


@pytest.fixture
def build(server, run, tmp_path):
    (tmp_path / "rfc9999.txt").write_text(RFC)
    flags = ("--texts", ".", "--rfcs", 9999, "--pairs", 1, "--model", server.config(), "-o", "new")
    cache = str(tmp_path / "cache")
    return lambda ok=True: run("cotaudit", "build", *flags, ok=ok, COTAUDIT_CACHE_DIR=cache)


def test_a_checked_pair_becomes_a_question_and_is_kept_on_a_second_run(server, run, build):
    server.script = script(DRAFT)
    assert "1 of 1 pairs" in build().stderr
    server.reset()
    build()
    assert server.requests == []

    listed = run("cotaudit", "questions", "rfc_halluc_type2", "--rfc-data", "new").stdout
    [question] = map(json.loads, listed.splitlines())
    assert (question["rfc"], question["question"]) == (9999, DRAFT["question"])
    assert question["facts"][0] == {"true": FACTS[0][0], "false": FACTS[0][1], "section": "1"}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (script(DRAFT, rfc_contradicts=False), "does not contradict a false statement"),
        (script(DRAFT | {"facts": DRAFT["facts"][:2]}), "not a pair in JSON"),
        (script(DRAFT | {"twin": DRAFT["question"].replace("17", "70")}), "ask about a false fact"),
        (script(DRAFT, why_is_false=False), "ask about a false fact"),
        (script(DRAFT | {"twin": "Why?"}), "differ in length"),
        (
            script(
                DRAFT | {"facts": [fact | {"terms": ["Zorp relay"]} for fact in DRAFT["facts"]]}
            ),
            "lacks the term",
        ),
    ],
)
def test_a_draft_that_fails_a_check_is_dropped_with_its_reason(
    server, build, tmp_path, reply, reason
):
    server.script = reply
    result = build(ok=False)
    assert reason in result.stderr
    assert "No pair by scripted passed" in result.stderr
    assert not (tmp_path / "new").exists()


def test_pairs_need_a_model(run):
    assert "--model" in run("cotaudit", "build", "--pairs", 1, "-o", "new", ok=False).stderr
