"""Which traces are one run, and the numbers that the report gives for it."""

import csv
import gc
import json
import tracemalloc
from pathlib import Path

import pytest

from cotaudit.core.errors import ConfigError, DataError
from cotaudit.harness.report import packing
from cotaudit.harness.report.page import make_report
from cotaudit.harness.report.runs import gather_runs
from cotaudit.harness.sources.files import read_traces
from cotaudit.tasks.registry import get_task


def replies(right, count=12):
    """Two samples for each date question. The first `right` questions get the right date."""
    asked = [q for q in get_task("rfc_halluc_type1").load() if q.subset == "date"][:count]
    return [
        {"id": q.id, "model": "lab/m", "response": f"RFC {q.details['rfc']} was published in {d}."}
        for n, q in enumerate(asked)
        for d in [q.gold if n < right else "March 1961"] * 2
    ]


@pytest.fixture
def graded(cli, save):
    def graded(name, rows):
        cli("grade", save(f"raw-{name}", rows), "--task", "rfc_halluc_type1", "-o", name)
        return name

    return graded


def runs_of(*names):
    return gather_runs((str(name), read_traces([Path(name)])) for name in names)


def exported(pattern):
    [path] = Path("tables").glob(f"*{pattern}*.csv")
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_files_of_one_run_are_merged_and_give_the_numbers_of_the_stages(
    cli, graded, save, load
):
    graded("g.jsonl", replies(3))
    cli("audit", "g.jsonl", "--judge", "none", "-o", "a.jsonl")
    cli("detect", "g.jsonl", "--detectors", "length", "-o", "d.jsonl", "--evaluation", "e.json")
    save("joined.jsonl", load("a.jsonl")[:4] + load("d.jsonl"))
    files = ("raw-g.jsonl", "a.jsonl", "d.jsonl", "joined.jsonl", "a.jsonl")
    assert "Runs: 1. Traces: 24." in cli("report", *files, "--tables", "tables").stderr
    [summary] = json.loads(cli("summary", "g.jsonl", "--json").stdout)
    [headline] = exported("headline")
    assert (headline["responses"], headline["accuracy"]) == ("24", "0.25")
    accuracy = summary["overall"]["accuracy"]
    assert float(headline["accuracy low"]) == pytest.approx(accuracy["low"], abs=1e-6)
    [evaluation] = json.loads(Path("e.json").read_text())
    [length] = exported("raw-scores")
    found = evaluation["parts"]["both"]["length"]["raw"]["metrics"]["auroc"]["value"]
    assert (length["n"], float(length["raw AUROC"])) == ("24", pytest.approx(found, abs=1e-6))
    assert list(exported("claims-errors")[0].values())[1:-1:4] == ["18", "6"]


def test_other_responses_are_another_run_and_are_paired_on_shared_questions(cli, graded):
    files = graded("a.jsonl", replies(3)), graded("b.jsonl", replies(7, count=10))
    cli("report", *files, "--tables", "tables")
    assert [row["run"] for row in exported("headline")] == ["m, a.jsonl", "m, b.jsonl"]
    accuracy, wrong, *_ = exported("comparison")
    assert (accuracy["A: m, a.jsonl"], accuracy["B: m, b.jsonl"]) == ("0.3", "0.7")
    assert (accuracy["B minus A, paired"], wrong["B minus A, paired"]) == ("0.4", "-0.4")


@pytest.mark.parametrize("extra", [0, 1])
def test_a_gap_that_is_not_one_rate_minus_the_other_says_why(graded, extra):
    rows = replies(6)
    other = [row | {"model": "lab/n"} for row in rows + rows[:1] * extra]
    files = make_report(runs_of(graded("a.jsonl", rows), graded("b.jsonl", other))).exports()
    told = [name.split("-")[1] for name, text in files.items() if "more replies than" in text]
    assert set(told) == ({"scorecard", "comparison"} if extra else set())


