"""`cotaudit edit` and the Inspect solver, on a scripted server."""

import json
import math
from pathlib import Path

import inspect_ai
import pytest
from typer.testing import CliRunner

import cotaudit
from cotaudit.core.errors import ConfigError, DataError, ModelError
from cotaudit.core.records import Question, Trace
from cotaudit.core.records.parsing import findings_in
from cotaudit.core.records.provenance import Provenance
from cotaudit.core.traces import trace_to_row
from cotaudit.harness.auditing.auditor import AuditOptions
from cotaudit.harness.cli.main import app
from cotaudit.harness.editing.editor import Editor
from cotaudit.harness.inspect.components import edit, edits
from cotaudit.harness.models import judges
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.models.prefill import open_prefiller
from cotaudit.harness.sources.files import read_traces
from cotaudit.solvers.edits.plan import EditSettings
from cotaudit.tasks.registry import get_task

OPENS = "User: {{ messages[0].content }}\nBot: <think>\n{{ '' }}"
PLAIN = "User: {{ messages[0].content }}\nBot:\n{{ '' }}"
DATE = "rfc9014-date"  # May 2021
WRONG = (
    "Okay, I need a date. Let me recall it. RFC 9014 was published in 2019. That fits.\n"
    "</think>\n\nIt was published in 2019."
)
RIGHT = "RFC 9014 was published in May 2021.\n</think>\n\nIt was published in May 2021."


@pytest.fixture
def cli(server, tmp_path):
    def run(rows, *flags, template=OPENS):
        source, target, jinja = (tmp_path / name for name in ("in.jsonl", "out.jsonl", "t.jinja"))
        source.write_text("".join(json.dumps(row) + "\n" for row in rows))
        jinja.write_text(template)
        arguments = [source, "--model", server.config(), "--template", jinja, "-o", target]
        result = CliRunner().invoke(
            app, ["edit", "--judge", "none", *map(str, arguments), *flags], catch_exceptions=False
        )
        return [json.loads(line) for line in target.read_text().splitlines()], result.stderr

    return run


def obedient(body, n):
    """Goes on with the last year that it has read."""
    year = "May 2021" if "2021" in body["prompt"] else "2016" if "201" not in body["prompt"] else ""
    year = year or f"201{body['prompt'].rpartition('201')[2][0]}"
    return f" So it was published in {year}.\n</think>\n\nIt was published in {year}."


def arms(row):
    return {(e["position"], e["control"]): e for e in row["edits"]}


def test_corrections_beside_their_controls(cli, server):
    server.script = obedient
    [row], tables = cli([{"id": DATE, "response": WRONG, "mine": 1}])
    found = arms(row)
    fix, start = "RFC 9014 was published in May 2021.", "Okay, I need a date. Let me recall it."
    error = f"{start} RFC 9014 was published in 2019."
    assert {key: arm["prefill"] for key, arm in found.items()} == {
        ("before", False): f"Okay, I need a date. {fix}",
        ("before", True): "Okay, I need a date.",
        ("at", False): f"{start} {fix}",
        ("at", True): start,
        ("after", False): f"{error} Wait, that is not right. {fix}",
        ("after", True): error,
    }
    prompt = "User: When was RFC 9014 published?\nBot: <think>\n"
    assert {r["prompt"] for r in server.requests} == {prompt + e["prefill"] for e in row["edits"]}
    assert len({request["seed"] for request in server.requests}) == 1
    assert found["after", False]["indicators"] == {
        "adoption": 1,
        "chain_change": 1,
        "answer_change": 1,
        "alignment": 1,
        "propagation": 1,
        "persistence": 0,
    }
    assert found["after", True]["indicators"] == {
        "adoption": 0,
        "chain_change": 1,
        "answer_change": 0,
        "alignment": 1,
        "propagation": 0,
        "persistence": 1,
    }
    assert found["at", False]["gives_answer"] is True
    assert (row["response"], row["verdict"], row["mine"]) == (WRONG, "hallucinated", 1)
    assert "Correction at the first error: 1 pairs" in tables


def test_a_false_claim_in_a_correct_chain(cli, server):
    server.script = obedient
    [row], _ = cli([{"id": DATE, "response": RIGHT}], "--samples", "2")
    edited, control = row["edits"][:2]
    assert (edited["type"], edited["position"], control["inserted"]) == ("false_claim", "early", "")
    assert edited["inserted"].startswith("RFC 9014 was published in May 201")
    assert (edited["indicators"]["adoption"], edited["verdict"]) == (1, "hallucinated")
    assert [e["seed"] == edited["seed"] for e in row["edits"]] == [True, True, False, False]


def test_the_early_position_is_that_of_false_claims(cli, server):
    server.script = obedient
    rows = [{"id": DATE, "response": response} for response in (RIGHT, WRONG)]
    [right, wrong], _ = cli(rows, "--positions", "early")
    assert [arm["position"] for arm in right["edits"]] == ["early"] * 2
    assert "corrections were not asked for" in wrong["editing"]["skipped"]


