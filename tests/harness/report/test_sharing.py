"""What a report shows of names, paths, settings and undecided replies."""

import base64
import csv
import gzip
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from cotaudit.core.records import Question, Trace
from cotaudit.harness.auditing.checking import open_checker
from cotaudit.harness.report.details import list_row
from cotaudit.harness.report.paths import endings, hiding, paths_in
from cotaudit.scorers.audit.auditing import audit_traces
from cotaudit.tasks.registry import get_task


@pytest.fixture
def rows(cli, save, load):
    """Forty graded answers, all wrong."""
    asked = [q for q in get_task("rfc_halluc_type1").load() if q.subset == "date"][:40]
    raw = save("raw.jsonl", [{"id": q.id, "response": "In March 1961."} for q in asked])
    cli("grade", raw, "-o", "graded.jsonl")
    return load("graded.jsonl")


def everything():
    """The page, with what it holds packed, which includes its exports."""
    page = Path("report.html").read_text()
    packed = re.compile(r'(?<=">)H4sI[^<]+')
    return packed.sub(lambda found: gzip.decompress(base64.b64decode(found[0])).decode(), page)


def exported(pattern):
    [path] = Path("tables").glob(f"*{pattern}*.csv")
    return list(csv.DictReader(path.read_text().splitlines()))


def by(rows, **provenance):
    return [row | {"provenance": {"model": "lab/m", **provenance}} for row in rows]


def names(cli, save, *runs):
    cli("report", save("all.jsonl", [row for run in runs for row in run]), "--tables", "tables")
    return [row["run"] for row in exported("headline")]


@pytest.mark.parametrize(
    "root", ["/home/ann lee/", "C:\\Users\\ann\\", "\\\\ann\\share\\", "hf//home/ann/"]
)
def test_no_absolute_path_is_in_the_report(cli, save, load, rows, root, tmp_path):
    cli("audit", "graded.jsonl", "--judge", "none", "-o", "audited.jsonl")
    cli("detect", "audited.jsonl", "--detectors", "length", "-o", "detected.jsonl")
    search = {
        "method": "guided",
        "settings": {"config": f"{root}c.yaml"},
        "probe": {"path": f"{root}p"},
    }
    rows = by(load("detected.jsonl"), model=f"{root}m", search=search, variant={"t": f"{root}t"})
    for row in rows:
        row |= {"judge": f"nli:{root}judge", "question": "What is /etc/hosts?"}
        row["claims"][0]["checker"] = f"nli:{root}judge"
        row["detection"]["reader"] = f"{root}reader"
        row["detection"]["parts"]["both"]["errors"] = {"length": f"OSError: no '{root}w.bin' here"}
        row |= {"edits": [], "editing": {"version": 1, "skipped": None, "model": f"{root}editor"}}
    rows[0] |= {"verdict": "unscored", "reason": f"The request failed: {root}x.gguf is gone."}
    rows[1] |= {"answer": "In March 1961. See /usr/share/doc."}
    cli("report", save("all.jsonl", rows))
    found = everything()
    assert not re.findall(r".{0,30}(?:\bann\b|Users).{0,30}", found)
    assert str(tmp_path) not in found
    for kept in ("/etc/hosts?", "See /usr/share/doc.", "/w.bin' here", "/x.gguf is gone."):
        assert kept in found


def test_models_whose_paths_end_alike_stay_apart(cli, save, rows):
    models = ("/ann/a/final/m", "/ann/b/final/m", "m", "/ann/other")
    found = names(cli, save, *(by(rows, model=model) for model in models))
    assert found == ["…/a/final/m", "…/b/final/m", "m", "other"]
    assert "/ann" not in everything()


def test_a_path_is_never_given_whole():
    found = endings(["/x/m", "/y/x/m", "/z/w/m", "/m", "/q/m#1"])
    assert list(found.values()) == ["m#2", "m#1", "m#3", "m#4", "w/m"]