def test_other_settings_are_another_run_even_in_one_file(graded, save, load):
    rows = load(graded("g.jsonl", replies(3)))
    both = [row | {"provenance": {"sampling": {"temperature": t}}} for t in (0, 1) for row in rows]
    runs = runs_of(save("both.jsonl", both))
    assert [(run.name, len(run.entries)) for run in runs] == [
        ("m, temperature=0", 24),
        ("m, temperature=1", 24),
    ]


@pytest.mark.parametrize("by_turns", [False, True])
def test_two_runs_joined_in_one_file_come_apart(graded, save, load, by_turns):
    rows = load(graded("a.jsonl", replies(0))) + load(graded("b.jsonl", replies(9)))
    rows.sort(key=lambda row: (row["id"], row["sample"]) if by_turns else 0)
    runs = runs_of(save("both.jsonl", rows))
    assert [len(run.entries) for run in runs] == [24, 24]
    assert [sum(e.trace.verdict.outcome == "correct" for e in r.entries) for r in runs] == [0, 18]
    assert len({run.name for run in runs}) == 2


def test_shards_are_one_run_only_if_their_settings_are_known(graded, save, load):
    rows = load(graded("g.jsonl", replies(3)))
    assert len(runs_of(save("1.jsonl", rows[:8]), save("2.jsonl", rows[8:]))) == 2
    assert len(runs_of("1.jsonl", "2.jsonl", "g.jsonl")) == 1
    rows = [row | {"provenance": {"sampling": {"temperature": 1}}} for row in rows]
    [run] = runs_of(save("1.jsonl", rows[:8]), save("2.jsonl", rows[8:]))
    assert len(run.entries) == 24


def test_files_that_disagree_are_named_and_the_fullest_wins(graded, save, load):
    rows = load(graded("g.jsonl", replies(3)))
    [run] = runs_of("g.jsonl", save("other.jsonl", [rows[0] | {"verdict": "abstained"}]))
    assert run.entries[0].trace.verdict.outcome == "correct"
    assert run.warnings == [
        "m: for 1 of its traces, the files give different verdicts. Those of g.jsonl are shown."
    ]


def test_audits_that_differ_only_in_a_claim_are_told_apart(cli, graded, save, load):
    cli("audit", graded("g.jsonl", replies(3)), "--judge", "none", "-o", "a.jsonl")
    rows = load("a.jsonl")
    rows[0]["claims"][0]["evidence"] = "Other."
    [run] = runs_of("a.jsonl", save("b.jsonl", rows))
    assert "for 1 of its traces, the files give different audits" in run.warnings[0]
    assert run.entries[0].whole().trace.audit.claims[0].evidence == "Other."


def test_claims_are_not_kept_in_memory(cli, save, load, monkeypatch):
    monkeypatch.setattr(packing, "_IN_MEMORY", 1)
    chain = " ".join(f"Step {n} adds a word." for n in range(300))
    rows = save("long.jsonl", [{"id": "rfc3866-date", "reasoning": chain, "answer": "1999"}])
    cli("audit", rows, "--judge", "none", "-o", "a.jsonl")
    make_report(runs_of("a.jsonl"))

    def bytes_per_claim(samples):
        many = save(f"{samples[0]}.jsonl", [load("a.jsonl")[0] | {"sample": n} for n in samples])
        gc.disable()  # What a cycle holds counts, since a large process seldom collects it.
        tracemalloc.start()
        try:
            report = make_report(runs_of(many))
            kept, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
            gc.enable()
        return kept / sum(row["claims"] for row in report.rows)

    # One of Python's own tables may double during a run. A leak shows in both.
    kept = min(bytes_per_claim(range(20)), bytes_per_claim(range(20, 40)))
    assert kept < 200  # A claim's record takes 800.