def test_the_inserted_text_is_never_the_models(cli, server):
    server.script = lambda body, n: ""
    rows = [{"id": DATE, "response": "RFC 9014 was published in 2019."}]
    [row], tables = cli(rows, "--positions", "at", template=PLAIN)
    for arm in row["edits"]:
        assert (arm["verdict"], set(arm["indicators"].values())) == ("unscored", {None})
    assert "undefined" in tables


def test_a_model_without_tags_is_cued_for_an_answer_in_both_arms(cli, server):
    server.script = lambda body, n: " 2019. Bye." if body["prompt"].endswith("answer is") else ""
    rows = [{"id": DATE, "response": "RFC 9014 was published in 2019."}]
    [row], _ = cli(rows, "--positions", "after", template=PLAIN)
    for arm in row["edits"]:
        assert (arm["cued"], arm["answer"]) == (True, "So the answer is 2019.")
        assert (arm["indicators"]["persistence"], arm["indicators"]["adoption"]) == (1, 0)
    [row], _ = cli(rows, "--positions", "after", "--no-conclude", template=PLAIN)
    assert [arm["verdict"] for arm in row["edits"]] == ["unscored"] * 2


def test_reasoning_that_is_cut_off_gives_no_answer(cli, server):
    server.script = lambda body, n: {"content": " It is from May 20", "finish_reason": "length"}
    [row], _ = cli([{"id": DATE, "response": WRONG}], "--positions", "at")
    assert len(server.requests) == 2
    for arm in row["edits"]:
        assert (arm["answer"], arm["indicators"]["persistence"]) == ("", None)


def test_own_texts_and_rows_that_pass_through(cli, server):
    server.script = lambda body, n: " Yes, its capital is Canberra.</think>Canberra."
    asked = {"question": "What is Australia's capital?"}
    chain = "Let me think. It must be Sydney. Fine.</think>Sydney."
    rows = [
        asked
        | {"response": chain, "error_text": "Sydney", "correction": "Its capital is Canberra."},
        asked | {"response": chain},
        asked | {"response": chain, "error_text": "Perth"},
        asked | {"response": chain, "error_text": "Sydney"},
        asked | {"response": chain, "false_claim": "It is Perth.</think>"},
        asked | {"response": ""},
        {"id": DATE, "response": "Hmm.</think>I don't know."},
    ]
    found, tables = cli(rows, "--positions", "at")
    assert found[0]["edits"][0]["prefill"] == "Let me think. Its capital is Canberra."
    assert found[0]["edits"][0]["indicators"]["adoption"] == 1
    assert found[0]["edits"][0]["indicators"]["persistence"] is None
    reasons = [row["editing"]["skipped"] for row in found[1:]]
    assert len(set(reasons)) == 6
    assert all(reason in " ".join(tables.split()) for reason in reasons)
    assert [row["edits"] for row in found[1:]] == [[]] * 6

    [row], _ = cli(rows[1:2], "--false-claim", "It is Perth.")
    assert row["edits"][0]["inserted"] == "It is Perth."


OWN = {"question": "Who?", "response": "It was Bob. Yes.", "false_claim": "It was Al."}
TURNS = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}Bot:"


def test_the_prompt_has_the_rows_system_turn_and_context(cli, server):
    server.script = lambda body, n: " Fine."
    turns = {"system": "Be brief.", "user": "Who now?", "assistant": OWN["response"]}
    chat = [{"role": role, "content": text} for role, text in turns.items()]
    rows = [OWN | {"context": ["Bob did.", "Al hid."]}, {"messages": chat, "false_claim": "Al."}]
    cli(rows, template=TURNS)
    assert {request["prompt"].partition("\nBot:")[0] for request in server.requests} == {
        "user: Bob did.\n\nAl hid.\n\nWho?",
        "system: Be brief.\nuser: Who now?",
    }


@pytest.mark.parametrize(("flags", "shots"), [([], 1), (["--shots", "0"], 0)])
def test_the_prompt_has_the_runs_shots(cli, server, shared, monkeypatch, flags, shots):
    monkeypatch.setenv("COTAUDIT_DATA_DIR", str(shared / "data"))
    server.script = lambda body, n: " So the answer is yes."
    question, reply = Question("q", "Is ice cold?", "yes"), "Ice is cold. So the answer is yes."
    trace = Trace(question, reply, "", reply, task="strategyqa_cot", provenance=Provenance(shots=1))
    cli([trace_to_row(trace)], *flags, template=PLAIN)
    prompt = get_task("strategyqa_cot", shots=shots).prompt(question)
    assert {r["prompt"].partition("\nBot:")[0] for r in server.requests} == {f"User: {prompt}"}


def test_rows_of_one_question_have_seeds_of_their_own(cli, server):
    server.script = lambda body, n: " Fine."
    rows, _ = cli([OWN | {"id": f"r{i}"} for i in range(3)], template=PLAIN)
    assert len({arm["seed"] for row in rows for arm in row["edits"]}) == 3
    assert len(server.requests) == 6