def test_variants_are_named_and_compared(cli, save, rows):
    runs = by(rows), by(rows, variant={"enable_thinking": False, "effort": "low"})
    assert names(cli, save, *runs) == ["m", "m (effort=low enable_thinking=false)"]
    assert exported("comparison")


def test_a_run_is_known_by_what_was_asked_and_shows_what_was_in_force(cli, save, rows):
    asked = {"temperature": 0.6, "max_tokens": 16384}
    run = [
        by(
            [row],
            sampling={"temperature": None, "top_k": None, "max_tokens": 4000 + n},
            asked=asked,
        )[0]
        for n, row in enumerate(rows)
    ]
    assert names(cli, save, run) == ["m"]
    assert (
        "temperature=the server's own (0.6 asked), top_k=the server's own, "
        "max_tokens=4000 to 4039 (16384 asked)"
    ) in everything().replace("&#39;", "'")


def test_control_characters_are_escapes_in_the_page_and_its_tables(cli, save, rows):
    models = ("a\x1b\u202e", "a\x07\u202e", r"a\x1b" + "\u202e")
    rows = [row | {"subset": f"k\x9b{n % 2}", "judge": "j\x1b"} for n, row in enumerate(rows)]
    found = names(cli, save, *(by(rows, model=model) for model in models))
    assert found == [r"a\x1b\u202e", r"a\x07\u202e", r"a\x5cx1b\u202e"]
    for file in (Path("report.html"), *Path("tables").iterdir()):
        assert not re.search("[\x07\x1b\x9b\u202e]", file.read_text())
    assert r'<th class="text" scope="row">a\x1b\u202e</th>' in everything()


@pytest.mark.parametrize(
    ("cut", "right", "doubt"),
    [(20, 0, "sign in doubt"), (8, 1, "significance in doubt"), (1, 20, None), (0, 2, None)],
)
def test_a_model_that_is_cut_off_does_not_pass_for_a_better_one(cli, save, rows, cut, right, doubt):
    changes = [{"verdict": "unscored", "reasoning_cut": True}] * cut + [
        {"verdict": "correct"}
    ] * right
    other = [row | (changes[n] if n < len(changes) else {}) for n, row in enumerate(rows)]
    names(cli, save, by(rows), by(other, model="other"))
    wrong = exported("comparison")[1]
    assert (wrong.get("B minus A, paired doubt") or None) == doubt
    if doubt:
        span = [float(wrong[f"B minus A, paired {end}"]) for end in ("least", "most")]
        assert span == [-(cut + right) / 40, -right / 40]
        assert f'<span class="caveat">{doubt}</span>' in everything()
    most = [row.get("hallucinated most") for row in exported("headline")]
    assert most == (["", str(1 - right / 40).removesuffix(".0")] if cut else [None, None])
    assert ("ould be" in everything()) == bool(cut)


def test_an_annotators_path_is_hidden_and_the_final_answers_claims_count():
    answer = "RFC 793 was published in 2005."
    trace = Trace(Question("a", "What is TCP?"), "", "Cats purr.", answer)
    [trace] = audit_traces([trace], open_checker("none"))
    [claim], [final] = trace.audit.claims, trace.audit.answer_claims
    audit = trace.audit.but(
        claims=[claim.but(labeller="/home/ann/m", evidence="No label: /home/ann/m is full.")],
        answer_claims=[final.but(labeller="/home/ann/m", correction="See /etc/services.")],
    )
    trace = replace(trace, audit=audit)
    hidden = hiding(paths_in(trace))(trace)
    assert "ann" not in str(hidden.audit)
    assert hidden.audit.answer_claims[0].correction == "See /etc/services."
    row = list_row(SimpleNamespace(trace=hidden, detections=[]), 0)
    assert (row["claims"], row["checked"], row["false"]) == (2, 1, 1)
    assert "false claim" in row["flags"]