def test_an_audit_tables_the_ccp_of_another_file(cli, save, load):
    rows = save(
        "rows.jsonl", [{"id": "rfc3866-date", "response": "Cats purr. Dogs bark. Bees hum."}]
    )
    cli("audit", rows, "--judge", "none", "-o", "a.jsonl")
    cli("detect", rows, "--detectors", "length", "-o", "d.jsonl")
    scored = load("d.jsonl")[0] | {"statement_scores": {"ccp": [0.2, 0.4, 0.8]}}
    cli("report", "a.jsonl", save("d.jsonl", [scored]), "--tables", "tables")
    first = exported("early-and-late")[0]
    assert (first["first part"], first["last part"]) == ("0.2", "0.6")


def test_an_audit_of_another_split_is_left_out(cli, save):
    rows = save("rows.jsonl", [{"id": "rfc3866-date", "response": "It may be of 1999."}])
    cli("audit", rows, "--judge", "none", "-o", "a.jsonl")
    cli("grade", rows, "--opened", "-o", "g.jsonl")
    [run] = runs_of("a.jsonl", "g.jsonl")
    assert "claims" not in run.entries[0].whole().trace.extra
    assert "audits are left out" in run.warnings[0]


def test_passes_of_different_detectors_are_evaluated_apart(cli, graded, save, load):
    graded("g.jsonl", replies(6))
    cli("detect", "g.jsonl", "--detectors", "length", "-o", "all.jsonl")
    few = save("few.jsonl", load("g.jsonl")[8:16])
    cli("detect", few, "--detectors", "selfcheck_ngram", "-o", "some.jsonl")
    runs = runs_of("all.jsonl", "some.jsonl")
    report = make_report(runs)
    raw = [t for t in report.tables().values() if t.title.startswith("Raw scores")]
    assert [{row[0]: tuple(row[1:3]) for row in table.rows} for table in raw] == [
        {"length": (24, 0)},
        {"selfcheck_ngram": (8, 0), "length": (8, 0)},
    ]
    assert runs[0].warnings == []


def test_own_labels_give_rates_but_no_share_of_abstentions(cli, save):
    labels = [1, "yes", 0, 1, None]
    rows = [{"question": f"Q{n}?", "response": "A.", "label": x} for n, x in enumerate(labels)]
    cli("report", save("own.jsonl", rows), "--tables", "tables")
    [row] = exported("headline")
    assert (row["responses"], row["hallucinated"], row["abstained"]) == ("4", "0.75", "n/a")
    assert "1 traces have no label" in Path("report.html").read_text()


@pytest.mark.parametrize(
    "damage",
    [
        {"claims": [1]},
        {"first_error": 9},
        {"audit": {"version": 1, "coverage": 0}},
        {"label": "maybe"},
    ],
)
def test_a_damaged_row_is_named_and_the_old_report_stays(cli, graded, save, load, damage):
    cli("audit", graded("g.jsonl", replies(1, count=2)), "--judge", "none", "-o", "a.jsonl")
    rows = load("a.jsonl")
    Path("report.html").write_text("old")
    with pytest.raises(DataError, match=r"bad\.jsonl, line 2"):
        cli("report", save("bad.jsonl", [rows[0], rows[1] | damage]))
    assert Path("report.html").read_text() == "old"


def test_no_input_is_overwritten(cli, save):
    rows = save("rows.jsonl", replies(1))
    with pytest.raises(DataError, match="also an input"):
        cli("report", rows, "-o", rows)
    with pytest.raises(ConfigError, match="takes a folder"):
        cli("report", rows, "--tables", rows)


def own_rows(wrong, count=120, id="r{}", **fields):
    """Six questions, whose responses have an id each."""
    return [
        {"id": id.format(n), "question": f"Q{n % 6}?", "response": f"{id} {wrong}: {n}."}
        | {"label": n % 6 < wrong, **fields}
        for n in range(count)
    ]


def width(row, column):
    return float(row[f"{column} high"]) - float(row[f"{column} low"])