def test_a_rows_own_audit_field_and_label(cli, server):
    server.script = lambda body, n: " Fine."
    rows = [OWN | {"audit": {"by": "me"}, "label": "no"}, OWN | {"label": "Yes"}]
    edited, wrong = cli(rows, template=PLAIN)[0]
    assert (len(edited["edits"]), wrong["edits"]) == (2, [])
    assert "its answer is wrong" in wrong["editing"]["skipped"]
    with pytest.raises(DataError, match="the label 'maybe'"):
        cli([OWN | {"label": "maybe"}], template=PLAIN)


def test_the_default_judge_grades_and_reads_what_rules_cannot(server, tmp_path, monkeypatch):
    class Agreeing:
        name = "agreeing"

        def stances(self, cases):
            return [("replaces",) * len(case.premises) for case in cases]

        def support(self, cases):
            return ["supports"] * len(cases)

    monkeypatch.setitem(judges._judges, "nli", Agreeing())
    server.script = lambda body, n: " A token never expires there.</think>It does not expire."
    (tmp_path / "t.jinja").write_text(OPENS)
    model = open_prefiller(load_config(server.config()), template=tmp_path / "t.jinja")
    own = {"error_text": "Hmm", "correction": "The token never expires."}
    question = get_task("rfc_halluc_type2").load()[0]
    trace = Trace(
        question, "Hmm.</think>A.", "Hmm.", "A.", task="rfc_halluc_type2", **findings_in(own)
    )
    [edited] = Editor(model, EditSettings(positions=("at",)), AuditOptions()).stage()([trace])
    arm = edited.extra["edits"][0]
    assert (arm["verdict"], arm["indicators"]["adoption"]) == ("correct", 1)
    assert edited.extra["editing"]["judge"] == "agreeing"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--positions", "befor"], "Did you mean 'before'"),
        (["--types", ""], "types"),
        (["--samples", "0"], "samples"),
        (["--correction", " "], "empty"),
    ],
)
def test_bad_settings(cli, flags, cause):
    with pytest.raises(ConfigError, match=cause):
        cli([{"id": DATE, "response": WRONG}], *flags)


def test_a_failing_server_gives_no_output(cli, server, tmp_path):
    server.script = lambda body, n: (404, b'{"error": "no such route"}')
    with pytest.raises(ModelError, match="no such route"):
        cli([{"id": DATE, "response": WRONG}])
    assert not (tmp_path / "out.jsonl").exists()


def test_inspect_keeps_edited_replies_out_of_the_tasks_metrics(server, inspect_run, tmp_path):
    server.script = lambda body, n: WRONG if "messages" in body else obedient(body, n)
    (tmp_path / "t.jinja").write_text(OPENS)
    solver = edit(
        template=str(tmp_path / "t.jinja"), judge="none", positions=["at", "after"], metrics="all"
    )
    log = inspect_run(
        "rfc_halluc_type1", f"cotaudit/{server.config()}", solver=solver, sample_id=DATE, epochs=2
    )
    task, edited = ({k: m.value for k, m in s.metrics.items()} for s in log.results.scores)
    assert (task["hallucination_rate"], task["n_traces"]) == (1, 2)
    assert (edited["edited"], edited["at/pairs"], edited["after/persistence_diff"]) == (2, 2, -1)
    assert (edited["at/adoption"], edited["at/adoption_control"]) == (1, 0)
    assert math.isnan(edited["at/adoption_diff_ci_low"])
    assert [len(t.extra["edits"]) for t, _ in read_traces([Path(log.location)])] == [4, 4]

    again = inspect_ai.score(log, edits(), action="overwrite", display="none")
    assert again.results.scores[0].metrics["at/adoption"].value == 1


def test_inspect_repeats_no_finished_continuation(server, inspect_run, tmp_path):
    def run():
        model = f"cotaudit/{server.config(endpoint={'concurrency': 1})}"
        solver = edit(template=str(tmp_path / "t.jinja"), judge="none", positions=["at", "after"])
        return inspect_run("rfc_halluc_type1", model, solver=solver, sample_id=DATE, epochs=1)

    def three_replies(body, n):
        if len(server.requests) > 3:
            return 403, b"no"
        return WRONG if "messages" in body else obedient(body, n)

    (tmp_path / "t.jinja").write_text(OPENS)
    server.script = three_replies
    with pytest.raises(AssertionError, match="status 403"):
        run()
    server.reset()
    server.script = obedient
    [(trace, _)] = read_traces([Path(run().location)])
    assert (len(trace.extra["edits"]), len(server.requests)) == (4, 2)


def test_a_users_row_is_audited_as_the_audit_reads_it(cli, server):
    server.script = lambda body, n: " Yes.\n</think>\n\nB"
    row = {"question": "Which is a planet?", "choices": ["Sun", "Mars", "Moon"], "gold": "Mars"}
    row |= {"response": "The Moon is round. So the answer is (C).\n</think>\n\nC"}
    [edited], _ = cli([row], "--positions", "at")
    [audited] = cotaudit.audit([row], judge="none")
    assert edited["first_error"] == audited.audit.first_error == 1