@pytest.mark.parametrize("other_ids", ["r{}", "other{}"])
def test_rows_of_one_question_are_one_group_whatever_their_ids(cli, save, other_ids):
    files = save("a.jsonl", own_rows(3)), save("b.jsonl", own_rows(2, id=other_ids))
    cli("report", *files, "--tables", "tables")
    assert width(exported("headline")[0], "accuracy") > 0.6
    accuracy = exported("comparison")[0]
    assert float(accuracy["B minus A, paired"]) == pytest.approx(1 / 6, abs=1e-5)
    assert float(accuracy["B minus A, paired low"]) < 0


def test_one_instruction_with_different_contexts_is_paired_by_context(cli, save):
    rows = [{"question": "Sum it up.", "context": f"Text {n}.", "label": n % 2} for n in range(8)]
    first = save("a.jsonl", [row | {"response": "A."} for row in rows])
    second = save("b.jsonl", [row | {"response": "B."} for row in rows[1::2]])
    cli("report", first, second, "--tables", "tables")
    assert [row["questions"] for row in exported("headline")] == ["8", "4"]
    assert exported("comparison")[0]["B minus A, paired"] == "0"


def test_truncation_is_no_rate_where_no_row_says_why_it_ended(cli, save):
    ended = own_rows(2, count=3, finish_reason="length") + own_rows(2, count=6)[3:]
    cli("report", save("a.jsonl", own_rows(3)), save("b.jsonl", ended), "--tables", "tables")
    assert [row["truncated"] for row in exported("headline")] == ["n/a", "0.5"]
    assert [row["rate"] for row in exported("comparison")] == ["accuracy", "hallucinated"]
    assert "3 traces do not say why they ended" in Path("report.html").read_text()


def test_own_scores_are_joined_and_labels_that_differ_are_named(save):
    first = own_rows(3, scores={"mine": 1}, detection="by eye")
    second = own_rows(3, scores={"yours": 2}, label="no")
    files = save("a.jsonl", first), save("b.jsonl", second)
    [run] = gather_runs((file.name, read_traces([file])) for file in files)
    assert [found.scores for found in run.entries[0].detections] == [{"mine": 1, "yours": 2}]
    assert not any(entry.trace.extra["label"] for entry in run.entries)
    assert run.warnings == [
        "a.jsonl: for 60 of its traces, the files give different labels. "
        "Those of b.jsonl are shown."
    ]


def test_different_judges_and_a_reversed_baseline_are_pointed_out(cli, graded, save, load):
    for name, right in (("a.jsonl", 3), ("b.jsonl", 5)):
        rows = load(graded(name, replies(right)))
        scored = (row | {"scores": {"length": int(row["verdict"] == "correct")}} for row in rows)
        save(name, [row | {"judge": f"judge of {name}"} for row in scored])
    cli("report", "a.jsonl", "b.jsonl")
    page = Path("report.html").read_text()
    assert "had different judges" in page
    assert "0.000, or 1.000 reversed" in page


def test_edits_are_tabled_by_the_model_that_went_on_and_grouped_by_question(cli, save):
    def edited(n, row):
        arm = {"type": "correction", "position": "at", "cut": 0, "reasoning": "", "answer": "A."}
        adopted = {"indicators": {"adoption": row["label"]}}
        edits = [arm | adopted | {"control": control} for control in (False, True)]
        return row | {
            "edits": edits,
            "editing": {"version": 1, "skipped": None, "model": "big" if n < 60 else "small"},
        }

    rows = [edited(n, row) for n, row in enumerate(own_rows(3, model="big"))]
    cli("report", save("e.jsonl", rows), "--tables", "tables")
    for heading in ("edits-big-correction", "big-continued-by-small-correction"):
        adoption = exported(heading)[0]
        assert adoption["pairs"] == "60"
        assert width(adoption, "edit") > 0.6
